"""Choosing a context budget by replaying history."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from te_core.costs.assumptions import Assumptions
from te_core.costs.replay import USUAL_STYLE, Policy, Trace, replay
from te_core.model import CompactionStyle, HostInfo

DEFAULT_BUDGET = 120_000
HEADROOM = 50_000
STEP = 10_000
NEAR_BEST = 0.9


def choose_budget(
    traces: Sequence[Trace],
    assumptions: Assumptions,
    minimum: int = 0,
    style: CompactionStyle = USUAL_STYLE,
) -> int:
    """The largest budget whose saving at high rework is within a tenth of the best.

    It leaves `HEADROOM` above the usual prefix. Where no budget would have saved anything, it is
    one that no session has reached yet.
    """
    prefixes = sorted(trace.main.prefix for trace in traces if trace.main)
    if not prefixes:
        return max(DEFAULT_BUDGET, minimum)
    floor = _rounded_up(max(prefixes[len(prefixes) // 2] + HEADROOM, minimum))
    peak = max(trace.peak for trace in traces)
    savings, budget = {}, floor
    while budget < peak:
        policy = Policy(budget=budget, style=style)
        savings[budget] = sum(
            trace.cost - replay(trace, policy, assumptions, assumptions.rework_high).cost
            for trace in traces
            if trace.peak > budget
        )
        budget += STEP * max(budget // 100_000, 1) ** 2
    best = max(savings.values(), default=0)
    if best <= 0:
        return max(DEFAULT_BUDGET, floor, _rounded_up(peak))
    return max(budget for budget, saving in savings.items() if saving >= NEAR_BEST * best)


def style_of(host: HostInfo, version: str, assumptions: Assumptions) -> CompactionStyle:
    """Rework that was measured from logs already holds what stays beside a summary."""
    style = host.compaction_style(version)
    return evolve(style, keeps=0) if assumptions.measured_from else style


def _rounded_up(tokens: int) -> int:
    return -(-tokens // STEP) * STEP
