"""Keep the prompt cache for as long as this person's breaks make worthwhile."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from attrs import frozen

from te_core.accounting import caching
from te_core.accounting.caching import LONG, SHORT, SUBAGENTS, lifetime_in, with_lifetime
from te_core.accounting.history import RECENT_REQUESTS, History, stored_traces
from te_core.accounting.lever import AUTO, Lever, Risk
from te_core.accounting.pricing import Prices
from te_core.accounting.records import MAIN, Charge, Charges
from te_core.accounting.replay import Replay, Trace, each_conversation
from te_core.config import Key
from te_core.config.values import choice
from te_core.context import Context
from te_core.model import HostInfo, Usage
from te_core.store import Scope, StoredValue

# At worst, an hour's cache holds this share of the context after a shorter break.
FEWEST_HITS = 0.9
# Fewer breaks than this are no habit, and a history with none may hide as many.
FEW_BREAKS = 3
# Five minutes can save no more than the premium, and can lose a whole context at every break.
SHORT_MARGIN = 2
SESSIONS_FOR_DEFAULT = 5
UNCREDITED = "uncredited"
"""Part of a value, where the agent often has that lifetime by itself."""
_OTHER = {SHORT: LONG, LONG: SHORT}
_WORDS = {SHORT: "five minutes", LONG: "an hour"}


@frozen
class _Default:
    usual: tuple[str, ...] = (SHORT,)


_DEFAULT = StoredValue("levers.default_lifetime", _Default, Scope.REPO_HOST)


class _Stakes(NamedTuple):
    """What an hour's cache means for some conversations, in dollars."""

    breaks: list[float]
    """What it saves at each."""
    premium: float
    """What its writes cost more."""
    rewrite: float
    """What one more break would cost without it."""
    shared: float
    """The most that it saved by keeping an earlier session's prefix."""


class CacheLifetime(Lever):
    """Its value names what differs from the agent's default: `5m`, `1h`, `1h,subagents:1h`."""

    key = Key(caching.LEVER, choice("off", AUTO, SHORT, LONG, on=AUTO), standard=AUTO)
    name, risk, on = caching.LEVER, Risk.NONE, AUTO
    uncertain = True

    def title(self, values: Sequence[str]) -> str:
        asked = {lifetime_in(value, False) for value in values}
        main = " or ".join(words for lifetime, words in _WORDS.items() if lifetime in asked)
        if not main:
            return "Keep subagents' caches for an hour"
        others = any(lifetime_in(value, True) for value in values)
        return f"Keep the cache for {main}" + (", and subagents' for an hour" if others else "")

    def apply(self, charges: Charges, value: str, replay: Replay) -> Charges:
        hits, unshared = replay.pick(1, 1, FEWEST_HITS), replay.pick(0, 0.5, 1)

        def changed(conversation: Charges) -> Charges:
            lifetime = _lifetime_of(conversation, value)
            if not lifetime:
                return conversation
            return with_lifetime(conversation, lifetime, replay.prices, hits, unshared)

        return each_conversation(charges, changed)

    def undo(self, charges: Charges, value: str, replay: Replay) -> Charges:
        def unchanged(conversation: Charges) -> Charges:
            if UNCREDITED in value and conversation[0].thread == MAIN:
                return conversation
            other = _OTHER.get(_lifetime_of(conversation, value))
            return with_lifetime(conversation, other, replay.prices) if other else conversation

        return each_conversation(charges, unchanged)

    def ignored(self, charges: Charges, value: str) -> str:
        wanted, seen = lifetime_in(value, False), list(_written(charges, Prices()))
        if not wanted or len(seen) < 3 or wanted in seen:
            return ""
        return f"the cache was still written for {_WORDS[seen[0]]}"

    def choose(
        self, earlier: Sequence[Trace], saving: Callable[[str], float], host: HostInfo
    ) -> str | None:
        """Leave the default only where that pays with a margin.

        An hour must pay even without its best break. Five minutes must pay twice over, with a few
        breaks more and no prefix left by an earlier session. Both sides are replayed, so it does
        not matter which one a session ran under.
        """
        main, subagents = ([_stakes(t, sub) for t in earlier] for sub in (False, True))
        best = LONG if _long_pays(main) else SHORT if _short_pays(main) else ""
        defaults, parts = _defaults(earlier), []
        if best and _OTHER[best] in defaults:
            parts = [best, UNCREDITED] if _is_usual(best, defaults) else [best]
        return ",".join(parts + [SUBAGENTS + LONG] * _long_pays(subagents)) or None

    def notes(
        self, history: History, values: Sequence[str | None], replay: Replay
    ) -> Iterator[str]:
        if history.traces and not any(values):
            yield (
                f"On {history.host.info.title}, the cache lifetime stays as it is: the earlier "
                "sessions' breaks did not clearly favour another."
            )

    def in_force(self, ctx: Context) -> str | None:
        """Asking for what the agent does anyway earns no credit."""
        value: str | None = super().in_force(ctx)
        by_hand = value == self.setting(ctx.settings)
        return None if by_hand and value in ctx.load(_DEFAULT).usual else value

    def on_setting(self, ctx: Context) -> None:
        traces = stored_traces(ctx, Prices.load(ctx.root), RECENT_REQUESTS)
        defaults = _defaults(list(traces.values()))
        ctx.save(_DEFAULT, _Default(tuple(t for t in _OTHER if _is_usual(t, defaults))))

    def described(self, ctx: Context) -> str:
        if self.setting(ctx.settings) == AUTO and self.wanted(ctx) is None:
            return "the agent's own, until your breaks clearly favour another (auto)"
        return super().described(ctx)


