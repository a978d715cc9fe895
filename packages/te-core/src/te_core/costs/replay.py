"""The replay model: a session's requests again, with the same growth, outputs and cache losses.

Every lever acts on one simulated context, so levers that are combined never count a token twice.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from attrs import frozen

from te_core.accounting.pricing import Prices
from te_core.costs.assumptions import Assumptions
from te_core.costs.causes import IDLE_SECONDS
from te_core.costs.records import MAIN, Charge
from te_core.model import CompactionStyle, Purpose, Usage
from te_core.text import CHARS_PER_TOKEN

# No agent compacts to free less than this, however low its budget.
MIN_FREED = 10_000
# A system prompt and the basic tools always stay.
MAX_CUT_SHARE = 0.9
USUAL_STYLE = CompactionStyle()

# A request's part in a logged compaction, if any. The one for the summary holds the context, and
# adds nothing to it. The first of the new context may follow a break, which the cache did not last.
NO_PART, SUMMARY, FIRST, FIRST_AFTER_BREAK = range(4)


@frozen(kw_only=True)
class Policy:
    prefix_cut: int = 0
    """The tokens that pruning takes off each request of the main conversation."""
    shorten: bool = False
    budget: int = 0
    """The context size past which the main conversation is compacted. 0 is no budget."""
    anchor: int = 0
    """The tokens that we add after each such compaction."""
    style: CompactionStyle = USUAL_STYLE


class Beat(NamedTuple):
    """A request, priced. It is a tuple because a search for a budget unpacks it many times."""

    context: int
    cached: int
    read_price: float
    uncached_price: float
    output: int
    output_price: float
    shortenable: int
    part: int


@frozen(kw_only=True)
class Conversation:
    beats: tuple[Beat, ...]
    write_price: float
    """What a token that missed the cache cost in it, on average."""
    peaks: Sequence[int]
    """For each beat, the largest context until then."""
    growth: float
    """From one request to the next, on average."""
    results: Sequence[int]
    """The tokens of tool results that each request added, smallest first."""
    shortenable: bool

    @property
    def prefix(self) -> int:
        return self.beats[0].context

    def transcribed(self, result_chars: int) -> float:
        """The share of its messages that is left once each result is cut to that."""
        most = result_chars // CHARS_PER_TOKEN
        long = self.results[bisect_right(self.results, most) :]
        return max(1 - (sum(long) - most * len(long)) / (self.growth * len(self.results) or 1), 0)


@frozen(kw_only=True, eq=False)
class Trace:
    """A session, made ready for any number of replays."""

    charges: Sequence[Charge]
    cost: float
    """As logged, in effective tokens."""
    dollars: float | None
    main: Conversation | None
    subagents: tuple[Conversation, ...]
    peak: int
    """The main conversation's largest request."""
    totals: tuple[tuple[int, int, float], ...]
    """Requests known only by their sum: how many, their input tokens, and the cost of those."""

    @classmethod
    def of(cls, charges: Sequence[Charge], prices: Prices) -> Trace:
        threads: dict[int, list[Charge]] = {}
        totals = []
        for charge in charges:
            summarises = charge.purpose is Purpose.COMPACTION and charge.count == 1
            if charge.is_step or (summarises and charge.thread in threads):
                threads.setdefault(charge.thread, []).append(charge)
            elif charge.purpose is Purpose.WORK and charge.thread == MAIN and charge.usage.context:
                weights, usage = prices.weights(charge.model), charge.usage
                cost = weights.uncached(usage) + usage.cache_read * weights.cache_read
                totals.append((charge.count, usage.context, cost))
        conversations = {number: _conversation(found, prices) for number, found in threads.items()}
        main = conversations.pop(MAIN, None)
        by_model: dict[str, list[Usage]] = {}
        for charge in charges:
            by_model.setdefault(charge.model, []).append(charge.usage)
        sums = [(model, Usage.total(usages)) for model, usages in by_model.items()]
        known = [usd for model, usage in sums if (usd := prices.dollars(model, usage)) is not None]
        return cls(
            charges=charges,
            cost=sum(prices.effective(charge.model, charge.usage) for charge in charges),
            dollars=sum(known) if known else None,
            main=main,
            subagents=tuple(conversations.values()),
            peak=main.peaks[-1] if main else 0,
            totals=tuple(totals),
        )


@frozen
class Outcome:
    cost: float
    compactions: int = 0
    """Those that the policy added."""


def replay(trace: Trace, policy: Policy, assumptions: Assumptions, rework: int) -> Outcome:
    """What the session would have cost, in effective tokens, with `rework` after a compaction."""
    cost, compactions = trace.cost, 0
    if trace.main:
        change, compactions = _change(trace.main, policy, assumptions, rework)
        cost += change
    for conversation in trace.subagents if policy.shorten else ():
        cost += _change(conversation, Policy(shorten=True), assumptions, rework)[0]
    for count, tokens, input_cost in trace.totals:
        cost -= input_cost * min(policy.prefix_cut * count / tokens, MAX_CUT_SHARE)
    return Outcome(cost, compactions)


