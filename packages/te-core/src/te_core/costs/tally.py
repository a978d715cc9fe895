"""A session's cost straight from its log, with no store."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from attrs import define, field

from te_core.accounting.pricing import Prices
from te_core.costs.meter import CallNote, Meter
from te_core.costs.records import Charge, Spending
from te_core.model import Call, Step


@define
class Tally:
    meter: Meter = field(factory=Meter)
    charges: list[Charge] = field(factory=list)
    spending: list[Spending] = field(factory=list)

    def add(self, steps: Sequence[Step], prices: Prices, note: Callable[[Call], CallNote]) -> None:
        charges, spending = self.meter.measure(steps, prices, note)
        self.charges += charges
        self.spending += spending
