"""Replay a session's requests with the same work in them, but with other sizes.

A replay turns one list of charges into another, and `Trace.cost_of` prices both alike. Levers act
one after the other on the same list, so together they never count a token twice.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from attrs import define, field, frozen
from msgspec.structs import replace

from te_core.accounting.assumptions import MIN_REQUESTS_AFTER, Assumptions, reworks
from te_core.accounting.harm import trial_reworks
from te_core.accounting.pricing import Cost, Prices
from te_core.accounting.records import MAIN, Charge, Charges, main_steps
from te_core.config import Settings
from te_core.hosts import Host
from te_core.model import Purpose, Usage

T = TypeVar("T")
# A system prompt and the basic tools always stay.
MAX_CUT_SHARE = 0.9
BEST, MIDDLE, WORST = range(3)


@define(eq=False, slots=False)
class Trace:
    """One session's requests as logged, ready for any number of replays."""

    charges: Charges
    prices: Prices
    remembered: dict[object, Any] = field(factory=dict)
    """What earlier replays of it saved, for choosing `auto` session after session."""
    ran_with: Mapping[str, Any] = field(factory=dict)
    """The values of our levers at its first start, by name, where they are known."""
    during: tuple[float, float] | None = None
    """Only the requests from the first time, and before the second, are priced."""

    def counts(self, charge: Charge) -> bool:
        return self.during is None or self.during[0] <= charge.at < self.during[1]

    @cached_property
    def _costs(self) -> dict[int, Cost]:
        return {id(charge): charge.cost(self.prices) for charge in self.charges}

    @cached_property
    def cost(self) -> Cost:
        return self.cost_of(self.charges)

    @cached_property
    def sizes(self) -> list[int]:
        """The size of each request of the main conversation."""
        return [charge.usage.context for charge in main_steps(self.charges)]

    @cached_property
    def peak(self) -> int:
        return max(self.sizes, default=0)

    @cached_property
    def reworks(self) -> list[tuple[int, int]]:
        return list(reworks(self.charges))

    @cached_property
    def trial_reworks(self) -> list[int]:
        return list(trial_reworks(self.charges, MIN_REQUESTS_AFTER))

    def cost_of(self, replayed: Charges) -> Cost:
        known, prices = self._costs, self.prices
        priced = replayed if self.during is None else filter(self.counts, replayed)
        costs = [known.get(id(charge)) or charge.cost(prices) for charge in priced]
        return Cost(*map(sum, zip(*costs, strict=True)))


@frozen(kw_only=True)
class Replay:
    """The conditions of one replay."""

    host: Host
    version: str = ""
    models: tuple[str, ...] = ()
    prices: Prices
    settings: Settings
    assumptions: Assumptions
    outlook: int = MIDDLE
    """Which end of each uncertain figure to take: `BEST`, `MIDDLE` or `WORST`."""

    def pick(self, best: T, middle: T, worst: T) -> T:
        return (best, middle, worst)[self.outlook]

    def models_beside(self, own: str) -> tuple[str, ...] | None:
        """Those that the agent has from the provider of `own`, or None if they are unknown."""
        return self.models if own in self.models else None


class Walk:
    """Follow one conversation, and say how large each of its requests is in the replay."""

    def __init__(self, prefix: int, prefix_now: int) -> None:
        self.prefix, self.prefix_now = prefix, prefix_now
        self.last, self.last_now = prefix, prefix_now

    def place(self, charge: Charge, change: float = 0) -> tuple[int, int]:
        """Its size and its cached part, once `change` more tokens have joined before it."""
        if charge.compacted:
            self.last, self.last_now = self.prefix, self.prefix_now
        size, cached = charge.usage.context, charge.usage.cache_read
        now = max(round(self._moved(size) + change), 1)
        return now, min(round(self._moved(cached)), now)

    def advance(self, charge: Charge, size: int) -> None:
        self.last, self.last_now = charge.usage.context, size

    def _moved(self, position: int) -> float:
        """Where a position in the logged context lies in the replayed one."""
        last, now, prefix, kept = self.last, self.last_now, self.prefix, self.prefix_now
        if position >= last:
            return now + position - last
        if position <= prefix:
            return position * min(kept, now) / min(prefix, last)
        return kept + (position - prefix) * (now - kept) / (last - prefix)


def resent(charge: Charge, size: int, cached: int, like: Usage | None = None) -> Charge:
    """The request at another size. What misses the cache is billed as it was, or as in `like`."""
    usage = charge.usage
    if cached == usage.cache_read and size == usage.context:
        return charge
    like, missed = like or usage, size - cached
    write = (
        round(missed * like.cache_write / (like.input + like.cache_write)) if like.input else missed
    )
    hour = round(write * like.cache_write_1h / like.cache_write) if like.cache_write_1h else 0
    return charge.with_usage(Usage(missed - write, cached, write, usage.output, hour))


def each_conversation(
    charges: Charges, change: Callable[[Charges], Charges], *, subagents: bool = True
) -> Charges:
    """Pass the main conversation, and each subagent's, through `change`."""
    threads: dict[int, list[Charge]] = {}
    for charge in charges:
        threads.setdefault(charge.thread, []).append(charge)
    if list(threads) == [MAIN]:
        return change(charges)
    changed = (change(own) if subagents or n == MAIN else own for n, own in threads.items())
    return [charge for own in changed for charge in own]


def resized(
    conversation: Charges, *, prefix: int = 0, growth: Callable[[Charge], float] = lambda _: 0
) -> Charges:
    """Add `prefix` tokens to every request, and `growth` from a request on until a compaction."""
    first = next((charge.usage.context for charge in conversation if charge.is_step), 0)
    if first:
        prefix = max(prefix, -int(first * MAX_CUT_SHARE))
    walk, replayed = Walk(first, first + prefix), []
    for charge in conversation:
        if charge.is_step:
            size, cached = walk.place(charge, growth(charge))
            walk.advance(charge, size)
            charge = resent(charge, size, cached)
        elif charge.purpose is Purpose.COMPACTION and charge.count == 1 and first:
            charge = resent(charge, *walk.place(charge))
        elif charge.purpose is Purpose.WORK and (whole := charge.usage.context):
            # The log has only the sum of these requests, so all of it changes in proportion.
            walk.last_now += round(growth(charge))
            scale = max(1 + (walk.last_now - walk.last) * charge.count / whole, 1 - MAX_CUT_SHARE)
            charge = resent(charge, round(whole * scale), round(charge.usage.cache_read * scale))
        replayed.append(charge)
    return replayed


def without_round_trips(conversation: Charges, needless: Callable[[Charge], bool]) -> Charges:
    """Where the calls that led to a request were `needless`, drop the request that made them."""
    replayed: list[Charge] = []
    previous = -1
    for charge in conversation:
        if charge.is_step:
            if previous >= 0 and not charge.compacted and needless(charge):
                gone = replayed.pop(previous)
                cached = min(charge.usage.cache_read, gone.usage.cache_read)
                charge = resent(charge, charge.usage.context, cached, gone.usage + charge.usage)
                charge = replace(charge, compacted=gone.compacted)
            previous = len(replayed)
        replayed.append(charge)
    return replayed


def assumed_from(traces: Sequence[Trace], usual: Assumptions) -> Assumptions:
    return usual.measuring(
        (rework for trace in traces for rework in trace.reworks),
        (rework for trace in traces for rework in trace.trial_reworks),
    )
