"""Figures as people read them, the same in the terminal and on the page."""

from __future__ import annotations

from te_core.costs.assumptions import Assumptions
from te_core.costs.records import Totals
from te_core.costs.simulation import Saving

NOT_MEASURED = (
    "Compacting sooner and shorter results can cost the agent detail. "
    "Their effect on task success has not been measured."
)


def percent(share: float) -> str:
    return f"{round(share * 100, 1) + 0.0:.1f}%"  # adding 0.0 turns -0.0 into 0.0


def dollars(amount: float | None) -> str:
    return "-" if amount is None else f"{'-' if amount <= -0.005 else ''}${abs(amount):,.2f}"


def dollars_of(totals: Totals) -> str:
    """A `+` says that some of it has no known price."""
    return dollars(totals.dollars) + ("+" if totals.unpriced and totals.dollars is not None else "")


def spread(saving: Saving) -> str:
    """Empty where the range is a single figure."""
    low, high = percent(saving.low), percent(saving.high)
    return "" if low == high else f"{low} to {high}"


def with_spread(saving: Saving) -> str:
    return percent(saving.mid) + (f" ({spread(saving)})" if spread(saving) else "")


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def assumed(assumptions: Assumptions) -> str:
    a = assumptions
    rework = f"{a.rework:,} tokens read again"
    if a.rework_low != a.rework_high:
        rework += f" ({a.rework_low:,} to {a.rework_high:,} for the range)"
    source = (
        f"The rework is measured from {a.measured_from} compactions in these logs."
        if a.measured_from
        else "The rework is an assumption."
    )
    return (
        f"A compaction is taken to cost one reading of the context, a {a.summary:,}-token "
        f"summary, {plural(a.extra_requests, 'more request')} and {rework}. {source}"
    )
