"""What the person and the model hear about the size of the context, each thing once."""

from __future__ import annotations

from attrs import evolve, frozen

from te_core import placements
from te_core.accounting import starts
from te_core.accounting.compaction import cold_return
from te_core.accounting.lever import Lever
from te_core.accounting.pricing import Prices
from te_core.config import Settings
from te_core.context import Context
from te_core.mechanisms.context import anchoring
from te_core.mechanisms.context.states import Gauge, State
from te_core.model import NOTHING, Answer, Event, EventKind, Injection, Notice
from te_core.readings import AN_HOUR, Reading
from te_core.store import Scope, StoredValue
from te_core.text import count, dollars

KIND = "gauge"
_CLEARING = "clear_when_cold"
FOR_PERSON = {
    State.NORMAL: "There is room again.",
    State.CAUTION: "Every request pays for all of it, so start a new session for a new task.",
    State.PRESERVE: "Run /compact at the next natural break.",
    State.RESTART: "Run /compact now, or start a new session.",
}
# None of these may make the model give up, or hurry, the task.
FOR_MODEL = {
    State.NORMAL: "Earlier advice on saving context no longer applies.",
    State.CAUTION: "Search before reading, read only the lines you need, and filter long output.",
    State.PRESERVE: "Re-read nothing that you have seen, and keep new output short.",
    State.RESTART: "Finish the task as usual, taking in only what it needs; then suggest /compact.",
}


@frozen
class _Told:
    state: State = State.NORMAL
    over_budget: bool = False
    cold_since: float = 0


_TOLD = StoredValue("context.told", _Told, Scope.SESSION)


def budget_of(ctx: Context) -> int:
    """The budget that the session last started with, or 0."""
    known = starts.of_session(ctx.store, ctx.session.id) if ctx.session else []
    return int(known[-1].values.get("budget", 0)) if known else 0


def limit_of(settings: Settings, budget: int | None) -> int:
    """What the gauge measures against: the budget, unless the person has set a limit."""
    return budget if budget and "context_limit" not in settings.explicit else settings.context_limit


def tell(ctx: Context, event: Event, reading: Reading, budget: Lever) -> Answer:
    if not reading.size:
        return NOTHING
    told = before = ctx.load(_TOLD)
    compacts_at = budget_of(ctx)
    gauge, answer = Gauge(reading.size, limit_of(ctx.settings, compacts_at)), NOTHING
    if ctx.settings.gauge != "off":
        if gauge.has_left(told.state):
            told = evolve(told, state=gauge.state)
            answer += _change(ctx, gauge, compacts_at)
        returning = event.kind in (EventKind.START, EventKind.PROMPT)
        clears = ctx.settings.value(_CLEARING) == "on" and ctx.host.info.has_lever(_CLEARING)
        large = gauge.state is not State.NORMAL and not clears
        if returning and large and reading.at != told.cold_since and _expired(reading, ctx.now):
            told = evolve(told, cold_since=reading.at)
            answer += _notice("cold_cache", _cold(ctx, reading))
    if not compacts_at and _goes_without(ctx, budget) and (limit := budget.wanted(ctx)):
        if reading.size >= limit and not told.over_budget:
            answer += _notice(
                budget.key.name,
                f"the context has reached {count(reading.size)} tokens, and the budget is "
                f"{count(limit)}. This {ctx.host.info.title} session will not compact sooner by "
                "itself, so run /compact now.",
            )
        told = evolve(told, over_budget=reading.size >= limit)
    if told != before:
        ctx.save(_TOLD, told)
    return answer


def _goes_without(ctx: Context, budget: Lever) -> bool:
    """Whether the agent cannot have the budget, or read its settings before that was written."""
    if budget.setting(ctx.settings) is None:
        return False
    return bool(budget.unavailable(ctx.host.info)) or placements.get(ctx, budget.key.name).placed


def _change(ctx: Context, gauge: Gauge, budget: int) -> Answer:
    state = gauge.state
    fact = f"the context is at {gauge}: {state.value}."
    for_person, for_model = FOR_PERSON[state], FOR_MODEL[state]
    pressing = state in (State.PRESERVE, State.RESTART)
    if pressing and budget:  # nobody needs to run /compact
        for_person = f"The agent compacts it near {count(budget)}."
        for_model = FOR_MODEL[State.PRESERVE]
    answer = _notice(KIND, f"{fact} {for_person}")
    if ctx.settings.gauge != "advise":
        return answer
    if pressing and anchoring.is_on(ctx.settings):
        for_model += f" To keep a key point through a compaction: {ctx.command('checkpoint TEXT')}"
    return answer + Answer(injections=(Injection(KIND, f"TokenEconomizer: {fact} {for_model}"),))


def _expired(reading: Reading, now: float) -> bool:
    return reading.has_expired(now, Prices().cache_seconds(reading.model))


def _cold(ctx: Context, reading: Reading) -> str:
    prices = Prices.load(ctx.root)
    ways = cold_return(reading.size, reading.prefix, reading.cache_seconds == AN_HOUR)
    costs = ways.priced(prices, reading.model, reading.tier, reading.region)
    price = {way: dollars(usd) for way, usd in costs.items()}
    basis = "; the price is an estimate, which prices.json corrects" * prices.is_estimate(
        reading.model
    )
    minutes = round((ctx.now - reading.at) / 60)
    idle = f"{minutes} minutes" if minutes < 120 else f"{round(minutes / 60)} hours"
    return (
        f"after {idle}, the cache of this conversation ({count(reading.size)} tokens) has probably "
        f"expired. Each cold return costs about {price['cold']}, against "
        f"{price['compacted']} after /compact (once, {price['compacting']}) or "
        f"{price['afresh']} for a new session (modelled{basis})."
    )


def _notice(kind: str, text: str) -> Answer:
    # Never urgent: some hosts show an urgent notice by way of the model.
    return Answer(notices=(Notice(kind, f"TokenEconomizer: {text}"),))
