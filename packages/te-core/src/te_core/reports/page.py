"""The report as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

from pathlib import Path

import jinja2

from te_core.reports import charts, view
from te_core.reports.report import GROUPS, UNDATED, Report
from te_core.reports.selection import Selected
from te_core.reports.suggestions import Advice
from te_core.text import count, dollars, one_line, percent

SESSIONS_DRAWN = 2
SESSIONS_TRIED = 20
ROWS_SHOWN = 8
MAX_ROWS = 400


def write_page(path: Path, selected: Selected, report: Report, advice: Advice) -> None:
    path.write_text(render(selected, report, advice), encoding="utf-8")


def render(selected: Selected, report: Report, advice: Advice) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "tokens": count,
        "percent": percent,
        "usd": dollars,
        "spread": view.spread,
    }
    days = sorted(report.causes_by_day.keys() - {UNDATED})
    groups = {group: view.group_rows(report, group) for group in GROUPS}
    groups["day"].reverse()
    return environment.get_template("report.html").render(
        title=one_line(selected.title, 200),
        period=" to ".join(dict.fromkeys([*days[:1], *days[-1:]])),
        report=report,
        dollars=report.totals.shown,
        advice=advice,
        lean_line=view.lean_line(advice.lean),
        method=view.method_lines(advice.lean),
        price_lines=view.price_lines(report, selected.prices),
        problems=[one_line(problem, 300) for problem in selected.problems],
        timeline=charts.timeline(report.causes_by_day),
        causes=view.cause_rows(report),
        overlaps=view.overlap_rows(report),
        growths=_growths(selected, report),
        groups=groups,
        figures=view.FIGURES,
        rows_shown=ROWS_SHOWN,
        max_rows=MAX_ROWS,
    )


def _growths(selected: Selected, report: Report) -> list[tuple[str, charts.Growth]]:
    found: list[tuple[str, charts.Growth]] = []
    single = [row for row in report.sessions if row[0].members is None]
    for session, totals in single[:SESSIONS_TRIED]:
        if len(found) < SESSIONS_DRAWN and (chart := charts.growth(selected.charges(session))):
            name = f"{session.day} {view.short_id(session.session_id)}"
            found.append((f"{name}, {totals.shown}", chart))
    return found
