"""What an experiment should cost, and how large a difference it could show."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from attrs import frozen

from te_core.accounting import intervals, tables
from te_core.accounting.pricing import Prices
from te_core.experiments.analysis import MIN_PAIRS
from te_core.experiments.results import Run
from te_core.store import Store
from te_core.text import plural

POWER = 0.8
"""How often a difference of the stated size would get a verdict."""
ASSUMED_USD = 1.0
COST_NOISE = 0.5
"""Assumed: the standard deviation of the log of the ratio of two runs of one task."""
PASS_NOISE = 0.2
"""Assumed: the share of tasks that one of two equal arms passes and the other fails."""
_TASK_CALLS = 5
_RECENT_PROMPTS = 100


@frozen
class RunCost:
    usd: float
    source: str


def run_cost(done: Sequence[Run], store: Store, prices: Prices, host: str) -> RunCost:
    """Like the runs so far, or else like the prompts with which the person began real work."""
    if known := [run.cost.usd for run in done if run.cost.usd is not None]:
        return RunCost(statistics.fmean(known), f"as in {plural(len(known), 'run')} so far")
    sql = (
        "SELECT session, effective FROM turn_costs JOIN sessions ON id = session "
        "WHERE host = ? AND number = 1 AND calls >= ? AND effective > 0 ORDER BY at DESC LIMIT ?"
    )
    costs = []
    for session, effective in list(store.rows(sql, host, _TASK_CALLS, _RECENT_PROMPTS)):
        whole = tables.totals(store, prices, "id = ?", session)
        costs += [whole.dollars * effective / whole.effective] if whole.effective else []
    if costs:
        return RunCost(
            statistics.fmean(costs), f"like {plural(len(costs), 'task')} in your history"
        )
    return RunCost(ASSUMED_USD, "a guess, since te has no history to go by")


def least_saving(tasks: int) -> float | None:
    """None with too few tasks for any verdict."""
    if tasks < MIN_PAIRS:
        return None
    return 1 - math.exp(-_errors_apart(tasks) * COST_NOISE / math.sqrt(tasks))


def least_drop(tasks: int) -> float | None:
    """In the pass rate. None if there is no drop that these tasks would show often enough."""
    for drop in (points / 100 for points in range(1, 101) if tasks >= MIN_PAIRS):
        differing = drop + PASS_NOISE * (1 - drop)
        error = math.sqrt((differing - drop**2) / tasks)
        # The comparison's own interval, which has a gain and a loss added.
        middle = drop * tasks / (tasks + 2)
        spread = math.sqrt((differing * tasks + 2) / (tasks + 2) - middle**2)
        needed = intervals.student(tasks - 1) * spread * math.sqrt(tasks + 2) / tasks
        if drop - statistics.NormalDist().inv_cdf(POWER) * error >= needed:
            return drop
    return None


def _errors_apart(tasks: int) -> float:
    return intervals.student(tasks - 1) + statistics.NormalDist().inv_cdf(POWER)