def _lifetime_of(conversation: Charges, value: str) -> str:
    return lifetime_in(value, conversation[0].thread != MAIN)


def _written(charges: Charges, prices: Prices) -> Iterator[str]:
    return filter(None, (caching.written_for(c, prices) for c in charges if c.thread == MAIN))


def _defaults(traces: Sequence[Trace]) -> list[str]:
    """The lifetimes of the newest main conversations that ran without ours.

    A subscription gets an hour, but five minutes while it is past its limits.
    """
    seen, ours = [], []
    for trace in traces:
        if lifetime_in(value := trace.ran_with.get(caching.LEVER, ""), False):
            ours.append(value)
        elif lifetime := next(_written(trace.charges, trace.prices), ""):
            seen.append(lifetime)
        if len(seen) == SESSIONS_FOR_DEFAULT:
            break
    if seen or not ours:
        return seen or [SHORT]
    return [SHORT, LONG] if UNCREDITED in ours[0] else [_OTHER[lifetime_in(ours[0], False)]]


def _is_usual(lifetime: str, defaults: list[str]) -> bool:
    """One session in five is not: a setting can arrive just after a session has started."""
    return defaults.count(lifetime) * SESSIONS_FOR_DEFAULT > len(defaults)


def _stakes(trace: Trace, subagents: bool) -> _Stakes:
    if (key := (caching.LEVER, subagents)) not in trace.remembered:
        own = [charge for charge in trace.charges if (charge.thread != MAIN) == subagents]
        trace.remembered[key] = _weighed(own, trace.prices)
    stakes: _Stakes = trace.remembered[key]
    return stakes


def _weighed(charges: Charges, prices: Prices) -> _Stakes:
    def rewriting(charge: Charge, tokens: int) -> float:
        return prices.dollars(charge.model, Usage(cache_read=-tokens, cache_write=tokens))

    writes = [charge for charge in charges if caching.written_for(charge, prices)]
    if not writes:
        return _Stakes([], 0, 0, 0)
    relived = partial(with_lifetime, prices=prices, hits=FEWEST_HITS)
    short, long = (each_conversation(charges, partial(relived, lifetime=t)) for t in (SHORT, LONG))
    pairs = ((a, b) for a, b in zip(short, long, strict=True) if a.usage != b.usage)
    gains = [a.cost(prices).usd - b.cost(prices).usd for a, b in pairs]
    first, middle = writes[0], writes[len(writes) // 2]
    return _Stakes(
        breaks=[gain for gain in gains if gain > 0],
        premium=-sum(gain for gain in gains if gain < 0),
        rewrite=rewriting(middle, middle.usage.context),
        shared=rewriting(first, first.usage.cache_read) if first.usage.cache_write_1h else 0,
    )


def _long_pays(stakes: Sequence[_Stakes]) -> bool:
    breaks = sorted(gain for one in stakes for gain in one.breaks)
    return len(breaks) >= FEW_BREAKS and sum(breaks[:-1]) > sum(one.premium for one in stakes)


def _short_pays(stakes: Sequence[_Stakes]) -> bool:
    rewrites = [one.rewrite for one in stakes if one.rewrite]
    if not rewrites:
        return False
    lost = sum(sum(one.breaks) + one.shared for one in stakes) + FEW_BREAKS * median(rewrites)
    return SHORT_MARGIN * lost < sum(one.premium for one in stakes)
