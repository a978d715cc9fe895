"""What every report leads with: what was spent, why, what was saved, and what to do next."""

from __future__ import annotations

from collections import defaultdict
from datetime import date, timedelta

from attrs import frozen

from te_core.reports import periods, view
from te_core.reports.advice import Advice, Suggestion
from te_core.reports.cuts import UNDATED
from te_core.reports.periods import Period
from te_core.reports.report import Report
from te_core.reports.selection import Selected
from te_core.text import dollars, percent, plural

CAUSES_SHOWN = 3
DAYS_SHOWN = 30


@frozen(kw_only=True)
class Overview:
    total: str
    periods: list[Period]
    days: list[tuple[date, float]]
    """The dollars of the latest days, those without any among them."""
    causes: list[view.Share]
    saved: str
    """Empty for logs that the person named."""
    next_step: Suggestion | None
    mark: str
    """`~` if some of the dollars rest on an estimated price."""

    def against(self, period: Period) -> str:
        words = f"{period.previous_label} {self.mark}{dollars(period.previous_usd)}"
        if round(period.previous_so_far_usd, 2) != round(period.previous_usd, 2):
            words += f", {dollars(period.previous_so_far_usd)} by the same day"
        return words if period.change is None else f"{words} ({period.change:+,.0%})"


def overview(selected: Selected, report: Report, advice: Advice, today: date) -> Overview:
    shown = {date.fromisoformat(d): t.dollars for d, t in report.by("day") if d != UNDATED}
    spent = defaultdict(float, shown)
    for row in (row for row in selected.earlier if row.group.day):
        spent[date.fromisoformat(row.group.day)] += row.totals(selected.prices).dollars
    compared = periods.periods(spent, selected.selection, today)
    last, since = compared[0].last, selected.selection.since or date.min
    days = (last - timedelta(back) for back in reversed(range(DAYS_SHOWN)))
    return Overview(
        total=view.total_line(report),
        periods=compared if shown else [],
        days=[(day, shown.get(day, 0)) for day in days if day >= since],
        causes=sorted(view.cause_rows(report), key=lambda row: -row.share)[:CAUSES_SHOWN],
        saved=_saved(selected),
        next_step=next(iter(advice.suggestions), None),
        mark="~" * bool(report.totals.estimated),
    )


def _saved(selected: Selected) -> str:
    if (statement := selected.saved) is None:
        return ""
    if not statement.sessions:
        return "nothing yet: it has run in none of these sessions"
    net = statement.net
    return (
        f"{dollars(net.usd)} ({percent(statement.share(net))}) in the "
        f"{plural(statement.sessions, 'session')} that it ran in, modelled"
    )
