"""Follow a conversation's prompt cache through its breaks, and replay it with another lifetime."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from te_core.accounting.pricing import Prices
from te_core.accounting.records import Charge, Charges
from te_core.accounting.starts import Start
from te_core.model import Purpose, Request, Step

SHORT, LONG = "5m", "1h"
SECONDS = {SHORT: 300, LONG: 3600}
LEVER = "cache_lifetime"
SUBAGENTS = "subagents:"
NEARLY_ALL = 0.9


class Pause(NamedTuple):
    """The time before a request."""

    seconds: float
    """Since the cache was last used."""
    carried: int
    """The tokens that a cache which has lasted would supply."""
    lifetime: str
    """Of that cache. Empty where the provider offers no choice."""


def lifetime_in(value: str | None, subagent: bool) -> str:
    """The main conversation's or the subagents' part of a value such as `1h,subagents:1h`."""
    own = (part for part in (value or "").split(",") if part.startswith(SUBAGENTS) == subagent)
    return next(own, "").removeprefix(SUBAGENTS)


def written_for(charge: Charge, prices: Prices) -> str:
    """The lifetime of what a request wrote to the cache, where there is a choice."""
    if not charge.is_step or not charge.usage.cache_write:
        return ""
    weights = prices.weights(charge.model)
    if weights.cache_write_1h <= weights.cache_write:
        return ""
    return LONG if charge.usage.cache_write_1h else SHORT


def pauses(conversation: Charges, prices: Prices) -> Iterator[tuple[Charge, Pause]]:
    last: Charge | None = None
    used, lifetime = 0.0, ""
    for charge in conversation:
        if not charge.is_step:
            if last and is_ping(charge, last):
                used = max(used, charge.at)
            yield charge, Pause(0, 0, "")
            continue
        same = last is not None and last.model == charge.model
        lifetime = (lifetime if same else "") or written_for(charge, prices)
        carried = min(last.usage.context, charge.usage.context) if last and same else 0
        if last and (charge.compacted or carried < NEARLY_ALL * last.usage.context):
            carried = 0  # the history was rewritten
        yield charge, Pause(used and charge.at - used, carried, lifetime)
        last, used, lifetime = charge, charge.at, written_for(charge, prices) or lifetime


def is_ping(charge: Charge, last: Charge) -> bool:
    """Whether a request beside the conversation read all that `last` had sent."""
    reread = charge.usage.cache_read > NEARLY_ALL * last.usage.context
    return reread and charge.purpose is Purpose.ASIDE


def with_lifetime(
    conversation: Charges, lifetime: str, prices: Prices, hits: float = 1, unshared: float = 0
) -> Charges:
    """The same requests with another lifetime.

    `hits` is the share of the context that an hour's cache still holds after a break. `unshared`
    is the share of what the first request found, from other sessions, that five minutes would lose.
    """
    replayed, first = [], True
    for charge, pause in pauses(conversation, prices):
        usage = charge.usage
        if pause.lifetime not in ("", lifetime):
            cached = usage.cache_read
            if pause.carried and SECONDS[SHORT] < pause.seconds <= SECONDS[LONG]:
                cached = max(cached, round(pause.carried * hits)) if lifetime == LONG else 0
            elif first and lifetime == SHORT:
                cached -= round(cached * unshared)
            charge = recached(charge, cached)
        if pause.lifetime:
            hour = charge.usage.cache_write if lifetime == LONG else 0
            if hour != charge.usage.cache_write_1h:
                charge = charge.with_usage(evolve(charge.usage, cache_write_1h=hour))
        first = first and not charge.is_step
        replayed.append(charge)
    return replayed


def recached(charge: Charge, cached: int) -> Charge:
    """The request with so much of it read from the cache, and the difference written to it."""
    usage = charge.usage
    written = max(usage.cache_write + usage.cache_read - cached, 0)
    read = usage.context - usage.input - written
    hour = written if usage.cache_write_1h else 0
    return charge.with_usage(
        evolve(usage, cache_read=read, cache_write=written, cache_write_1h=hour)
    )


def as_billed(steps: Sequence[Step], starts: Sequence[Start]) -> Iterator[Step]:
    """Mark the one-hour writes that we asked for, where the agent's log does not."""
    for step in steps:
        if isinstance(step, Request) and step.lifetime_unlogged:
            values = [start.values.get(LEVER) for start in starts if start.at <= step.at]
            if values and lifetime_in(values[-1], bool(step.agent)) == LONG:
                step = evolve(step, usage=evolve(step.usage, cache_write_1h=step.usage.cache_write))
        yield step
