"""Put the statement of savings and the holdout comparison into JSON and words."""

from __future__ import annotations

from attrs import asdict

from te_core.accounting.accounts import Line, Statement
from te_core.accounting.pricing import Cost
from te_core.accounting.records import MEASURED, MODELLED
from te_core.levers import LEVERS
from te_core.model import Capability, HostInfo
from te_core.reports.comparison import MIN_SESSIONS, Comparison
from te_core.text import plural

NOT_ENOUGH = "not enough sessions yet"


def has_known_benefit(line: Line) -> bool:
    """The other lines show only their cost."""
    return line.name in (lever.name for lever in LEVERS)


def statement_json(statement: Statement) -> dict[str, object]:
    def line_json(line: Line) -> dict[str, object]:
        return {
            "name": line.name,
            "saved": _figure(line.saved, MODELLED) if has_known_benefit(line) else None,
            "added": _figure(line.added, MODELLED),
            "model_calls": _figure(line.model_calls, MEASURED),
            "net": _figure(line.net, basis_of(line)) | {"share": statement.share(line.net)},
        }

    return {
        "sessions": statement.sessions,
        "bill": _figure(statement.bill, MEASURED),
        "net": _figure(statement.net, MODELLED) | {"share": statement.share(statement.net)},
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
    return MODELLED if any(line.saved) or any(line.added) else MEASURED


def method(statement: Statement) -> list[str]:
    notes = [
        "Modelled figures assume that the agent would have done the same work without te, and "
        "say nothing about task success. Shares are of the bill as it would then have been."
    ]
    if not all(map(has_known_benefit, statement.lines)):
        notes.append("Where a benefit cannot be estimated, only the cost is shown.")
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


def _figure(cost: Cost, basis: str) -> dict[str, object]:
    return {"effective": round(cost.effective, 3), "usd": round(cost.usd, 9), "basis": basis}
