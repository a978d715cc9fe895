"""Which items each session was offered and used. The counts are worked out from those rows."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable

from attrs import frozen

from te_core.context import Context
from te_core.mechanisms.pruning.policy import Evidence
from te_core.store import Store

_JOINED = "tool_evidence e JOIN sessions s ON s.id = e.session"
_OFFERS = "LEFT JOIN offers ON offers.id = offer"
_HERE = "s.repo = ? AND s.host = ?"
# A session whose turns hooks saw had a prompt, even if its log shows none.
_PROMPTS = "max(s.prompts, s.turn > 0)"


@frozen
class Observed:
    sessions: int
    prompts: int
    items: dict[str, Evidence]

    @property
    def used(self) -> set[str]:
        return {name for name, item in self.items.items() if item.used}

    def of(self, name: str) -> Evidence:
        return self.items.get(name, Evidence())


def record(ctx: Context, offered: Iterable[str], used: Iterable[str]) -> None:
    """Add to what is known of `ctx.session`."""
    assert ctx.session is not None
    record_for(ctx.store, ctx.session.id, ctx.repo.key, offered, used)


def record_for(
    store: Store, session: int, repo: str, offered: Iterable[str], used: Iterable[str]
) -> None:
    old_offer, old_used = _of_session(store, session)
    names = json.dumps(sorted({*old_offer, *offered}))
    store.execute("INSERT OR IGNORE INTO offers (repo, names) VALUES (?, ?)", repo, names)
    offer = store.value("SELECT id FROM offers WHERE repo = ? AND names = ?", repo, names)
    all_used = json.dumps(sorted({*old_used, *used}))
    store.execute("INSERT OR REPLACE INTO tool_evidence VALUES (?, ?, ?)", session, offer, all_used)


def has_offer(ctx: Context) -> bool:
    return bool(ctx.session and _of_session(ctx.store, ctx.session.id)[0])


def used_in(ctx: Context) -> list[str]:
    return _of_session(ctx.store, ctx.session.id)[1] if ctx.session else []


def used_by_session(ctx: Context) -> dict[int, list[str]]:
    rows = ctx.store.rows(
        f"SELECT s.id, used FROM {_JOINED} WHERE {_HERE}", ctx.repo.key, ctx.host.name
    )
    return {session: json.loads(used) for session, used in rows}


def observed(ctx: Context) -> Observed:
    key = (ctx.repo.key, ctx.host.name)
    sql = f"SELECT DISTINCT u.value FROM {_JOINED}, json_each(e.used) u WHERE {_HERE}"
    used = {row[0] for row in ctx.store.rows(sql, *key)}
    groups = ctx.store.rows(
        f"SELECT names, count(*), sum({_PROMPTS}) FROM {_JOINED} {_OFFERS} "
        f"WHERE {_HERE} AND {_PROMPTS} > 0 AND (s.folded_at > 0 OR s.prompts > 0) GROUP BY offer",
        *key,
    )
    sessions: Counter[str] = Counter()
    prompts: Counter[str] = Counter()
    for names, session_count, prompt_count in groups:
        for name in json.loads(names or "[]"):
            sessions[name] += session_count
            prompts[name] += prompt_count
    items = {name: Evidence(False, sessions[name], prompts[name]) for name in sessions}
    items |= dict.fromkeys(used, Evidence(used=True))
    return Observed(sum(row[1] for row in groups), sum(row[2] for row in groups), items)


def _of_session(store: Store, session: int) -> tuple[list[str], list[str]]:
    sql = f"SELECT names, used FROM tool_evidence {_OFFERS} WHERE session = ?"
    rows = store.rows(sql, session)
    return (json.loads(rows[0][0] or "[]"), json.loads(rows[0][1])) if rows else ([], [])
