"""What other settings would have done to a history: lever by lever, and all together."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import Enum

from attrs import evolve, frozen

from te_core.config import Settings
from te_core.costs.assumptions import Assumptions
from te_core.costs.budget import choose_budget, style_of
from te_core.costs.replay import MIN_FREED, Policy, Trace, replay
from te_core.model import Capability, CompactionStyle, HostInfo

ANCHOR_TOKENS = 400


class Lever(str, Enum):
    PRUNING = "pruning"
    SHORTENING = "shortening"
    BUDGET = "budget"


@frozen(kw_only=True)
class History:
    """The sessions of one agent in one repository."""

    host: HostInfo
    version: str = ""
    """The agent's, in the newest session that shows it."""
    traces: Sequence[Trace]
    prunable: Callable[[Settings], Sequence[int | None]]
    """For each trace, what more pruning would take off a request. None if sizes are unknown."""
    pruned_now: bool = False
    """Its newest session was pruned already."""

    def cutting(self, tokens: int) -> History:
        """As if pruning took just `tokens` off every session's requests."""
        return evolve(self, prunable=lambda _: [tokens] * len(self.traces))


@frozen
class Saving:
    """Shares of the logged cost, at high, middle and low rework. A loss is negative."""

    low: float = 0
    mid: float = 0
    high: float = 0


@frozen(kw_only=True)
class Estimate:
    cost: float
    """In effective tokens, at middle rework."""
    saving: Saving
    saved_dollars: float | None
    compactions: int


@frozen(kw_only=True)
class Simulation:
    sessions: int
    baseline: float
    combined: Estimate
    levers: dict[Lever, Estimate]
    """Each one alone. They overlap, so `combined` saves less than their sum."""
    assumptions: Assumptions
    budgets: tuple[int, ...]
    largest_cut: int
    notes: tuple[str, ...]


Case = tuple[Trace, Policy]


def levers_of(keys: Iterable[str]) -> list[Lever]:
    """The levers that a change of these settings moves."""
    starts = {
        Lever.PRUNING: ("profile", "toolprune"),
        Lever.SHORTENING: ("profile", "compact"),
        Lever.BUDGET: ("profile", "context_budget"),
    }
    changed = list(keys)
    return [lever for lever in Lever if any(key.startswith(starts[lever]) for key in changed)]


def measured(histories: Iterable[History], assumptions: Assumptions) -> Assumptions:
    return assumptions.measuring(t.charges for history in histories for t in history.traces)


def simulate(
    histories: Sequence[History],
    settings: Settings,
    levers: Collection[Lever],
    assumptions: Assumptions,
) -> Simulation:
    """Replay with `levers` as `settings` have them. The others stay as they were in the logs."""
    notes: list[str] = []
    cases = [c for h in histories for c in _cases(h, settings, levers, assumptions, notes)]
    alone = {lever: [(t, _only(lever, policy)) for t, policy in cases] for lever in levers}
    moved = {lever: own for lever, own in alone.items() if any(p != Policy() for _, p in own)}
    estimates = {lever: _estimate(own, assumptions) for lever, own in moved.items()}
    return Simulation(
        sessions=len(cases),
        baseline=sum(trace.cost for trace, _ in cases),
        combined=next(iter(estimates.values()))
        if len(moved) == 1
        else _estimate(cases, assumptions),
        levers=estimates,
        assumptions=assumptions,
        budgets=tuple(sorted({policy.budget for _, policy in cases} - {0})),
        largest_cut=max((policy.prefix_cut for _, policy in cases), default=0),
        notes=tuple(dict.fromkeys(notes)),
    )


