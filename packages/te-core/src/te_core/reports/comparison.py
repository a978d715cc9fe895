"""Treated sessions against those that were held out, by holding out others in their place."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import frozen

from te_core.accounting import intervals
from te_core.accounting.intervals import Interval

MIN_SESSIONS = 15
"""In each arm."""


@frozen(kw_only=True)
class Outcome:
    """One randomised session. It has a cost, and a turn or more."""

    held_out: bool
    chance: float
    """That of being held out."""
    cost: float
    """In dollars."""
    effective: float = 0
    turns: int
    green: int


@frozen(kw_only=True)
class Arm:
    sessions: int
    turns: int
    cost_per_turn: float | None = None
    """In effective tokens."""
    cost_per_turn_usd: float | None = None
    green_share: float | None = None


@frozen(kw_only=True)
class Comparison:
    """It has no intervals while there are too few sessions."""

    treated: Arm
    held_out: Arm
    saving: Interval | None = None
    """In cost per turn, as a share of the held-out sessions'."""
    green_change: Interval | None = None


class _Sums(NamedTuple):
    """Of one arm under some assignment. `treated` is what a session really was."""

    turns: float = 0
    green: float = 0
    treated_turns: float = 0
    treated_cost: float = 0
    held_cost: float = 0
    effective: float = 0

    @classmethod
    def of(cls, session: Outcome) -> _Sums:
        if session.held_out:
            return cls(session.turns, session.green, 0, 0, session.cost, session.effective)
        return cls(session.turns, session.green, session.turns, session.cost, 0, session.effective)

    def plus(self, other: _Sums, weight: float) -> _Sums:
        return _Sums(*(own + added * weight for own, added in zip(self, other, strict=True)))

    @property
    def cost_per_turn(self) -> float:
        return (self.treated_cost + self.held_cost) / self.turns

    @property
    def green_share(self) -> float:
        return self.green / self.turns


@frozen
class _Draw:
    """The sessions that had one chance of being held out. Only those can change places."""

    chance: float
    sessions: Sequence[_Sums]
    held: Sequence[_Sums]
    whole: _Sums

    @classmethod
    def of(cls, chance: float, outcomes: Sequence[Outcome]) -> _Draw:
        own = [outcome for outcome in outcomes if outcome.chance == chance]
        sessions = [*map(_Sums.of, own)]
        return cls(chance, sessions, [_Sums.of(o) for o in own if o.held_out], _total(sessions))


def compare(outcomes: Sequence[Outcome]) -> Comparison:
    groups = [[o for o in outcomes if o.held_out == held] for held in (False, True)]
    counts = [(len(group), sum(o.turns for o in group)) for group in groups]
    too_few = [Arm(sessions=sessions, turns=turns) for sessions, turns in counts]
    fewest = min(map(len, groups))
    if fewest < MIN_SESSIONS:
        return Comparison(treated=too_few[0], held_out=too_few[1])
    draws = [_Draw.of(chance, outcomes) for chance in sorted({o.chance for o in outcomes})]
    real = _arms(draws, [draw.held for draw in draws])
    ratio = real[0].cost_per_turn / real[1].cost_per_turn
    change = real[0].green_share - real[1].green_share
    others = list(_other_assignments(draws))
    savings = [1 - _ratio_crossing(ratio, *arms) for arms in others]
    changes = [_change_crossing(change, *arms) for arms in others]
    saving = intervals.around(1 - ratio, savings, intervals.ASSIGNMENTS)
    green = intervals.around(change, changes, intervals.ASSIGNMENTS)
    if saving is None or green is None:
        return Comparison(treated=too_few[0], held_out=too_few[1])
    treated, held_out = (
        Arm(
            sessions=n,
            turns=turns,
            cost_per_turn=arm.effective / arm.turns,
            cost_per_turn_usd=arm.cost_per_turn,
            green_share=arm.green_share,
        )
        for (n, turns), arm in zip(counts, real, strict=True)
    )
    # The rule of three: what none of n sessions showed may still be true of 3 in n.
    low, high = min(green.low, change - 3 / fewest), max(green.high, change + 3 / fewest)
    green = Interval(max(low, -1), green.mid, min(high, 1))
    return Comparison(treated=treated, held_out=held_out, saving=saving, green_change=green)


def _total(sessions: Sequence[_Sums]) -> _Sums:
    return _Sums(*map(sum, zip(*sessions, strict=True)))


def _arms(draws: Sequence[_Draw], held: Sequence[Sequence[_Sums]]) -> tuple[_Sums, _Sums]:
    """Weighted, so that a share that differs between weeks or repositories biases nothing."""
    treated = held_out = _Sums()
    for draw, part in zip(draws, map(_total, held), strict=True):
        treated = treated.plus(draw.whole.plus(part, -1), 1 / (1 - draw.chance))
        held_out = held_out.plus(part, 1 / draw.chance)
    return treated, held_out


def _other_assignments(draws: Sequence[_Draw]) -> Iterator[tuple[_Sums, _Sums]]:
    luck = random.Random(0)
    for _ in range(intervals.ASSIGNMENTS):
        arms = _arms(draws, [luck.sample(draw.sessions, len(draw.held)) for draw in draws])
        if arms[1].treated_turns:  # or else it is the real one
            yield arms


def _ratio_crossing(ratio: float, treated: _Sums, held: _Sums) -> float:
    """The r at which, with treated costs divided by r, these arms differ as the real ones do.

    That is `(treated_cost / r + held_cost) / turns` of the one over the other's `= ratio / r`.
    """
    scale = ratio * treated.turns / held.turns
    a, b = treated.held_cost, treated.treated_cost - scale * held.held_cost
    c = scale * held.treated_cost
    root = math.sqrt(b * b + 4 * a * c)
    return 2 * c / (b + root) if b > 0 else (root - b) / (2 * a)


def _change_crossing(change: float, treated: _Sums, held: _Sums) -> float:
    """Likewise for an amount that is taken off the green share of each treated session."""
    moved = 1 - treated.treated_turns / treated.turns + held.treated_turns / held.turns
    return (change - treated.green_share + held.green_share) / moved
