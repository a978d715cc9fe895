"""The sessions that a holdout randomised, from the store."""

from __future__ import annotations

from attrs import evolve

from te_core.accounting import tables
from te_core.accounting.accounts import Scope
from te_core.accounting.pricing import Cost, Prices
from te_core.reports.comparison import Outcome
from te_core.store import Store

_STUCK = "stuck"


def outcomes(store: Store, prices: Prices, scope: Scope) -> list[Outcome]:
    """A still-stuck notice counts whether it was shown or withheld."""
    condition, *values = scope.where("last_active")
    rows = store.rows(
        "SELECT holdout, chance, started, total(effective) AS cost, sum(number > 0) AS turns, "
        "sum(number > 0 AND green AND NOT EXISTS (SELECT 1 FROM messages m "
        "  WHERE m.session = t.session AND kind = ?4 AND m.at >= t.at AND m.at < t.until)) "
        "AS good, t.session "
        "FROM (SELECT *, lead(at, 1, 1e18) OVER (PARTITION BY session ORDER BY number) "
        "  AS until FROM turn_costs WHERE session IN (SELECT session FROM draws)) t "
        f"JOIN draws USING (session) JOIN sessions ON id = t.session WHERE {condition} "
        "GROUP BY t.session HAVING turns > 0 AND cost > 0 ORDER BY t.session",
        *values,
        _STUCK,
    )
    if not rows:
        return []
    # Our model calls serve treated sessions only, so those share the ones that name no session.
    since = evolve(scope, since=min(row["started"] for row in rows))
    calls = tables.overhead(store, prices, "session", *since.where("at"))
    common = Cost(*(each / (sum(not row["holdout"] for row in rows) or 1) for each in calls[None]))
    found = []
    for row in rows:
        cost = Cost(
            row["cost"], tables.totals(store, prices, "session = ?", row["session"]).dollars
        )
        cost += Cost() if row["holdout"] else calls[row["session"]] + common
        outcome = Outcome(
            held_out=bool(row["holdout"]),
            chance=row["chance"],
            cost=cost.usd,
            effective=cost.effective,
            turns=row["turns"],
            green=row["good"],
        )
        found += [outcome] if cost.usd else []
    return found


def hosts(store: Store, scope: Scope) -> set[str]:
    """Those with a randomised session."""
    condition, *values = scope.where("last_active")
    sql = f"SELECT DISTINCT host FROM draws JOIN sessions ON id = session WHERE {condition}"
    return {row[0] for row in store.rows(sql, *values)}
