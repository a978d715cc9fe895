"""Which items each session was offered and used. The counts are worked out from those rows."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable

from attrs import frozen

from te_core.context import Context
from te_core.mechanisms.pruning.policy import Evidence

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
    old_offer, old_used = _of_session(ctx)
    names = json.dumps(sorted({*old_offer, *offered}))
    store, repo = ctx.store, ctx.repo.key
    store.execute("INSERT OR IGNORE INTO offers (repo, names) VALUES (?, ?)", repo, names)
    offer = store.value("SELECT id FROM offers WHERE repo = ? AND names = ?", repo, names)
    all_used = json.dumps(sorted({*old_used, *used}))
    store.execute(
        "INSERT OR REPLACE INTO tool_evidence VALUES (?, ?, ?)", ctx.session.id, offer, all_used
    )


def has_offer(ctx: Context) -> bool:
    return bool(_of_session(ctx)[0])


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


def _of_session(ctx: Context) -> tuple[list[str], list[str]]:
    sql = f"SELECT names, used FROM tool_evidence {_OFFERS} WHERE session = ?"
    rows = ctx.store.rows(sql, ctx.session.id if ctx.session else 0)
    return (json.loads(rows[0][0] or "[]"), json.loads(rows[0][1])) if rows else ([], [])
