"""Predict what levers would have saved on a history: each alone, and all together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from attrs import astuple, evolve, frozen

from te_core.accounting.assumptions import Assumptions
from te_core.accounting.harm import Harm
from te_core.accounting.history import History, pooled
from te_core.accounting.lever import Lever
from te_core.accounting.pricing import Cost, Prices
from te_core.accounting.records import Charges
from te_core.accounting.replay import BEST, WORST, Replay, Trace, assumed_from
from te_core.config import Settings
from te_core.text import said_once


@frozen
class Saving:
    """The lowest, the middle and the highest figure of a range. A loss is negative."""

    low: float = 0
    mid: float = 0
    high: float = 0

    def share_of(self, whole: float) -> Saving:
        return Saving(*(each / whole if whole else 0 for each in (self.low, self.mid, self.high)))


@frozen(kw_only=True)
class Estimate:
    cost: Cost
    """With the middle assumptions."""
    usd: Saving
    saving: Saving
    """As shares of the logged dollars."""
    compactions: int
    """Those that the replay added."""
    values: tuple[Any, ...] = ()
    """Those that a lever had in the sessions, sorted."""
    harm: Harm | None = None
    """For one lever that removes text, if it was asked for and the sessions were followed."""


@frozen(kw_only=True)
class Simulation:
    sessions: int
    baseline: Cost
    combined: Estimate
    levers: dict[Lever, Estimate]
    """Each one alone. They overlap, so `combined` saves less than their sum."""
    assumptions: Assumptions
    notes: tuple[str, ...]


@frozen(kw_only=True)
class OnModel:
    """A simulation whose baseline is the logged tokens at another model's prices."""

    name: str
    estimated_from: str
    logged: Cost
    simulation: Simulation

    def against_log(self, estimate: Estimate) -> Estimate:
        """With the change of model counted in."""
        change = self.logged.usd - self.simulation.baseline.usd
        usd = Saving(*(change + each for each in astuple(estimate.usd)))
        return evolve(estimate, usd=usd, saving=usd.share_of(self.logged.usd))

    @property
    def alone(self) -> Estimate:
        cost = self.simulation.baseline
        return self.against_log(Estimate(cost=cost, usd=Saving(), saving=Saving(), compactions=0))


@frozen
class _Case:
    trace: Trace
    replay: Replay
    values: dict[Lever, Any]


def measured(histories: Sequence[History], usual: Assumptions) -> Assumptions:
    return assumed_from([trace for history in histories for trace in history.traces], usual)


def simulate(
    histories: Sequence[History],
    settings: Settings,
    levers: Sequence[Lever],
    assumptions: Assumptions,
    prices: Prices,
    *,
    harm: bool = False,
    singly: bool = True,
) -> Simulation:
    """Replay with `levers` as `settings` have them. The others stay as they were in the logs.

    Without `singly`, only what they save together is worked out.
    """
    cases: list[_Case] = []
    notes: list[tuple[str, str]] = []
    lacking: list[tuple[str, str]] = []
    tried: dict[tuple[str, Lever], list[tuple[History, Sequence[Any]]]] = defaultdict(list)
    for history in histories:
        replay = history.replay(prices, settings, assumptions)
        own = [_Case(trace, replay, {}) for trace in history.traces]
        for lever in (lever for lever in levers if lever.setting(settings) is not None):
            if why := lever.unavailable(history.host.info):
                lacking.append((history.host.info.title, why))
                continue
            values = lever.values(history, replay)
            tried[history.host.name, lever].append((history, values))
            for case, value in zip(own, values, strict=True):
                if value:
                    case.values[lever] = value
        cases += own
    for (_, lever), parts in tried.items():  # once for an agent, whatever its repositories
        whole = pooled([history for history, _ in parts])
        values = [value for _, own_values in parts for value in own_values]
        said = [*lever.notes(whole, values, whole.replay(prices, settings, assumptions))]
        said += lever.needs_upgrade(whole.host.info, whole.version) if any(values) else []
        notes += ((whole.host.info.title, note) for note in said)
    baseline = sum((case.trace.cost for case in cases), Cost())
    moved = [lever for lever in levers if any(lever in case.values for case in cases)]
    alone = {lever: _estimate(cases, [lever], baseline) for lever in moved if singly}
    for lever in moved if harm else ():
        if found := _harm(cases, lever):
            alone[lever] = evolve(alone[lever], harm=found)
            notes.append(("", f"With {lever.key.name}, {found}"))
    return Simulation(
        sessions=len(cases),
        baseline=baseline,
        combined=alone[moved[0]] if len(alone) == 1 else _estimate(cases, moved, baseline),
        levers=alone,
        assumptions=assumptions,
        notes=tuple(said_once([*notes, *lacking])),
    )


def _estimate(cases: Sequence[_Case], levers: Sequence[Lever], baseline: Cost) -> Estimate:
    totals, compactions = [Cost()] * 3, 0
    for case in cases:
        replays = _replays(case, levers)
        costs = {id(own): own for own in replays}
        priced = {key: case.trace.cost_of(own) for key, own in costs.items()}
        totals = [total + priced[id(own)] for total, own in zip(totals, replays, strict=True)]
        compactions += sum(charge.added for charge in replays[1])
    saved = [baseline.usd - total.usd for total in totals]
    usd = Saving(min(saved), saved[1], max(saved))
    values = {case.values.get(levers[0]) for case in cases} if len(levers) == 1 else set()
    return Estimate(
        cost=totals[1],
        usd=usd,
        saving=usd.share_of(baseline.usd),
        compactions=compactions,
        values=tuple(sorted(value for value in values if value)),
    )


def _harm(cases: Sequence[_Case], lever: Lever) -> Harm | None:
    """Over the sessions in which the lever was on."""
    on = (case for case in cases if lever in case.values)
    each = (lever.harm(case.trace.charges, case.values[lever], case.replay) for case in on)
    whole = sum(filter(None, each), Harm())
    return whole if whole.steps else None


def _replays(case: _Case, levers: Sequence[Lever]) -> list[Charges]:
    """The session at best, in the middle and at worst. They are one list while they are equal."""
    best = middle = worst = case.trace.charges
    for lever in (lever for lever in levers if lever in case.values):
        value = case.values[lever]
        apart, middle = (
            lever.uncertain or best is not worst,
            lever.apply(middle, value, case.replay),
        )
        if apart:
            best = lever.apply(best, value, evolve(case.replay, outlook=BEST))
            worst = lever.apply(worst, value, evolve(case.replay, outlook=WORST))
        else:
            best = worst = middle
    return [best, middle, worst]
