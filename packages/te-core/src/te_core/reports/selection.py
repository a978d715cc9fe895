"""The sessions that a report or a simulation covers, wherever they come from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime

from attrs import frozen

from te_core.accounting.history import History
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Charges, Spending
from te_core.reports.report import SessionCost


@frozen(kw_only=True)
class Selection:
    since: datetime | None = None
    replays: bool = True
    """Whether the sessions will be replayed, or only added up."""
    sources: bool = False
    """Whether to find, in logs, where calls got their names from. That is slow."""

    @property
    def start(self) -> float:
        """Not every system can give the time of a day before the epoch."""
        return self.since.timestamp() if self.since and self.since.year > 1970 else 0

    def within(self, spending: Sequence[Spending]) -> list[Spending]:
        first = self.since.date().isoformat() if self.since else ""
        return [row for row in spending if row.group.day >= first]


@frozen(kw_only=True)
class Selected:
    title: str
    prices: Prices
    sessions: Sequence[SessionCost]
    histories: Sequence[History]
    charges: Callable[[SessionCost], Charges]
    """Empty for a session that has been rolled up."""
    overhead: float = 0
    """The dollars that our own model calls cost."""
    problems: Sequence[str] = ()
    """Logs that could not be read."""
    warnings: Sequence[str] = ()
