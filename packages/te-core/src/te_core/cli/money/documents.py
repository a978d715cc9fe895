"""Reports and simulations for programs: JSON and CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence

from attrs import asdict

from te_core.costs.records import Totals
from te_core.costs.report import GROUPS, Report
from te_core.costs.simulation import Estimate, Simulation
from te_core.costs.suggestions import Advice
from te_core.text import one_line

Document = dict[str, object]
_FIGURES = (*Totals().as_json(), "cost_usd")


def report_json(report: Report, advice: Advice, warnings: Sequence[str]) -> Document:
    sessions = [
        {"name": s.session_id, "agent": s.agent, "repository": s.repository, "day": s.day}
        | _figures(totals)
        for s, totals in report.sessions
    ]
    return {
        "sessions": report.session_count,
        "totals": report.totals.as_json(),
        "cost_usd": _usd(report.totals.dollars),
        "unpriced_models": report.unpriced_models,
        "causes": report.cause_shares(),
        "prefix_items": report.shares(report.prefix_items),
        "results_by_tool": report.shares(report.results_by_tool),
        "overlapping": report.overlap_shares(),
        **{
            f"by_{group}": [{"name": name, **_figures(totals)} for name, totals in report.by(group)]
            for group in GROUPS[:-1]
        },
        "by_session": sessions,
        "suggestions": [asdict(s) | {"basis": "modelled"} for s in advice.suggestions],
        "lean": simulation_json(advice.lean),
        "warnings": list(warnings),
    }


def simulation_json(simulation: Simulation) -> Document:
    return {
        "basis": "modelled",
        "sessions": simulation.sessions,
        "baseline": round(simulation.baseline, 3),
        **_estimate(simulation.combined),
        "levers": {lever.value: _estimate(own) for lever, own in simulation.levers.items()},
        "assumptions": asdict(simulation.assumptions)
        | {"budgets": list(simulation.budgets), "prefix_cut": simulation.largest_cut},
        "notes": list(simulation.notes),
    }


def report_csv(report: Report, group: str | None) -> str:
    """A row for each `group`, or else for each session, day and model."""
    if group:
        headings: Sequence[str] = [group]
        rows = [([name], totals) for name, totals in report.by(group)]
    else:
        headings = GROUPS
        rows = [
            (
                [n.day, n.session.repository, n.session.agent, n.model, n.session.session_id],
                n.totals,
            )
            for n in sorted(report.lines, key=lambda line: line.day)
        ]
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*headings, *_FIGURES])
    writer.writerows([*map(_cell, names), *_figures(totals).values()] for names, totals in rows)
    return out.getvalue()


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    line = one_line(text, 500)
    return f"'{line}" if line.startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) else line


def _figures(totals: Totals) -> Document:
    return {**totals.as_json(), "cost_usd": _usd(totals.dollars)}


def _estimate(estimate: Estimate) -> Document:
    return {
        "estimate": round(estimate.cost, 3),
        "saving": asdict(estimate.saving),
        "saved_usd": _usd(estimate.saved_dollars),
        "compactions": estimate.compactions,
    }


def _usd(dollars: float | None) -> float | None:
    return None if dollars is None else round(dollars, 6) + 0.0
