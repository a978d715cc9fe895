"""Why one session cost what it did, from its figures alone."""

from __future__ import annotations

from itertools import pairwise

from attrs import frozen

from te_core.accounting import causes
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Charges, add_to, main_steps
from te_core.accounting.replay import resent
from te_core.reports.report import SessionCost

MISS_CAUSES = {
    "compaction": "A compaction",
    "model_switch": "A switch of model",
    "break": "A break",
    "changed_tools": "Changed tools or system prompt",
    "unknown": "Cause unknown",
}


@frozen(kw_only=True)
class CacheMiss:
    request: int
    """Its number in the main conversation, from 1."""
    at: float
    cause: str
    """One of `MISS_CAUSES`. The last is what remains when the figures show no other."""
    tokens: int
    usd: float
    """What those tokens cost beyond a read from the cache."""
    idle: float = 0
    """The seconds since the request before."""


def cache_misses(charges: Charges, prices: Prices) -> list[CacheMiss]:
    """The requests of the main conversation that sent most of the context again."""
    found, steps, for_an_hour = [], main_steps(charges), False
    if not any(step.usage.cache_read for step in steps):
        return []  # it never had a cache
    for number, (before, step) in enumerate(pairwise(steps), 2):
        for_an_hour = causes.for_an_hour(before.usage, for_an_hour)
        if not (lost := causes.lost_tokens(step.usage, before.usage.context)):
            continue
        signs = (
            step.compacted,
            step.model != before.model,
            causes.has_expired(step.at - before.at, step.model, for_an_hour, prices),
            # Tools come first. A cache that takes no explicit writes also misses by chance.
            step.usage.cache_write > 0 and step.usage.cache_read < steps[0].usage.context / 2,
            True,
        )
        cached = resent(step, step.usage.context, step.usage.cache_read + lost)
        usd = step.cost(prices).usd - cached.cost(prices).usd
        cause = list(MISS_CAUSES)[signs.index(True)]
        idle = max(step.at - before.at, 0) if before.at else 0
        found.append(
            CacheMiss(request=number, at=step.at, cause=cause, tokens=lost, usd=usd, idle=idle)
        )
    return found


def tool_costs(session: SessionCost, prices: Prices) -> list[tuple[str, float]]:
    """The dollars that each tool's results cost while they were carried, the dearest first."""
    sums: dict[str, float] = {}
    for row in session.spending:
        add_to(sums, row.in_dollars(prices)[0].items())
    tools = {
        c.removeprefix(causes.RESULTS): n for c, n in sums.items() if c.startswith(causes.RESULTS)
    }
    return sorted(tools.items(), key=lambda tool: -tool[1])
