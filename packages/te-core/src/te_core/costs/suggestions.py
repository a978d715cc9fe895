"""The changes that would have saved most, each with its command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from attrs import frozen

from te_core.accounting.pricing import Prices
from te_core.config import Settings, with_values
from te_core.costs import causes
from te_core.costs.advice import cold_return
from te_core.costs.assumptions import Assumptions
from te_core.costs.records import MAIN
from te_core.costs.replay import Trace
from te_core.costs.simulation import History, Lever, Saving, Simulation, measured, simulate
from te_core.text import count

SHOWN = 3
WORTH_SAYING = 0.0005


@frozen(kw_only=True)
class Suggestion:
    name: str
    title: str
    command: str
    saving: Saving


@frozen
class Advice:
    suggestions: tuple[Suggestion, ...]
    lean: Simulation
    """Every lever together."""


def under_lean(histories: Sequence[History], settings: Settings) -> Simulation:
    lean = with_values(settings, {"profile": "lean"})
    return simulate(histories, lean, list(Lever), measured(histories, Assumptions()))


def advise(histories: Sequence[History], settings: Settings, prices: Prices) -> Advice:
    """A change that `settings` have already made is not suggested."""
    lean = under_lean(histories, settings)
    # `lean` leaves alone what the user has switched off, but that is still worth knowing.
    all_on = with_values(
        settings,
        {"profile": "lean", "toolprune": "auto", "compact": "on", "context_budget": "auto"},
    )
    switched_off = settings.toolprune != "auto" or {"compact", "context_budget"} & {
        *settings.explicit
    }
    each = simulate(histories, all_on, list(Lever), lean.assumptions) if switched_off else lean
    found = [*_of_levers(each, settings), *_of_pruning(histories, settings, each)]
    traces = [trace for history in histories for trace in history.traces]
    found.append(
        Suggestion(
            name="cold_cache",
            title="Compact a long conversation in the agent before a break",
            command="/compact",
            saving=_before_breaks(traces, lean, prices),
        )
    )
    worthwhile = [suggestion for suggestion in found if suggestion.saving.mid >= WORTH_SAYING]
    return Advice(tuple(sorted(worthwhile, key=lambda s: -s.saving.mid)[:SHOWN]), lean)


def _of_levers(each: Simulation, settings: Settings) -> Iterator[Suggestion]:
    if Lever.BUDGET in each.levers and settings.context_budget == "off":
        sizes = " to ".join(dict.fromkeys(map(count, (each.budgets[0], each.budgets[-1]))))
        yield Suggestion(
            name=Lever.BUDGET.value,
            title=f"Compact sooner, near {sizes} tokens",
            command="te config set context_budget=auto",
            saving=each.levers[Lever.BUDGET].saving,
        )
    if Lever.SHORTENING in each.levers and settings.compact == "off":
        yield Suggestion(
            name=Lever.SHORTENING.value,
            title="Shorten long tool results",
            command="te config set compact=on",
            saving=each.levers[Lever.SHORTENING].saving,
        )


def _of_pruning(
    histories: Sequence[History], settings: Settings, each: Simulation
) -> Iterator[Suggestion]:
    """Under the profile in force, since the command does not change that."""
    if Lever.PRUNING in each.levers and any(not history.pruned_now for history in histories):
        pending = [history.cutting(0) if history.pruned_now else history for history in histories]
        auto = with_values(settings, {"toolprune": "auto"})
        pruned = simulate(pending, auto, [Lever.PRUNING], each.assumptions)
        yield Suggestion(
            name=Lever.PRUNING.value,
            title=f"Leave out unused tools, up to {count(pruned.largest_cut)} tokens a request",
            command="te setup" if settings.toolprune == "auto" else "te config set toolprune=auto",
            saving=pruned.combined.saving,
        )


def _before_breaks(traces: Sequence[Trace], lean: Simulation, prices: Prices) -> Saving:
    """Only the cold returns themselves are counted, not the smaller requests after them."""
    assumed = lean.assumptions
    reworks = [
        assumed.with_rework(n) for n in (assumed.rework_high, assumed.rework, assumed.rework_low)
    ]
    saved = [0.0] * len(reworks)
    for trace in traces:
        steps = [charge for charge in trace.charges if charge.thread == MAIN and charge.is_step]
        for before, after in pairwise(steps):
            size = before.usage.context
            if size < causes.LONG_TOKENS or after.at - before.at < causes.IDLE_SECONDS:
                continue
            if after.compacted or not causes.lost_tokens(after.usage, size):
                continue
            weights, one_hour = prices.weights(after.model), after.usage.cache_write_1h > 0
            for at, rework in enumerate(reworks):
                cost = cold_return(size, steps[0].usage.context, weights, one_hour, rework)
                saved[at] += cost.cold - cost.compacting - cost.compacted
    return Saving(*(each / (lean.baseline or 1) for each in saved))
