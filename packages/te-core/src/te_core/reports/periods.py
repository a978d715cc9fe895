"""Compare what was spent in a month, a week or the selected days with the period before."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, datetime, timedelta

from attrs import frozen

from te_core.reports.cuts import monday_of
from te_core.reports.selection import Selection

_DAY = timedelta(1)
_EPOCH = date(1970, 1, 1)


@frozen(kw_only=True)
class Period:
    name: str
    """`month`, `week` or `selected`."""
    label: str
    first: date
    last: date
    usd: float
    previous_label: str
    previous_usd: float
    previous_so_far_usd: float
    """In as many days from its start as this period has had."""

    @property
    def change(self) -> float | None:
        """Against the same part of the previous period."""
        return self.usd / self.previous_so_far_usd - 1 if self.previous_so_far_usd else None


def today() -> date:
    """In local time, as every day of a report is."""
    return datetime.now().astimezone().date()


def last_day(spent: Mapping[date, float], selection: Selection, today: date) -> date:
    """Today, unless the selection ends sooner or nothing was spent since before last month."""
    end = max(min(selection.until or today, today), _EPOCH)
    latest = max((day for day in spent if day <= end), default=end)
    is_old = latest < (end.replace(day=1) - _DAY).replace(day=1)
    return latest if is_old and not selection.since else end


def periods(spent: Mapping[date, float], selection: Selection, today: date) -> list[Period]:
    """`spent` has the dollars of every day, selected or not."""
    last = last_day(spent, selection, today)

    def total(first: date, last: date) -> float:
        return sum(usd for day, usd in spent.items() if first <= day <= last)

    def period(name: str, first: date, before: date, label: str, previous: str) -> Period:
        return Period(
            name=name,
            label=label,
            first=first,
            last=last,
            usd=total(first, last),
            previous_label=previous,
            previous_usd=total(before, first - _DAY),
            previous_so_far_usd=total(before, min(before + (last - first), first - _DAY)),
        )

    if selection.since:
        first = min(max(selection.since, _EPOCH), last)
        length = last - first + _DAY
        labels = (f"These {length.days:,} days", f"the {length.days:,} before")
        labels = labels if length > _DAY else ("This day", "the day before")
        return [period("selected", first, first - length, *labels)]
    month, week = last.replace(day=1), monday_of(last)
    month_before, week_before = (month - _DAY).replace(day=1), week - 7 * _DAY
    months, weeks = ("This month", "last month"), ("This week", "last week")
    if last != today:
        months = (f"{month:%B %Y}", f"{month_before:%B}")
        weeks = (f"Week of {week:%b} {week.day}", "the week before")
    return [
        period("month", month, month_before, *months),
        period("week", week, week_before, *weeks),
    ]
