"""Add compactions to a replayed conversation, or take logged ones out of it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from statistics import median_low

from attrs import asdict, astuple, evolve, frozen
from msgspec.structs import replace

from te_core.accounting.assumptions import Assumptions
from te_core.accounting.pricing import Prices, threshold
from te_core.accounting.records import Charge, Charges
from te_core.accounting.replay import Replay, Walk, resent
from te_core.model import CompactionStyle, Purpose, Usage
from te_core.text import CHARS_PER_TOKEN

# No agent compacts to free less than this, however low its budget.
MIN_FREED = 10_000
AN_HOUR = 3600
USUAL = Assumptions()


@frozen(kw_only=True)
class Compacting:
    """What one compaction takes. Sizes are in tokens."""

    style: CompactionStyle
    summary: int
    kept: int
    """What the new context holds besides the prefix: summary, recent messages and rework."""
    extra_requests: int

    @classmethod
    def assumed(cls, replay: Replay, anchor: int = 0) -> Compacting:
        given, style = replay.assumptions, replay.host.info.compaction_style(replay.version)
        if given.measured_from:  # measured rework already holds the messages that stay
            style = evolve(style, keeps=0)
        rework = replay.pick(given.rework_low, given.rework, given.rework_high)
        kept = given.summary + anchor + style.keeps + rework
        return cls(
            style=style, summary=given.summary, kept=kept, extra_requests=given.extra_requests
        )


def compacted(conversation: Charges, limit: int, how: Compacting, prefix: int = 0) -> Charges:
    """Compact whenever a request would pass `limit`. The `prefix` is by default the first one."""
    steps = [charge for charge in conversation if charge.is_step]
    prefix = prefix or (steps[0].usage.context if steps else 0)
    fresh = prefix + how.kept
    limit = max(limit, fresh + MIN_FREED)
    if all(step.usage.context <= limit for step in steps):
        return conversation
    usual = Usage.total(step.usage for step in steps)
    left = _transcribed(steps, how.style.result_chars)
    walk, begun = Walk(prefix, prefix), False
    replayed: list[Charge] = []
    for charge in conversation:
        if charge.is_step and (begun or charge.usage.context > limit):
            begun = True
            size, cached = walk.place(charge)
            if size > limit:
                if how.style.result_chars:
                    size = round((size - prefix - how.style.keeps) * left)
                old = resent(charge, size, cached) if how.style.cached else None
                old = old or resent(charge, size, 0, usual)
                replayed += _compaction(old, charge, prefix, how, usual)
                walk.advance(charge, fresh)
                continue
            walk.advance(charge, size)
            charge = resent(charge, size, cached)
        replayed.append(charge)
    return replayed


def continued(
    conversation: Charges, undone: Callable[[Charge, Charge], bool], replay: Replay
) -> Charges:
    """Let the context grow on wherever it dropped between two requests, if that is `undone`."""
    steps = [charge for charge in conversation if charge.is_step]
    before = {id(step): last for last, step in pairwise(steps) if undone(last, step)}
    if not before:
        return conversation
    growth, prefix = median_low(_growths(steps) or [0]), steps[0].usage.context
    hourly = any(step.usage.cache_write_1h for step in steps)
    # Logs do not always say which summary was whose, so each loses the share that is undone.
    sizes = {id(step): last.usage.context for last, step in pairwise(steps) if step.compacted}
    staying = sum(size for step, size in sizes.items() if step not in before)
    share = staying / sum(sizes.values()) if sizes else 1
    walk, replayed = Walk(prefix, prefix), []
    for charge in conversation:
        if charge.purpose is Purpose.COMPACTION:
            charge = charge.with_usage(Usage(*(round(n * share) for n in astuple(charge.usage))))
        elif charge.is_step:
            if last := before.get(id(charge)):
                joined = last.usage.output + charge.result_chars // CHARS_PER_TOKEN
                size = walk.last_now + (growth if charge.compacted else joined)
                life = AN_HOUR if hourly else replay.prices.cache_seconds(charge.model)
                cold = charge.at - last.at >= life
                cached = min(charge.usage.cache_read, prefix) if cold else walk.last_now
            else:
                size, cached = walk.place(charge)
            walk.advance(charge, size)
            charge = resent(replace(charge, compacted=False) if last else charge, size, cached)
        replayed.append(charge)
    return replayed


def left_alone(conversation: Charges, how: Compacting, replay: Replay, peak: int) -> Charges:
    """Compact where the agent would by itself. That is not below the `peak` that its log shows."""
    model = next(charge.model for charge in reversed(conversation) if charge.is_step)
    limit = replay.host.compacts_at(model, replay.prices.window(model))
    return compacted(conversation, max(limit, peak), how)


@frozen(kw_only=True)
class ColdReturn:
    """The requests that each way of coming back to a conversation takes."""

    cold: Usage
    """Coming back to it as it is, once its cache has expired."""
    compacting: Usage
    """Compacting it once, while its cache is warm."""
    compacted: Usage
    """Coming back to it, cold, after that."""
    afresh: Usage
    """Starting a new conversation, and reading again what is needed."""

    def priced(self, prices: Prices, model: str, tier: str, region: str) -> dict[str, float]:
        """Each way in dollars. Compacting is several requests, none larger than the cold one."""
        found = {}
        for way, usage in asdict(self, recurse=False).items():
            above = threshold(min(usage.context, self.cold.context))
            found[way] = prices.cost(model, usage, tier=tier, region=region, above=above).usd
        return found


def cold_return(
    context: int, prefix: int, one_hour: bool = False, assumed: Assumptions = USUAL
) -> ColdReturn:
    """For a conversation of `context` tokens. `one_hour` says which cache it is written to."""

    def writing(tokens: int, read: int = 0, output: int = 0) -> Usage:
        return Usage(0, read, tokens, output, tokens if one_hour else 0)

    fresh = min(prefix + assumed.summary + assumed.rework, context)
    reads = context + prefix // 2 + fresh * assumed.extra_requests
    return ColdReturn(
        cold=writing(context),
        compacting=writing(fresh - prefix // 2, reads, assumed.summary),
        compacted=writing(fresh),
        afresh=writing(min(prefix + assumed.rework, context)),
    )


def _compaction(old: Charge, step: Charge, prefix: int, how: Compacting, usual: Usage) -> Charges:
    """The request for a summary of `old`, then `step` in the new context, then the extra ones."""
    summary = old.with_usage(evolve(old.usage, output=how.summary))
    fresh = prefix + how.kept
    found = [
        replace(summary, purpose=Purpose.COMPACTION, searches=0, added=True),
        replace(resent(step, fresh, prefix // 2, usual), compacted=True),
    ]
    again = Charge(step.at, step.model, Usage(cache_read=fresh), thread=step.thread, tier=step.tier)
    return found + [again] * how.extra_requests


def _growths(steps: Charges) -> list[int]:
    pairs = ((a.usage.context, b.usage.context) for a, b in pairwise(steps) if not b.compacted)
    return [size - last for last, size in pairs if size >= last]


def _transcribed(steps: Charges, result_chars: int) -> float:
    """The share of the messages that is left once each result is cut to that size."""
    if not result_chars:
        return 1
    cut = sum(max(step.result_tokens - result_chars // CHARS_PER_TOKEN, 0) for step in steps)
    return max(1 - cut / (sum(_growths(steps)) or 1), 0)
