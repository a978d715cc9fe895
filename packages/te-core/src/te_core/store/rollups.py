"""Old sessions become one row of `sessions` for each repository, host and month.

Such a roll-up owns their added-up figures, so sums over the store do not change.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import time
from collections import defaultdict
from collections.abc import Sequence

from attrs import evolve, frozen

from te_core.store import sessions
from te_core.store.database import Store
from te_core.store.sessions import SessionRecord

KEPT_SESSIONS = 2000
KEPT_A_REPOSITORY = 100
KEPT_IDS = 5000

HOLDERS = {
    "archive": "archive",
    "fact_evidence": "fact_evidence WHERE evidence NOTNULL",
    "green_turns": "green_turns",
    "playbook_uses": "playbook_uses",
    "recounts": "recounts",
    "draws": "draws JOIN turn_costs USING (session)",
}
"""By table: rows that are still learned from keep their session. Each has a limit of its own."""

_DAY_OF_CALL = "date(at, 'unixepoch', 'localtime')"
_USAGE = "sum(input), sum(cache_read), sum(cache_write), sum(output)"
_GROUP = "day, model, tier, region, above, logged"
_CALLS = f"max(at), purpose, model, {_USAGE}, sum(effective), sum(cache_write_1h), sum(logged_usd)"
_LIKE_CALLS = f"repo, host, purpose, model, logged_usd > 0, {_DAY_OF_CALL}"
_AMONG = "session IN (SELECT value FROM json_each(?2))"
_NAMES = "json_group_array(DISTINCT names.value) FROM tool_evidence, json_each(used) AS names"
MERGES = {
    "spending": f"SELECT ?1, {_GROUP}, 0, '', sum(requests), {_USAGE}, sum(cache_write_1h), "
    "sum(searches), sum(logged_usd), sum_amounts(causes), sum_amounts(overlaps) "
    f"FROM spending WHERE {_AMONG} GROUP BY {_GROUP}",
    "accounts": "SELECT ?1, sum(members), sum_amounts(effective), sum_amounts(usd) "
    f"FROM accounts WHERE {_AMONG} GROUP BY 1",
    "overhead": f"SELECT repo, host, ?1, {_CALLS} FROM overhead WHERE {_AMONG} "
    f"GROUP BY {_LIKE_CALLS}",
    # A tool that was ever used is never pruned.
    "tool_evidence": f"SELECT ?1, NULL, {_NAMES} WHERE {_AMONG} GROUP BY 1",
    "fact_evidence": "SELECT ?1, NULL, sum(archived) FROM fact_evidence "
    f"WHERE archived AND {_AMONG} GROUP BY 1",
    "seen": f"SELECT key, ?1 FROM seen WHERE {_AMONG}",
    "rolled_up": f"SELECT key, ?1, folded_at, folded_size FROM rolled_up WHERE {_AMONG}",
}
"""By table: the rows that the roll-up `?1` gets for those of the sessions `?2`. Others go."""


@frozen
class Counted:
    """How much of a log a roll-up holds."""

    until: float = -1
    size: int = -1


def counted(store: Store, host: str, session_id: str, started: float) -> Counted:
    sql = "SELECT folded_at, folded_size FROM rolled_up WHERE key = ?"
    for row in store.rows(sql, _key(host, session_id)):
        return Counted(*row)
    # Without their ids, any log that is as old as those sessions could be one of them.
    sql = "SELECT max(folded_at) FROM sessions WHERE host = ? AND ids_dropped AND last_active >= ?"
    return Counted(store.value(sql, host, started) or -1)


def roll_up(store: Store, idle_since: float) -> None:
    """Of the sessions that have been idle since then, all that are no longer needed singly."""
    store.add_aggregate("sum_amounts", _Amounts)
    months: dict[tuple[str, str, str], list[SessionRecord]] = defaultdict(list)
    for session in _surplus(store, idle_since):
        months[session.repo, session.host, _month(session)].append(session)
    for members in months.values():
        with store.transaction():
            # A hook, or another ingest's upkeep, may have come to one of them meanwhile.
            if same := [s for s in members if sessions.find(store, s.host, s.session_id) == s]:
                _merge(store, _roll_up_for(store, same[0]), same)
    if months:
        with store.transaction():
            _merge_calls_of_no_session(store, max(s[-1].last_active for s in months.values()))
            _drop_ids(store)
            store.execute(
                "DELETE FROM offers WHERE id NOT IN "
                "(SELECT offer FROM tool_evidence WHERE offer NOTNULL)"
            )


def _surplus(store: Store, idle_since: float) -> list[SessionRecord]:
    order = "ORDER BY last_active DESC, id DESC"
    ranked = (
        f"SELECT id, row_number() OVER ({order}) AS overall, "
        f"row_number() OVER (PARTITION BY repo, host {order}) AS here "
        "FROM sessions WHERE members ISNULL"
    )
    held = " UNION ".join(f"SELECT session FROM {rows}" for rows in HOLDERS.values())
    where = (
        f"id IN (SELECT id FROM ({ranked}) WHERE overall > ? AND here > ?) "
        f"AND last_active < ? AND id NOT IN ({held}) ORDER BY last_active"
    )
    return sessions.select(store, where, KEPT_SESSIONS, KEPT_A_REPOSITORY, idle_since)


def _roll_up_for(store: Store, first: SessionRecord) -> SessionRecord:
    where = "repo = ? AND host = ? AND members NOTNULL"
    for known in sessions.select(store, where, first.repo, first.host):
        if _month(known) == _month(first):
            return known
    new = SessionRecord(
        host=first.host,
        session_id=f"{_month(first)}#{first.id}",
        repo=first.repo,
        checkout=first.checkout,
        start_dir=first.checkout,
        started=first.started,
        last_active=first.last_active,
        ended=True,
        members=0,
    )
    sessions.insert(store, new)
    return new


def _merge(store: Store, into: SessionRecord, members: Sequence[SessionRecord]) -> None:
    members = [_as_ingested(session) for session in members]
    everyone = [into, *members]
    among = (into.id, json.dumps([session.id for session in everyone]))
    for table, sql in MERGES.items():
        rows = store.rows(sql, *among)
        store.execute(f"DELETE FROM {table} WHERE {_AMONG}", *among)
        _insert(store, table, rows)
    ingested = [session for session in members if session.folded_at]
    ids = [(_key(s.host, s.session_id), into.id, s.folded_at, s.folded_size) for s in ingested]
    _insert(store, "rolled_up", ids)
    store.execute_many("DELETE FROM sessions WHERE id = ?", [(s.id,) for s in members])
    # Only a folder that still exists can say where the repository has moved to.
    checkout = next((s.checkout for s in everyone if os.path.isdir(s.checkout)), into.checkout)
    sessions.update(
        store,
        into,
        members=(into.members or 0) + len(ingested),
        checkout=checkout,
        start_dir=checkout,
        started=min(session.started for session in everyone),
        last_active=max(session.last_active for session in everyone),
        folded_at=max(session.folded_at for session in everyone),
    )


def _as_ingested(session: SessionRecord) -> SessionRecord:
    if session.figures_size < 0:
        return session
    return evolve(session, folded_at=session.last_active, folded_size=session.figures_size)


def _merge_calls_of_no_session(store: Store, until: float) -> None:
    old = "FROM overhead WHERE session ISNULL AND at <= ?"
    rows = store.rows(f"SELECT repo, host, NULL, {_CALLS} {old} GROUP BY {_LIKE_CALLS}", until)
    store.execute(f"DELETE {old}", until)
    _insert(store, "overhead", rows)


def _drop_ids(store: Store) -> None:
    store.execute(
        "UPDATE sessions SET ids_dropped = 1 WHERE id IN (SELECT id FROM ("
        "SELECT id, sum(members) OVER (ORDER BY last_active DESC, id DESC) - members AS newer "
        "FROM sessions WHERE members NOTNULL) WHERE newer >= ?)",
        KEPT_IDS,
    )
    dropped = "SELECT id FROM sessions WHERE ids_dropped"
    store.execute(f"DELETE FROM rolled_up WHERE session IN ({dropped})")


def _insert(store: Store, table: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        store.execute_many(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def _month(session: SessionRecord) -> str:
    return time.strftime("%Y-%m", time.localtime(session.last_active))


def _key(host: str, session_id: str) -> int:
    digest = hashlib.blake2b(f"{host}:{session_id}".encode(errors="replace"), digest_size=8)
    return int.from_bytes(digest.digest(), "big", signed=True)


class _Amounts:
    """An SQL aggregate that adds up JSON objects of numbers."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = defaultdict(float)

    def step(self, text: str) -> None:
        with contextlib.suppress(ValueError, TypeError):  # corrupt state reads as empty
            for name, amount in dict(json.loads(text)).items():
                self._sums[name] += amount

    def finalize(self) -> str:
        rounded = {name: round(amount, 9) for name, amount in self._sums.items()}
        return json.dumps(rounded, separators=(",", ":"))
