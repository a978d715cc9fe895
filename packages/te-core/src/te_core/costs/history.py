"""Stored sessions, made ready for replays."""

from __future__ import annotations

from te_core.costs import tables
from te_core.costs.replay import Trace
from te_core.pricing import Prices
from te_core.store import Store

# Advice comes from the newest sessions: they show today's habits, and it stays quick.
RECENT_REQUESTS = 5000


def stored_traces(
    store: Store, prices: Prices, repo: str, host: str, requests: int | None, since: float = 0
) -> dict[int, Trace]:
    """By `SessionRecord.id`, newest first: whole sessions, until they hold `requests`."""
    sql = (
        "SELECT id FROM sessions WHERE repo = ? AND host = ? AND last_active >= ? "
        "ORDER BY last_active DESC, id DESC"
    )
    traces, held = {}, 0
    for (session,) in store.rows(sql, repo, host, since):
        if requests is not None and held >= requests:
            break
        if charges := tables.charges_of(store, session):
            traces[session] = Trace.of(charges, prices)
            held += len(charges)
    return traces
