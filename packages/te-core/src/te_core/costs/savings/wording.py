"""The statement and the holdout comparison, as JSON and in words."""

from __future__ import annotations

from collections.abc import Callable

from attrs import asdict

from te_core.costs.savings.account import OWN_LIMIT
from te_core.costs.savings.comparison import MIN_SESSIONS, Comparison
from te_core.costs.savings.intervals import Interval
from te_core.costs.savings.names import BUDGET, MASKING
from te_core.costs.savings.statement import Line, Statement
from te_core.costs.wording import percent, plural
from te_core.model import Capability, HostInfo

MEASURED, MODELLED = "measured", "modelled"
NOT_ENOUGH = "not enough sessions yet"


def statement_json(statement: Statement) -> dict[str, object]:
    def line_json(line: Line) -> dict[str, object]:
        return {
            "name": line.name,
            "saved": _figure(line.saved, MODELLED) if line.is_estimated else None,
            "added": _figure(line.added, MODELLED),
            "model_calls": _figure(line.model_calls, MEASURED),
            "net": _figure(line.net, basis_of(line)) | {"share": statement.share(line.net)},
        }

    net = {"share": statement.share(statement.net), "usd": statement.net_dollars}
    return {
        "sessions": statement.sessions,
        "bill": _figure(statement.bill, MEASURED) | {"usd": statement.dollars},
        "net": _figure(statement.net, MODELLED) | net,
        "mechanisms": [line_json(line) for line in statement.lines],
        "notes": method(statement),
    }


def comparison_json(comparison: Comparison) -> dict[str, object]:
    enough = comparison.saving is not None
    return asdict(comparison) | {
        "basis": MEASURED,
        "enough": enough,
        "verdict": verdict(comparison),
    }


def basis_of(line: Line) -> str:
    return MODELLED if line.saved or line.added else MEASURED


def method(statement: Statement) -> list[str]:
    notes = [
        "Modelled figures assume that the agent would have done the same work without te, and "
        "say nothing about task success. Shares are of the bill as it would then have been."
    ]
    if any(not line.is_estimated for line in statement.lines):
        notes.append("Where a benefit cannot be estimated, only the cost is shown.")
    if any(line.name in (BUDGET, MASKING) for line in statement.lines):
        notes.append(f"Left alone, the agent is taken to compact at {OWN_LIMIT:,} tokens.")
    return notes


def verdict(comparison: Comparison) -> str:
    saving, change = comparison.saving, comparison.green_change
    if saving is None or change is None:
        return (
            f"{NOT_ENOUGH}: {plural(comparison.treated.sessions, 'treated session')} and "
            f"{comparison.held_out.sessions:,} held out, and each arm needs {MIN_SESSIONS}"
        )
    cost = ("no clear difference in cost", "treated turns cost less", "treated turns cost more")
    green = ("no clear difference in green turns", "more of them are green", "fewer are green")
    return f"{cost[saving.sign]}; {green[change.sign]}"


def compared(host: HostInfo) -> str:
    """Which treatments a holdout decides session by session on this host."""
    always = "injected text and shortened results"
    if Capability.PRUNE_BY_PLAN in host.capabilities:
        return (
            f"{host.title}: held-out sessions go without {always}, and without masking, pruning "
            "and the budget, except what an agent sets up once, when it loads."
        )
    return (
        f"{host.title}: held-out sessions go without {always}. Pruning, a budget and the research "
        "skill belong to the checkout, so both arms have them."
    )


def ranged(interval: Interval | None, shown: Callable[[float], str] = percent) -> str:
    if interval is None:
        return "-"
    return f"{shown(interval.mid)} ({shown(interval.low)} to {shown(interval.high)})"


def points(change: float) -> str:
    return f"{round(change * 100, 1) + 0.0:+.1f}"


def _figure(effective: float, basis: str) -> dict[str, object]:
    return {"effective": round(effective, 3), "basis": basis}
