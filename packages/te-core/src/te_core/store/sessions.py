"""The record of each session, and of the repository that it is pinned to."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from attrs import define, fields

from te_core.damage import Damage
from te_core.repos import Basis, Repository
from te_core.store.database import Store


@define(kw_only=True)
class SessionRecord:
    """A row of `sessions`. Only the runtime changes it."""

    id: int = 0
    host: str
    session_id: str
    repo: str
    checkout: str
    start_dir: str
    log_path: str = ""
    version: str = ""
    started: float
    last_active: float
    live: bool = False
    """Hooks saw it, as opposed to a session known only from its log."""
    ended: bool = False
    agent_pid: int = 0
    headless: bool | None = None
    shadow: bool = False
    holdout: bool = False
    turn: int = 0
    """The number of the latest turn that hooks saw, from 1."""
    turn_open: bool = False
    turn_calls: int = 0
    prompts: int = 0
    """As ingested from the log."""
    folded_at: float = 0
    folded_size: int = -1
    unreadable: bool = False
    cursor: str = "{}"
    members: int | None = None
    """Set in a roll-up, which is no session itself: how many ingested sessions it stands for."""
    ids_dropped: bool = False
    """It is a roll-up that no longer knows which sessions those were."""
    figures_size: int = -1
    """Set while only a report has read the log, for its figures: the size that it had then."""


_COLUMNS = [field.name for field in fields(SessionRecord)][1:]


def select(store: Store, where: str, *values: object) -> list[SessionRecord]:
    """Sessions that meet an SQL condition, which may end in `ORDER BY` and `LIMIT`."""
    rows = store.rows(f"SELECT * FROM sessions WHERE {where}", *values)
    return [SessionRecord(**row) for row in rows]


def find(store: Store, host: str, session_id: str) -> SessionRecord | None:
    found = select(store, "host = ? AND session_id = ?", host, session_id)
    return found[0] if found else None


def insert(store: Store, session: SessionRecord, repo: Repository | None = None) -> None:
    """`repo` may be left out if it is already remembered."""
    if repo:
        remember(store, repo)
    sql = f"INSERT INTO sessions ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
    session.id = store.execute(sql, *(getattr(session, c) for c in _COLUMNS)).lastrowid or 0


def update(store: Store, session: SessionRecord, **changes: object) -> None:
    """Write only these columns, since a hook and an ingest each keep their own."""
    for name, value in changes.items():
        setattr(session, name, value)
    assignments = ", ".join(f"{name} = ?" for name in changes)
    store.execute(f"UPDATE sessions SET {assignments} WHERE id = ?", *changes.values(), session.id)


def add_damage(store: Store, session: SessionRecord, found: Sequence[Damage], anew: bool) -> None:
    """Keep what could not be read of its log. `anew`: the log was read from its start."""
    with store.transaction():
        if anew:
            store.execute("DELETE FROM damage WHERE session = ?", session.id)
        rows = [(session.id, *place) for place in found]
        store.execute_many("INSERT OR IGNORE INTO damage VALUES (?, ?, ?)", rows)


def damage_in(store: Store, ids: Sequence[int]) -> list[Damage]:
    sql = "SELECT path, place FROM damage WHERE session IN (SELECT value FROM json_each(?))"
    return [(path, place) for path, place in store.rows(f"{sql} ORDER BY rowid", json.dumps(ids))]


def awaiting_recount(store: Store, host: str) -> bool:
    """Whether costs that an earlier release stored are still to be read again."""
    sql = "SELECT 1 FROM recounts JOIN sessions ON id = session WHERE host = ?"
    return bool(store.value(sql, host))


def remember(store: Store, repo: Repository) -> None:
    values = (repo.key, repo.label, repo.identity, repo.basis.value)
    store.execute("INSERT OR IGNORE INTO repos VALUES (?, ?, ?, ?)", *values)


def repository(store: Store, key: str, checkout: str) -> Repository | None:
    rows = store.rows("SELECT label, identity, basis FROM repos WHERE repo = ?", key)
    if not rows:
        return None
    label, identity, basis = rows[0]
    return Repository(key, label, identity, Basis(basis), Path(checkout))


def repositories_by_folder(store: Store) -> dict[str, Repository]:
    """The repository of the latest session that started in each folder."""
    sql = "SELECT start_dir, repo, label, identity, basis, checkout, max(started) FROM sessions"
    rows = store.rows(f"{sql} JOIN repos USING (repo) GROUP BY start_dir")
    return {r[0]: Repository(r[1], r[2], r[3], Basis(r[4]), Path(r[5])) for r in rows}


def ingested_count(store: Store, repo: str, host: str) -> int:
    sql = "SELECT total(coalesce(members, folded_at > 0)) FROM sessions WHERE repo = ? AND host = ?"
    return int(store.value(sql, repo, host))


def message_count(store: Store, repo: str, host: str, audience: str, kind: str) -> int:
    """How many injections (`model`) or notices (`person`) of one kind went out."""
    sql = (
        "SELECT count(*) FROM messages JOIN sessions ON sessions.id = session "
        "WHERE repo = ? AND host = ? AND audience = ? AND kind = ? AND NOT withheld"
    )
    return int(store.value(sql, repo, host, audience, kind))
