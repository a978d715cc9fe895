"""Reports and simulations for programs: JSON and CSV."""

from __future__ import annotations

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import asdict, evolve

from te_core.accounting.records import Totals
from te_core.reports.report import CUTS, GROUPS, Report, SessionCost
from te_core.text import one_line

if TYPE_CHECKING:
    from te_core.accounting.simulation import Estimate, OnModel, Simulation
    from te_core.reports.advice import Advice
    from te_core.reports.periods import Period

Document = dict[str, object]
_FIGURES = (*Totals().as_json(), "cost_usd", "estimated_usd")


def report_json(
    report: Report,
    advice: Advice,
    lean: Simulation,
    warnings: Sequence[str],
    periods: Sequence[Period],
) -> Document:
    sessions = [
        {"name": s.session_id, "agent": s.agent, "repository": s.repository, "day": s.day}
        | _figures(totals)
        for s, totals in report.sessions
    ]
    return {
        "sessions": report.session_count,
        "totals": report.totals.as_json(),
        "cost_usd": _usd(report.totals.dollars) if report.lines else None,
        "estimated_usd": _usd(report.totals.estimated),
        "unpriced_models": report.unpriced_models,
        "causes": report.cause_shares(),
        "causes_usd": {cause: _usd(report.causes[cause]) for cause in report.cause_shares()},
        "periods": [_period(period) for period in periods],
        "prefix_items": report.shares(report.prefix_items),
        "results_by_tool": report.shares(report.results_by_tool),
        "overlapping": report.overlap_shares(),
        **{
            f"by_{group}": [{"name": name, **_figures(totals)} for name, totals in report.by(group)]
            for group in CUTS[:-1]
        },
        "by_session": sessions,
        "suggestions": [asdict(s) | {"basis": "modelled"} for s in advice.suggestions],
        "lean": simulation_json(lean),
        "warnings": list(warnings),
    }


def simulation_json(simulation: Simulation) -> Document:
    values = {lever.name: own.values for lever, own in simulation.levers.items()}
    return {
        "basis": "modelled",
        "sessions": simulation.sessions,
        "baseline": round(simulation.baseline.effective, 3),
        "baseline_usd": _usd(simulation.baseline.usd),
        **_estimate(simulation.combined),
        "levers": {
            lever.name: _estimate(own)
            | {"values": own.values, "harm": own.harm and own.harm.as_json()}
            for lever, own in simulation.levers.items()
        },
        "assumptions": asdict(simulation.assumptions)
        | {"budgets": values.get("budget", ()), "prefix_cut": max(values.get("pruning", [0]))},
        "notes": list(simulation.notes),
    }


def on_model_json(found: OnModel) -> Document:
    """Against the log. Under `model`, the other settings alone, at that model's prices."""
    simulation = found.simulation
    whole = evolve(
        simulation,
        baseline=found.logged,
        combined=found.against_log(simulation.combined),
        levers={lever: found.against_log(own) for lever, own in simulation.levers.items()},
    )
    model = {"name": found.name, "estimated_from": found.estimated_from or None}
    return simulation_json(whole) | {"model": model | simulation_json(simulation)}


def report_csv(report: Report, group: str | None) -> str:
    """A row for each `group`, or else for each session, day and model."""
    if group:
        headings: Sequence[str] = [group]
        rows = [([name], totals) for name, totals in report.by(group)]
    else:
        headings = GROUPS
        sums: dict[tuple[str, SessionCost, str], Totals] = defaultdict(Totals)
        for line in sorted(report.lines, key=lambda line: line.day):
            sums[line.day, line.session, line.model].add(line.totals)
        rows = [
            ([day, s.repository, s.agent, model, s.session_id], totals)
            for (day, s, model), totals in sums.items()
        ]
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*headings, *_FIGURES])
    writer.writerows([*map(_cell, names), *_figures(totals).values()] for names, totals in rows)
    return out.getvalue()


def _period(period: Period) -> Document:
    return {
        "name": period.name,
        "first_day": period.first.isoformat(),
        "last_day": period.last.isoformat(),
        "cost_usd": _usd(period.usd),
        "previous_usd": _usd(period.previous_usd),
        "previous_so_far_usd": _usd(period.previous_so_far_usd),
    }


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    line = one_line(text, 500)
    return f"'{line}" if line.startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) else line


def _figures(totals: Totals) -> Document:
    usd = {"cost_usd": _usd(totals.dollars), "estimated_usd": _usd(totals.estimated)}
    return {**totals.as_json(), **usd}


def _estimate(estimate: Estimate) -> Document:
    return {
        "estimate": round(estimate.cost.effective, 3),
        "estimate_usd": _usd(estimate.cost.usd),
        "saving": {end: round(share, 12) for end, share in asdict(estimate.saving).items()},
        "saved_usd": _usd(estimate.usd.mid),
        "saving_usd": asdict(estimate.usd),
        "compactions": estimate.compactions,
    }


def _usd(dollars: float) -> float:
    """Rounded twice, or the order of a sum would decide which way half a millionth goes."""
    return round(round(dollars, 9), 6) + 0.0
