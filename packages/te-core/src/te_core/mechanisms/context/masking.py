"""Cutting old results to their two ends. Each batch loses the cache once, so it has to pay."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from attrs import frozen

from te_core.accounting.compaction import cold_return
from te_core.accounting.pricing import Prices, Weights
from te_core.context import Context
from te_core.model import NOTHING, Answer, Masking, PastResult
from te_core.readings import AN_HOUR, Reading
from te_core.store import Scope, StoredValue
from te_core.text import CHARS_PER_TOKEN

KEEP_CHARS = 800
MARKER = "\n[TokenEconomizer cut the middle of this old result. Fetch it again if you need it.]\n"
SPARED_MESSAGES = 10
FROM_SHARE = 0.75
_MASKED_CHARS = KEEP_CHARS + len(MARKER)
_RECENT_RESULTS = 20
# What a step adds besides its result: the call itself, and a little text.
_STEP_TOKENS = 100


@frozen
class Masked:
    ids: tuple[str, ...] = ()
    at: float = 0


@frozen(kw_only=True)
class Batch:
    ids: tuple[str, ...]
    cut: int
    """The tokens that it takes out."""
    kept: int
    """The tokens of the results before its first, which stay cached."""


MASKED = StoredValue("context.masked", Masked, Scope.SESSION)


def answer(ctx: Context, results: Sequence[PastResult], reading: Reading, limit: int) -> Answer:
    """What is masked stays so even once masking is off: undoing it would lose the cache too."""
    masked = ctx.load(MASKED)
    due = reading.size >= FROM_SHARE * (limit or ctx.settings.context_limit)
    if due and ctx.treated and ctx.settings.masking == "on":
        batch = next_batch(results, set(masked.ids))
        # An agent may keep a five-minute cache warm by itself, so only an hour is proof.
        cold = ctx.now - max(reading.at, masked.at) > AN_HOUR
        if batch and (cold or _pays(ctx, batch, results, reading, limit)):
            present = {result.id for result in results}
            masked = Masked((*(i for i in masked.ids if i in present), *batch.ids), ctx.now)
            ctx.save(MASKED, masked)
    if not masked.ids:
        return NOTHING
    return Answer(masking=Masking(ids=masked.ids, keep_chars=KEEP_CHARS, marker=MARKER))


def next_batch(results: Sequence[PastResult], masked: Collection[str]) -> Batch | None:
    # A provider may use an id again, and then masking the old result would mask the new one too.
    spared = {result.id for result in results if result.age < SPARED_MESSAGES}
    new = [r for r in results if r.chars > _MASKED_CHARS and r.id not in masked]
    new = [result for result in new if result.id not in spared]
    if not new:
        return None
    earlier = results[: results.index(new[0])]
    kept = sum(min(r.chars, _MASKED_CHARS) if r.id in masked else r.chars for r in earlier)
    return Batch(
        ids=tuple(result.id for result in new),
        cut=sum(result.chars - _MASKED_CHARS for result in new) // CHARS_PER_TOKEN,
        kept=kept // CHARS_PER_TOKEN,
    )


def _pays(
    ctx: Context,
    batch: Batch,
    results: Sequence[PastResult],
    reading: Reading,
    limit: int,
) -> bool:
    weights = Prices.load(ctx.root).weights(reading.model)
    remaining: float = len(results)  # a session is taken to go on for as long as it has so far
    if limit and weights.cache_read and weights.cache_write:
        recent = results[-_RECENT_RESULTS:]
        growth = sum(r.chars for r in recent) / CHARS_PER_TOKEN / len(recent) + _STEP_TOKENS
        costs = cold_return(limit, reading.prefix)
        compaction = weights.cost(costs.compacting) / weights.cache_read
        usual = break_even(costs.compacted.context, limit, growth, compaction)
        # A batch puts off a compaction, and so gains only while the context stays below `usual`.
        remaining = min(remaining, max(usual - reading.size + batch.cut / 2, 0) / growth)
    kept = (reading.first or 0) + batch.kept
    return masking_pays(batch.cut, reading.size, weights, remaining, kept)


def masking_pays(cut: int, context: int, weights: Weights, remaining: float, kept: int = 0) -> bool:
    """Whether taking `cut` tokens out of a cached `context` repays the loss of that cache.

    `remaining` is the number of requests expected before the next compaction or the end, the next
    one included. `kept` is how much of the context comes before the first change, and stays cached.
    """
    rewritten = max(context - cut - kept, 0)
    loss = rewritten * (weights.cache_write - weights.cache_read)
    return cut * weights.cache_read * remaining > loss


def break_even(fresh: float, limit: int, growth: float, compaction: float) -> float:
    """What a request costs on average while the agent compacts from `limit` down to `fresh`.

    The result and `compaction` are in tokens read from the cache.
    """
    return (fresh + limit) / 2 + compaction * growth / max(limit - fresh, growth)
