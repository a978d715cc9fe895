"""The report as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

import jinja2
from attrs import frozen

from te_core.accounting.records import Totals
from te_core.reports import charts, view
from te_core.reports.advice import Advice
from te_core.reports.overview import Overview
from te_core.reports.report import BY_TIME, CUTS, NO_BRANCH, Report, SessionCost
from te_core.reports.selection import Selected
from te_core.reports.session_detail import MISS_CAUSES, cache_misses, tool_costs
from te_core.text import count, dollars, one_line, percent, plural

SESSIONS_DETAILED = 10
SESSIONS_OPEN = 2
TOOLS_SHOWN = 4
ROWS_SHOWN = 6
MAX_ROWS = 400


@frozen(kw_only=True)
class _Session:
    name: str
    about: str
    cost: str
    growth: charts.Growth | None
    misses: list[tuple[str, float]]
    tools: list[tuple[str, float]]


def render(selected: Selected, report: Report, advice: Advice, lead: Overview) -> str:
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
        "risk": view.risk_of,
        "cut_name": view.cut_name,
    }
    cuts = report.worth_showing(CUTS)
    groups = {cut: view.group_rows(report, cut)[:: -1 if cut in BY_TIME else 1] for cut in cuts}
    single = [row for row in report.sessions if row[0].members is None and row[1].dollars]
    return environment.get_template("report.html").render(
        title=one_line(selected.title, 200),
        report=report,
        lead=lead,
        saved=selected.saved,
        advice=advice,
        lean_line=view.lean_line(advice.lean),
        footnotes=view.footnotes(selected, report, advice),
        problems=[one_line(problem, 300) for problem in selected.problems],
        timeline=charts.timeline(report.causes_by_day),
        causes=view.cause_rows(report),
        overlaps=view.overlap_rows(report),
        sessions=[_session(selected, *row) for row in single[:SESSIONS_DETAILED]],
        sessions_open=SESSIONS_OPEN,
        groups=groups,
        figures=view.FIGURES,
        rows_shown=ROWS_SHOWN,
        max_rows=MAX_ROWS,
    )


def _session(selected: Selected, session: SessionCost, totals: Totals) -> _Session:
    charges = selected.charges(session)
    misses = cache_misses(charges, selected.prices)
    by_cause = {label: [m.usd for m in misses if m.cause == c] for c, label in MISS_CAUSES.items()}
    lost = [
        (f"{label}, {plural(len(usd), 'time')}", sum(usd)) for label, usd in by_cause.items() if usd
    ]
    branches = dict.fromkeys(row.group.branch or NO_BRANCH for row in session.spending)
    branches.pop(NO_BRANCH, None)
    about = (
        session.agent,
        session.repository,
        *[*branches][:2],
        plural(totals.requests, "request"),
    )
    tools = tool_costs(session, selected.prices)[:TOOLS_SHOWN]
    return _Session(
        name=f"{session.day} {view.short_id(session.session_id)}",
        about=" · ".join(one_line(part, view.NAME_CHARS) for part in about),
        cost=totals.shown,
        growth=charts.growth(charges, misses),
        misses=sorted(lost, key=lambda row: -row[1]),
        tools=[(one_line(tool, view.NAME_CHARS), usd) for tool, usd in tools],
    )
