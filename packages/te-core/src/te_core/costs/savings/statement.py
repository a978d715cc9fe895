"""The accounts of many sessions added up, with our own model calls."""

from __future__ import annotations

from attrs import define, field, frozen

from te_core.accounting.pricing import Prices
from te_core.costs.savings import names, tables
from te_core.model import Usage
from te_core.store import Store


@frozen(kw_only=True)
class Scope:
    """Empty means all."""

    repo: str = ""
    host: str = ""
    since: float = 0

    def where(self, time_column: str) -> tuple[str, str, str, float]:
        """An SQL condition, and the values of its three numbered parameters."""
        condition = f"?1 IN ('', repo) AND ?2 IN ('', host) AND {time_column} >= ?3"
        return condition, self.repo, self.host, self.since


@define
class Line:
    """One mechanism's, in effective tokens."""

    name: str
    saved: float = 0
    added: float = 0
    """To the agent's own requests."""
    model_calls: float = 0

    @property
    def is_estimated(self) -> bool:
        return self.name in names.ESTIMATED

    @property
    def net(self) -> float:
        return self.saved - self.added - self.model_calls


@define
class Statement:
    sessions: int = 0
    bill: float = 0
    """What the sessions and our model calls cost."""
    dollars: float | None = None
    net_dollars: float | None = None
    """These two leave out the models whose price is unknown."""
    lines: list[Line] = field(factory=list)

    @property
    def net(self) -> float:
        return sum(line.net for line in self.lines)

    def share(self, amount: float) -> float:
        return share_of_bill(amount, self.bill, self.net)

    def add_dollars(self, spent: float, net: float) -> None:
        self.dollars, self.net_dollars = (self.dollars or 0) + spent, (self.net_dollars or 0) + net


def share_of_bill(amount: float, bill: float, net: float) -> float:
    """Of the bill as it would have been without us, or of the real one if there were no other."""
    whole = bill + net if bill + net > 1 else bill
    return amount / whole if whole else 0


def draw_up(store: Store, prices: Prices, scope: Scope) -> Statement:
    statement = Statement()
    lines: dict[str, Line] = {}

    def line(name: str) -> Line:
        return lines.setdefault(name, Line(name))

    condition, *values = scope.where("last_active")
    sql = (
        "SELECT accounts.members, bill, dollars, net_dollars, saved, added FROM accounts "
        f"JOIN sessions ON id = session WHERE {condition}"
    )
    for members, bill, dollars, net_dollars, saved, added in store.execute(sql, *values):
        statement.sessions += members
        statement.bill += bill
        if dollars is not None and bill:
            statement.add_dollars(dollars, net_dollars)
        for name, amount in tables.amounts(saved).items():
            line(name).saved += amount
        for name, amount in tables.amounts(added).items():
            line(name).added += amount

    condition, *values = scope.where("at")
    sql = (
        "SELECT purpose, model, total(effective), sum(input), sum(cache_read), sum(cache_write), "
        f"sum(output) FROM overhead WHERE {condition} GROUP BY purpose, model"
    )
    for purpose, model, effective, *counts in store.rows(sql, *values):
        line(names.of_kind(purpose)).model_calls += effective
        statement.bill += effective
        if (dollars := prices.dollars(model, Usage(*counts))) is not None:
            statement.add_dollars(dollars, -dollars)
    statement.lines = sorted(lines.values(), key=lambda found: (-found.net, found.name))
    return statement