def _cases(
    history: History,
    settings: Settings,
    levers: Collection[Lever],
    assumptions: Assumptions,
    notes: list[str],
) -> list[Case]:
    host, policy = history.host, Policy()
    if Lever.SHORTENING in levers and settings.compact == "on":
        if Capability.REPLACE_RESULTS in host.capabilities:
            policy = evolve(policy, shorten=True)
        else:
            notes.append(f"{host.title} does not let results be replaced: no shortening there.")
    style = style_of(host, history.version, assumptions)
    if Lever.BUDGET in levers and (budget := _budget(history, settings, assumptions, style, notes)):
        anchor = 0 if settings.anchor == "off" else ANCHOR_TOKENS
        policy = evolve(policy, budget=budget, anchor=anchor, style=style)
        notes += _budget_notes(history, policy, assumptions)
    if Lever.PRUNING not in levers or settings.toolprune != "auto":
        return [(trace, policy) for trace in history.traces]
    cuts = history.prunable(settings)
    if None in cuts:
        notes.append(
            f"No tool sizes are known for {'some' if any(cuts) else 'these'} {host.title} "
            "sessions, so no pruning is modelled for them. `te simulate --prefix-cut N` assumes "
            "a cut of N tokens."
        )
    if any(cuts) and Capability.PRUNE_BY_LAUNCH in host.capabilities:
        notes.append(f"Part of the pruning on {host.title} takes starting it with `te run`.")
    pairs = zip(history.traces, cuts, strict=True)
    return [(trace, evolve(policy, prefix_cut=cut or 0)) for trace, cut in pairs]


def _budget(
    history: History,
    settings: Settings,
    assumptions: Assumptions,
    style: CompactionStyle,
    notes: list[str],
) -> int:
    host, wanted = history.host, settings.context_budget
    if wanted == "off":
        return 0
    if Capability.BUDGET not in host.capabilities:
        notes.append(f"{host.title} cannot be made to compact sooner: no budget there.")
        return 0
    if isinstance(wanted, str):
        return choose_budget(history.traces, assumptions, host.min_budget, style)
    if wanted < host.min_budget:
        notes.append(f"{host.title} honours no budget under {host.min_budget:,}: that is used.")
    return max(wanted, host.min_budget)


def _budget_notes(history: History, policy: Policy, assumptions: Assumptions) -> Iterator[str]:
    title, style = history.host.title, policy.style
    if not style.cached:
        what = "a shortened transcript" if style.result_chars else "the context"
        yield f"For a summary, this {title} sends {what} past the cache, and that is charged."
    refilled = assumptions.summary + policy.anchor + style.keeps + assumptions.rework + MIN_FREED
    long = (trace.main for trace in history.traces if trace.peak > policy.budget)
    if any(main and main.prefix + refilled > policy.budget for main in long):
        yield (
            f"In some {title} sessions the prefix, summary and rework would leave no room under "
            "the budget, so they are compacted later."
        )


def _only(lever: Lever, policy: Policy) -> Policy:
    if lever is Lever.PRUNING:
        return Policy(prefix_cut=policy.prefix_cut)
    if lever is Lever.SHORTENING:
        return Policy(shorten=policy.shorten)
    return Policy(budget=policy.budget, anchor=policy.anchor, style=policy.style)


def _estimate(cases: Sequence[Case], assumptions: Assumptions) -> Estimate:
    baseline = sum(trace.cost for trace, _ in cases)
    cost = at_low = at_high = 0.0
    compactions, dollars = 0, []
    for trace, policy in cases:
        low = mid = high = replay(trace, policy, assumptions, assumptions.rework)
        if 0 < policy.budget < trace.peak:
            low = replay(trace, policy, assumptions, assumptions.rework_low)
            high = replay(trace, policy, assumptions, assumptions.rework_high)
        cost, at_low, at_high = cost + mid.cost, at_low + low.cost, at_high + high.cost
        compactions += mid.compactions
        if trace.dollars is not None and trace.cost:
            dollars.append(trace.dollars * (1 - mid.cost / trace.cost))
    shares = [1 - each / baseline if baseline else 0 for each in (cost, at_low, at_high)]
    return Estimate(
        cost=cost,
        saving=Saving(min(shares), shares[0], max(shares)),
        saved_dollars=sum(dollars) if dollars else None,
        compactions=compactions,
    )
