"""The sessions that a report or a simulation covers, wherever they come from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING

from attrs import frozen

from te_core.accounting.pricing import Prices
from te_core.accounting.records import Charges, Spending
from te_core.reports.reading import Detail
from te_core.reports.report import SessionCost

if TYPE_CHECKING:
    from te_core.accounting.accounts import Statement
    from te_core.accounting.history import History

_FAR = date(3000, 1, 1)


@frozen(kw_only=True)
class Selection:
    since: date | None = None
    until: date | None = None
    """The last day that counts."""
    detail: Detail = Detail.REPLAYS

    @property
    def is_limited(self) -> bool:
        return bool(self.since or self.until)

    @property
    def start(self) -> float:
        return _midnight(self.since) if self.since else 0

    @property
    def end(self) -> float:
        return _midnight(min(self.until, _FAR) + timedelta(1)) if self.until else float("inf")

    @property
    def during(self) -> tuple[float, float] | None:
        return (self.start, self.end) if self.is_limited else None

    def split(self, spending: Sequence[Spending]) -> tuple[list[Spending], list[Spending]]:
        """What was spent in the selected days, and the rest."""
        if not self.is_limited:
            return list(spending), []
        first, last = (self.since or date.min).isoformat(), (self.until or date.max).isoformat()
        inside = [row for row in spending if first <= row.group.day <= last]
        return inside, [row for row in spending if not first <= row.group.day <= last]


def _midnight(day: date) -> float:
    """Not every system can give the time of a day before the epoch, or in the far future."""
    return datetime.combine(min(day, _FAR), time()).timestamp() if day.year > 1970 else 0


@frozen(kw_only=True)
class Selected:
    title: str
    prices: Prices
    sessions: Sequence[SessionCost]
    histories: Sequence[History]
    charges: Callable[[SessionCost], Charges]
    """Empty for a session that has been rolled up."""
    selection: Selection = Selection()
    earlier: Sequence[Spending] = ()
    """What was spent outside the selected days, to compare with."""
    overhead: float = 0
    """The dollars that our own model calls cost."""
    saved: Statement | None = None
    """None for logs that the person named."""
    is_invented: bool = False
    problems: Sequence[str] = ()
    """Logs that could not be read."""
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    """What the person should know about the sessions that are not covered."""
