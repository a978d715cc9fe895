"""Each arm against the control, task by task."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence

from attrs import frozen

from te_core.accounting import intervals
from te_core.accounting.intervals import Interval
from te_core.experiments.results import Run

MIN_PAIRS = 6
"""With fewer, even arms that differ the same way in every task could do so by chance."""


@frozen(kw_only=True)
class Contrast:
    arm: str
    control: str
    pairs: int
    """The tasks that both have run."""
    saving: Interval | None = None
    """As a share of the control's cost, with overhead and failed tasks included."""
    pass_change: Interval | None = None

    @property
    def verdict(self) -> str:
        if self.saving is None or self.pass_change is None:
            return f"not enough tasks yet: intervals need {MIN_PAIRS} that both arms have run"
        cost = ("no clear difference in cost", "costs less", "costs more")
        passes = ("no clear difference in passes", "passes more tasks", "passes fewer tasks")
        return f"{cost[self.saving.sign]}; {passes[self.pass_change.sign]}"


def contrast(runs: Sequence[Run], arm: str, control: str) -> Contrast:
    theirs = {run.task: run for run in runs if run.arm == control}
    pairs = [(run, theirs[run.task]) for run in runs if run.arm == arm and run.task in theirs]
    if len(pairs) < MIN_PAIRS:
        return Contrast(arm=arm, control=control, pairs=len(pairs))
    changes = [ours.passed - other.passed for ours, other in pairs]
    costs = [(ours.cost.usd or 0, other.cost.usd or 0) for ours, other in pairs]
    if not all(map(all, costs)):  # a free model, or a file that the first release began
        costs = [(ours.cost.whole, other.cost.whole) for ours, other in pairs]
    return Contrast(
        arm=arm,
        control=control,
        pairs=len(pairs),
        saving=_saving(costs),
        pass_change=_pass_change(changes.count(1), changes.count(-1), len(pairs)),
    )


def _saving(costs: Sequence[tuple[float, float]]) -> Interval | None:
    """Had the arms changed places in some of the tasks, the crossing is the saving in those."""

    def among(chosen: int) -> float:
        """`chosen` has a bit for each task."""
        ours, other = zip(*(pair for at, pair in enumerate(costs) if chosen >> at & 1), strict=True)
        return 1 - math.fsum(ours) / math.fsum(other)

    every = 2 ** len(costs) - 1
    swaps: Sequence[int] = range(1, every + 1)
    if every > intervals.ASSIGNMENTS:
        luck = random.Random(0)
        swaps = [luck.getrandbits(len(costs)) for _ in range(intervals.ASSIGNMENTS)]
    return intervals.around(among(every), [among(swap) for swap in swaps if swap], len(swaps))


def _pass_change(gained: int, lost: int, pairs: int) -> Interval:
    """One more of each is added, or arms that agree on a few tasks would seem sure to be equal."""
    up, down = (gained + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    reach = intervals.student(pairs - 1) * math.sqrt((up + down - (up - down) ** 2) / (pairs + 2))
    return Interval(max(up - down - reach, -1), (gained - lost) / pairs, min(up - down + reach, 1))
