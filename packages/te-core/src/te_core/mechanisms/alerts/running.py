"""What sessions have spent that the ledger does not hold yet."""

from __future__ import annotations

import json
from collections import Counter

from attrs import field, frozen

from te_core.accounting.meter import summed
from te_core.accounting.pricing import Prices
from te_core.batches import read_batches
from te_core.context import Context
from te_core.store import Scope, SessionRecord, StoredValue
from te_core.store.stored_values import from_json

QUICK_BYTES = 2_000_000
# Some readers go over the whole log, so a large one is read less often during a turn.
BYTES_A_SECOND = 200_000
# A request that is logged over several lines can come in two readings, never far apart.
RECENT_REQUESTS = 200


@frozen(kw_only=True)
class Running:
    ingested: float = -1
    """The time of the ingest that this follows. The next one takes over all of it."""
    due: float = 0
    cursor: str = "{}"
    recent: tuple[int, ...] = ()
    usd_by_day: dict[str, float] = field(factory=dict)


_RUNNING = StoredValue("alerts.running", Running, Scope.SESSION)


def read_on(ctx: Context, session: SessionRecord, prices: Prices, in_turn: bool) -> Running:
    """Add what is new in the session's log."""
    known = ctx.load(_RUNNING)
    if known.ingested != session.folded_at:
        known = Running(ingested=session.folded_at, cursor=session.cursor)
    if in_turn and ctx.now < known.due:
        return known
    log = ctx.host.locate(ctx.env, session.session_id, session.log_path)
    if log is None:
        return known
    if log.size > QUICK_BYTES:
        ctx.require_own_process()
    usd, recent, cursor = Counter(known.usd_by_day), list(known.recent), json.loads(known.cursor)
    sql = "SELECT key FROM seen WHERE key IN (SELECT value FROM json_each(?))"
    for batch in read_batches(ctx.host, log, cursor):
        requests = {id(request) for request in batch.session.requests}
        keys = [key for key, step in batch.keyed.items() if id(step) in requests]
        counted = {*recent, *(key for (key,) in ctx.store.rows(sql, json.dumps(keys)))}
        new = [key for key in keys if key not in counted]
        for row in summed(batch.keyed[key] for key in new):
            usd.update({row.group.day: row.totals(prices).dollars})
        recent, cursor = recent + new, batch.cursor
    now = Running(
        ingested=known.ingested,
        due=ctx.now + log.size // BYTES_A_SECOND,
        cursor=json.dumps(cursor),
        recent=tuple(recent[-RECENT_REQUESTS:]),
        usd_by_day=dict(usd),
    )
    ctx.save(_RUNNING, now)
    return now


def spent(ctx: Context, repo: str, period: str) -> float:
    """In all sessions of `repo`, or of any if it is empty, on days that start with `period`."""
    sql = (
        "SELECT folded_at, value FROM slots JOIN sessions ON sessions.id = session "
        "WHERE name = ? AND ? IN ('', sessions.repo)"
    )
    return sum(
        usd
        for ingested, text in ctx.store.rows(sql, _RUNNING.name, repo)
        if (running := from_json(text, Running)) and running.ingested == ingested
        for day, usd in running.usd_by_day.items()
        if day.startswith(period)
    )
