"""Treated sessions against those that were held out."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve, frozen

from te_core.costs.savings import intervals
from te_core.costs.savings.intervals import Interval, Row
from te_core.costs.savings.statement import Scope
from te_core.store import Store

MIN_SESSIONS = 15
"""In each arm."""
_STUCK = "stuck"


@frozen(kw_only=True)
class Outcome:
    """One randomised session."""

    held_out: bool
    chance: float
    """That of being held out."""
    cost: float
    turns: int
    green: int

    @property
    def row(self) -> Row:
        """Weighted, so that a share that differs between weeks or repositories biases nothing."""
        weight = 1 / (self.chance if self.held_out else 1 - self.chance)
        return self.cost * weight, self.turns * weight, self.green * weight


@frozen(kw_only=True)
class Arm:
    sessions: int
    turns: int
    cost_per_turn: Interval | None = None
    green_share: Interval | None = None


@frozen(kw_only=True)
class Comparison:
    """It has no intervals while there are too few sessions."""

    treated: Arm
    held_out: Arm
    saving: Interval | None = None
    """In cost per turn, as a share of the held-out sessions'."""
    green_change: Interval | None = None


def compare(outcomes: Sequence[Outcome]) -> Comparison:
    groups = [[o for o in outcomes if o.held_out == held] for held in (False, True)]
    arms = [Arm(sessions=len(group), turns=sum(o.turns for o in group)) for group in groups]
    units = min(map(len, groups))
    if units < MIN_SESSIONS:
        return Comparison(treated=arms[0], held_out=arms[1])
    costs, greens = [], []  # by arm: the estimate, and then its resamples
    for seed, group in enumerate(groups):
        rows = [outcome.row for outcome in group]
        drawn = [intervals.sums(rows), *intervals.resampled_sums(rows, seed)]
        costs.append(cost := [spent / turns for spent, turns, _ in drawn])
        greens.append(green := [good / turns for _, turns, good in drawn])
        arms[seed] = evolve(
            arms[seed],
            cost_per_turn=_within(intervals.around(cost[0], cost[1:], len(rows)), 0, float("inf")),
            green_share=_within(intervals.around(green[0], green[1:], len(rows)), 0, 1),
        )
    ratio, *ratios = (ours / theirs for ours, theirs in zip(*costs, strict=True))
    change, *changes = (ours - theirs for ours, theirs in zip(*greens, strict=True))
    return Comparison(
        treated=arms[0],
        held_out=arms[1],
        saving=intervals.saving(ratio, ratios, units),
        green_change=_within(intervals.around(change, changes, units), -1, 1),
    )


def outcomes(store: Store, scope: Scope) -> list[Outcome]:
    """A still-stuck notice counts whether it was shown or withheld."""
    condition, *values = scope.where("last_active")
    rows = store.rows(
        "SELECT holdout, chance, started, total(effective) AS cost, sum(number > 0) AS turns, "
        "sum(number > 0 AND green AND NOT EXISTS (SELECT 1 FROM messages m "
        "  WHERE m.session = t.session AND kind = ?4 AND m.at >= t.at AND m.at < t.until)) "
        "AS good, t.session "
        "FROM (SELECT *, lead(at, 1, 1e18) OVER (PARTITION BY session ORDER BY number) "
        "  AS until FROM turn_costs WHERE session IN (SELECT session FROM draws)) t "
        f"JOIN draws USING (session) JOIN sessions ON id = t.session WHERE {condition} "
        "GROUP BY t.session HAVING turns > 0 AND cost > 0 ORDER BY t.session",
        *values,
        _STUCK,
    )
    if not rows:
        return []
    # Our model calls serve treated sessions only, so those share the ones that name no session.
    condition, *values = evolve(scope, since=min(row["started"] for row in rows)).where("at")
    sql = f"SELECT session, total(effective) FROM overhead WHERE {condition} GROUP BY session"
    calls = dict(store.execute(sql, *values))
    common = calls.get(None, 0) / (sum(not row["holdout"] for row in rows) or 1)
    return [
        Outcome(
            held_out=bool(row["holdout"]),
            chance=row["chance"],
            cost=row["cost"] + (0 if row["holdout"] else calls.get(row["session"], 0) + common),
            turns=row["turns"],
            green=row["good"],
        )
        for row in rows
    ]


def hosts(store: Store, scope: Scope) -> set[str]:
    """Those with a randomised session."""
    condition, *values = scope.where("last_active")
    sql = f"SELECT DISTINCT host FROM draws JOIN sessions ON id = session WHERE {condition}"
    return {row[0] for row in store.rows(sql, *values)}


def _within(interval: Interval, low: float, high: float) -> Interval:
    return Interval(max(interval.low, low), interval.mid, min(interval.high, high))
