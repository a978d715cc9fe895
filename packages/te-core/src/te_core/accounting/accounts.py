"""Store each session's account of savings, and add many of them up."""

from __future__ import annotations

import json

from attrs import define, field, frozen

from te_core.accounting import starts, tables
from te_core.accounting.credit import ADDED, BILL, SAVED, Account, Treatment
from te_core.accounting.pricing import Cost, Prices
from te_core.store import Store

# Other kinds of message and model call are named as their line is.
_LINE_OF_KIND = {
    "redirect": "loopguard",
    "judge": "loopguard",
    "index": "playbooks",
    "playbook": "playbooks",
    "proposer": "facts",
}


@frozen(kw_only=True)
class Scope:
    """Which sessions to add up. Empty means all."""

    repo: str = ""
    merged: tuple[str, ...] = ()
    """Further repositories that count as `repo`."""
    host: str = ""
    since: float = 0
    until: float = float("inf")

    def where(self, time_column: str) -> tuple[str, str, str, float]:
        """An SQL condition, and the values of its three numbered parameters."""
        condition = (
            "(?1 = '' OR repo IN (SELECT value FROM json_each(nullif(?1, '')))) "
            f"AND ?2 IN ('', host) AND {time_column} >= ?3 "
            f"AND {time_column} < {min(self.until, 1e15):f}"
        )
        keys = self.repo and json.dumps([self.repo, *self.merged])
        return condition, keys, self.host, self.since


@define
class Line:
    """What one lever or mechanism saved and cost."""

    name: str
    saved: Cost = field(factory=Cost)
    added: Cost = field(factory=Cost)
    """To the agent's own requests."""
    model_calls: Cost = field(factory=Cost)

    @property
    def net(self) -> Cost:
        return self.saved - self.added - self.model_calls


@frozen
class Statement:
    sessions: int
    bill: Cost
    """What the sessions and our model calls cost."""
    lines: list[Line]

    @property
    def net(self) -> Cost:
        return sum((line.net for line in self.lines), Cost())

    def share(self, amount: Cost) -> float:
        """Of the dollars that would have been spent without us, or else of those that were."""
        without = self.bill + self.net
        whole = without.usd if without.effective > 1 else self.bill.usd
        return amount.usd / whole if whole else 0


def treatment_of(store: Store, session: int) -> Treatment:
    injected = store.rows(
        "SELECT at, kind, tokens FROM messages WHERE session = ? "
        "AND audience = 'model' AND NOT withheld ORDER BY at",
        session,
    )
    sql = "SELECT at, chars_before, chars_after FROM replacements WHERE session = ? ORDER BY at"
    return Treatment(
        starts=starts.of_session(store, session),
        injected=[(at, _LINE_OF_KIND.get(kind, kind), size) for at, kind, size in injected],
        replaced=[tuple(row) for row in store.rows(sql, session)],
    )


def add(store: Store, prices: Prices, session: int, change: Account) -> None:
    rows = store.rows("SELECT members, effective, usd FROM accounts WHERE session = ?", session)
    members, effective, usd = rows[0] if rows else (1, "{}", "{}")
    account = _account(store, prices, session, effective, usd)
    for name, cost in change.items():
        account[name] = account.get(name, Cost()) + cost
    columns = ({n: cost[unit] for n, cost in account.items() if cost[unit]} for unit in (0, 1))
    if account.get(BILL, Cost()).effective:
        sql = "REPLACE INTO accounts VALUES (?, ?, ?, ?)"
        store.execute(sql, session, members, *map(json.dumps, columns))


def price_older(store: Store, prices: Prices) -> None:
    """Give dollars to the accounts of format 1, so that they can be rolled up with others."""
    for (session,) in store.rows("SELECT session FROM accounts WHERE usd ISNULL"):
        add(store, prices, session, {})


def statement(store: Store, prices: Prices, scope: Scope) -> Statement:
    sessions, bill = 0, Cost()
    lines: dict[str, Line] = {}
    condition, *values = scope.where("last_active")
    sql = "SELECT accounts.* FROM accounts JOIN sessions ON id = session WHERE"
    for session, members, effective, usd in store.rows(f"{sql} {condition}", *values):
        sessions += members
        for key, cost in _account(store, prices, session, effective, usd).items():
            name = key.partition(":")[2]
            if key.startswith(SAVED):
                lines.setdefault(name, Line(name)).saved += cost
            elif key.startswith(ADDED):
                lines.setdefault(name, Line(name)).added += cost
            else:
                bill += cost
    for purpose, cost in tables.overhead(store, prices, "purpose", *scope.where("at")).items():
        name = _LINE_OF_KIND.get(purpose, purpose)
        lines.setdefault(name, Line(name)).model_calls += cost
        bill += cost
    return Statement(sessions, bill, sorted(lines.values(), key=lambda n: (-n.net.usd, n.name)))


def _account(store: Store, prices: Prices, session: int, tokens: str, usd: str | None) -> Account:
    effective, dollars = tables.amounts(tokens), tables.amounts(usd or "{}")
    if usd is None:  # format 1 kept effective tokens alone: take the session's average price
        spent = tables.totals(store, prices, "session = ?", session)
        dollars = {
            name: n * spent.dollars / (spent.effective or 1) for name, n in effective.items()
        }
    return {
        name: Cost(effective.get(name, 0), dollars.get(name, 0)) for name in effective | dollars
    }
