"""What the replay model tells the context governor. Costs are in effective tokens."""

from __future__ import annotations

from attrs import frozen

from te_core.accounting.pricing import Prices, Weights
from te_core.context import Context
from te_core.costs.assumptions import Assumptions
from te_core.costs.budget import choose_budget, style_of
from te_core.costs.history import latest_version, recent_traces

USUAL = Assumptions()


def best_budget(ctx: Context) -> int:
    """The budget of `context_budget=auto` here. It replays history, so keep it out of hooks."""
    traces = list(recent_traces(ctx, Prices.load(ctx.root)).values())
    assumptions = USUAL.measuring(trace.charges for trace in traces)
    host = ctx.host.info
    style = style_of(host, latest_version(ctx), assumptions)
    return choose_budget(traces, assumptions, host.min_budget, style)


def masking_pays(cut: int, context: int, weights: Weights, remaining: float, kept: int = 0) -> bool:
    """Whether taking `cut` tokens out of a cached `context` repays the loss of that cache.

    `remaining` is the number of requests expected before the next compaction or the end, the next
    one included. `kept` is how much of the context comes before the first change, and stays cached.
    """
    rewritten = max(context - cut - kept, 0)
    loss = rewritten * (weights.cache_write - weights.cache_read)
    return cut * weights.cache_read * remaining > loss


@frozen(kw_only=True)
class ColdReturn:
    cold: float
    """Coming back to the conversation as it is, once its cache has expired."""
    compacting: float
    """Compacting it once, while its cache is warm."""
    compacted: float
    """Coming back to it, cold, after that."""
    afresh: float
    """Starting a new conversation, and reading again what is needed."""


def cold_return(
    context: int,
    prefix: int,
    weights: Weights,
    one_hour: bool = False,
    assumed: Assumptions = USUAL,
) -> ColdReturn:
    """For a conversation of `context` tokens. `one_hour` says which cache it is written to."""
    write = weights.cache_write_1h if one_hour else weights.cache_write
    fresh = min(prefix + assumed.summary + assumed.rework, context)
    reads = context + prefix / 2 + fresh * assumed.extra_requests
    return ColdReturn(
        cold=context * write,
        compacting=reads * weights.cache_read
        + assumed.summary * weights.output
        + (fresh - prefix / 2) * write,
        compacted=fresh * write,
        afresh=min(prefix + assumed.rework, context) * write,
    )