def _change(
    conversation: Conversation, policy: Policy, assumptions: Assumptions, rework: int
) -> tuple[float, int]:
    """The replayed cost less the logged one, and the number of compactions added."""
    beats, prefix, write_price = conversation.beats, conversation.prefix, conversation.write_price
    kept_prefix = prefix - min(policy.prefix_cut, int(prefix * MAX_CUT_SHARE))
    fresh = kept_prefix + assumptions.summary + policy.anchor + policy.style.keeps + rework
    limit = max(policy.budget, fresh + MIN_FREED) if policy.budget else float("inf")
    change, compactions, shorten = 0.0, 0, policy.shorten and conversation.shortenable
    last: float = prefix  # the previous request's size as logged, and as replayed
    last_now: float = kept_prefix
    if not shorten and kept_prefix == prefix:  # nothing changes before the limit is first passed
        start = bisect_right(conversation.peaks, limit)
        earlier = (beats[at] for at in reversed(range(start)))
        last = last_now = next((b.context for b in earlier if b.part != SUMMARY), prefix)
        beats = beats[start:]
    for size, cached, read_price, price, output, output_price, shortenable, part in beats:
        if part and last > limit:
            # The budget's compactions take the place of one that was logged past the budget.
            if part == SUMMARY:
                change -= cached * read_price + (size - cached) * price + output * output_price
                continue
            now = last_now + conversation.growth
            cached_now = last_now if part == FIRST else min(cached, kept_prefix)
        else:
            if part >= FIRST:
                last, last_now = prefix, kept_prefix
            if size >= last:
                now = last_now + size - last - (shortenable if shorten else 0)
            else:
                now = _moved(size, prefix, kept_prefix, last, last_now)
            if cached >= last:
                cached_now = min(last_now + cached - last, now)
            else:
                cached_now = _moved(cached, prefix, kept_prefix, last, last_now)
        change += (cached_now - cached) * read_price + (now - cached_now - size + cached) * price
        if part == SUMMARY:
            continue
        if now > limit:
            # What was just charged has become the request for the summary. Then it starts over.
            if not policy.style.cached:
                change -= cached_now * read_price + (now - cached_now) * price
                change += _sent_anew(conversation, policy.style, now, kept_prefix) * write_price
            warm = kept_prefix / 2
            change += assumptions.summary * output_price + (fresh - warm) * write_price
            change += (warm + fresh * assumptions.extra_requests) * read_price
            now, compactions = fresh, compactions + 1
        last, last_now = size, now
    return change, compactions


def _sent_anew(
    conversation: Conversation, style: CompactionStyle, context: float, prefix: int
) -> float:
    """The size of a request for a summary that does not carry on the conversation."""
    if not style.result_chars:
        return context
    return (context - prefix - style.keeps) * conversation.transcribed(style.result_chars)


def _moved(position: int, prefix: int, kept_prefix: int, end: float, end_now: float) -> float:
    """Where a position before the `end` of the logged context lies in the replayed one."""
    if position <= prefix:
        return position * min(kept_prefix, end_now) / min(prefix, end)
    return kept_prefix + (position - prefix) * (end_now - kept_prefix) / (end - prefix)


def _conversation(charges: Sequence[Charge], prices: Prices) -> Conversation:
    beats, peaks, results = [], [], []
    all_missed, all_missed_cost, peak, grown = 0, 0.0, 0, 0
    last, last_at = 0, 0.0
    for charge in charges:
        weights, usage = prices.weights(charge.model), charge.usage
        missed, cost = usage.input + usage.cache_write, weights.uncached(usage)
        all_missed, all_missed_cost = all_missed + missed, all_missed_cost + cost
        size, part = missed + usage.cache_read, NO_PART
        if charge.purpose is Purpose.COMPACTION:
            part = SUMMARY
        else:
            if charge.compacted and last:
                part = FIRST_AFTER_BREAK if charge.at - last_at >= IDLE_SECONDS else FIRST
            elif size >= last > 0:
                grown += size - last
                results.append(charge.result_tokens)
            last, last_at = size, charge.at
            if size > peak:
                peak = size
        peaks.append(peak)
        beats.append(
            Beat(
                size,
                usage.cache_read,
                weights.cache_read,
                cost / missed if missed else weights.cache_write,
                usage.output,
                weights.output,
                charge.shortenable,
                part,
            )
        )
    return Conversation(
        beats=tuple(beats),
        write_price=all_missed_cost / all_missed if all_missed else beats[0].uncached_price,
        peaks=peaks,
        growth=grown / (len(results) or 1),
        results=sorted(results),
        shortenable=any(beat.shortenable for beat in beats),
    )
