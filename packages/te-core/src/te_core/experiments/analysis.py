"""Each arm against the control, task by task."""

from __future__ import annotations

import math
import random
import statistics
from collections.abc import Sequence
from itertools import takewhile

from attrs import frozen

from te_core.accounting import intervals
from te_core.accounting.intervals import Interval
from te_core.experiments.results import Run
from te_core.experiments.tasks import Task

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
        if self.saving is None:
            return f"not enough tasks yet: intervals need {MIN_PAIRS} that both arms have run"
        cost = ("no clear difference in cost", "costs less", "costs more")[self.saving.sign]
        if self.pass_change is None:
            return f"{cost}; too few results to compare passes"
        passes = ("no clear difference in passes", "passes more tasks", "passes fewer tasks")
        return f"{cost}; {passes[self.pass_change.sign]}"


@frozen(kw_only=True)
class Score:
    """An arm's result in a Web-Bench project."""

    project: str
    arm: str
    tasks: int
    pass_at_1: float
    pass_at_2: float
    """The share of its tasks that come before the first to fail that many attempts."""
    complete: bool


def scores(tasks: Sequence[Task], runs: Sequence[Run], arm: str) -> list[Score]:
    """For each project that the arm has begun."""
    own, found = {run.task: run for run in runs if run.arm == arm}, []
    for project in dict.fromkeys(task.project for task in tasks if task.project):
        ids = [task.id for task in tasks if task.project == project]
        if done := [own[name] for name in ids if name in own]:
            at_once = takewhile(lambda run: run.passed and run.attempts == 1, done)
            score = Score(
                project=project,
                arm=arm,
                tasks=len(ids),
                pass_at_1=len(list(at_once)) / len(ids),
                pass_at_2=sum(run.passed for run in done) / len(ids),
                complete=len(done) == len(ids) or not done[-1].passed,
            )
            found.append(score)
    return found


def paired(runs: Sequence[Run], arm: str, control: str) -> list[tuple[Run, Run]]:
    theirs = {run.task: run for run in runs if run.arm == control}
    return [(run, theirs[run.task]) for run in runs if run.arm == arm and run.task in theirs]


def contrast(runs: Sequence[Run], arm: str, control: str, tasks: Sequence[Task] = ()) -> Contrast:
    pairs = paired(runs, arm, control)
    if len(pairs) < MIN_PAIRS:
        return Contrast(arm=arm, control=control, pairs=len(pairs))
    costs = [(ours.cost.usd or 0, other.cost.usd or 0) for ours, other in pairs]
    if not all(map(all, costs)):  # a free model, or a file that the first release began
        costs = [(ours.cost.whole, other.cost.whole) for ours, other in pairs]
    changes: list[float] = [a.passed - b.passed for a, b in pairs if a.graded and b.graded]
    if any(task.project for task in tasks):  # one failure decides all later tasks of a project
        ours, theirs = (
            {
                score.project: score.pass_at_2
                for score in scores(tasks, runs, name)
                if score.complete
            }
            for name in (arm, control)
        )
        changes = [share - theirs[project] for project, share in ours.items() if project in theirs]
    return Contrast(
        arm=arm,
        control=control,
        pairs=len(pairs),
        saving=_saving(costs),
        pass_change=_pass_change(changes) if len(changes) >= MIN_PAIRS else None,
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


def _pass_change(changes: Sequence[float]) -> Interval:
    """A gain and a loss are added, or arms that agree on a few tasks would seem surely equal."""
    padded = [*changes, 1, -1]
    middle, spread = statistics.fmean(padded), statistics.pstdev(padded)
    reach = intervals.student(len(changes) - 1) * spread / math.sqrt(len(padded))
    return Interval(max(middle - reach, -1), statistics.fmean(changes), min(middle + reach, 1))
