"""Stored sessions, made ready for reports and replays."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from te_core.accounting.pricing import Prices
from te_core.context import PRUNED, Context, Pruned
from te_core.costs import tables
from te_core.costs.assumptions import RECENT_REQUESTS
from te_core.costs.records import Spending
from te_core.costs.replay import Trace
from te_core.store import Store
from te_core.store.stored_values import from_json

NEWEST_FIRST = "ORDER BY last_active DESC, id DESC"
_AMONG = "session IN (SELECT value FROM json_each(?))"


def stored_traces(
    store: Store, prices: Prices, sessions: Iterable[int], requests: int | None
) -> dict[int, Trace]:
    """By `SessionRecord.id`: those of `sessions` that are not rolled up, until `requests`."""
    traces, held = {}, 0
    for session in sessions:
        if requests is not None and held >= requests:
            break
        if charges := tables.charges_of(store, session):
            traces[session] = Trace.of(charges, prices)
            held += len(charges)
    return traces


def recent_traces(ctx: Context, prices: Prices) -> dict[int, Trace]:
    """The newest sessions of this repository and host."""
    sql = f"SELECT id FROM sessions WHERE repo = ? AND host = ? {NEWEST_FIRST}"
    sessions = [row[0] for row in ctx.store.rows(sql, ctx.repo.key, ctx.host.name)]
    return stored_traces(ctx.store, prices, sessions, RECENT_REQUESTS)


def latest_version(ctx: Context) -> str:
    """That of the host in this repository's newest session that shows one."""
    sql = "SELECT version FROM sessions WHERE repo = ? AND host = ? AND version != ''"
    rows = ctx.store.rows(f"{sql} {NEWEST_FIRST} LIMIT 1", ctx.repo.key, ctx.host.name)
    return rows[0][0] if rows else ""


def spending_by_session(store: Store, sessions: Sequence[int]) -> dict[int, list[Spending]]:
    found: dict[int, list[Spending]] = {}
    sql = f"SELECT {tables.SPENDING}, session FROM spending WHERE {_AMONG}"
    for row in store.execute(sql, json.dumps(sessions)):
        found.setdefault(row["session"], []).append(tables.spending_of(row))
    return found


def prefixes(store: Store, sessions: Sequence[int]) -> dict[int, int]:
    sql = f"SELECT session, prefix FROM meters WHERE {_AMONG}"
    return dict(store.execute(sql, json.dumps(sessions)))


def pruned_in(store: Store, sessions: Sequence[int]) -> dict[int, Pruned]:
    """What each session already went without."""
    sql = f"SELECT session, value FROM slots WHERE name = ? AND {_AMONG}"
    rows = store.execute(sql, PRUNED.name, json.dumps(sessions))
    stored = {session: from_json(value, Pruned) for session, value in rows}
    return {session: stored.get(session) or Pruned() for session in sessions}
