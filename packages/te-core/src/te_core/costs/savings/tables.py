"""Accounts, into the store and out of it."""

from __future__ import annotations

import json
from collections.abc import Mapping

from te_core.costs.savings import names, terms
from te_core.costs.savings.account import Account, Carried
from te_core.costs.savings.counting import Doings, Injected, Replaced
from te_core.model import Call
from te_core.store import Store
from te_core.store.stored_values import from_json, to_json


def load(store: Store, session: int) -> Account:
    sql = "SELECT bill, dollars, saved, added, carried FROM accounts WHERE session = ?"
    for bill, dollars, saved, added, state in store.rows(sql, session):
        carried = from_json(state, Carried)
        if carried is None:  # what was counted must not be counted again
            ingested = store.value("SELECT folded_at FROM sessions WHERE id = ?", session)
            carried = Carried(injected_until=ingested, shortened_until=ingested)
        return Account(bill, dollars, amounts(saved), amounts(added), carried)
    return Account()


def save(store: Store, session: int, account: Account) -> None:
    share = account.net / account.bill if account.bill else 0
    store.execute(
        "REPLACE INTO accounts VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?)",
        *(session, account.bill, account.net, account.dollars),
        *(json.dumps(account.saved), json.dumps(account.added), to_json(account.carried)),
        None if account.dollars is None else account.dollars * share,
    )


def amounts(text: str) -> dict[str, float]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}


def doings(store: Store, session: int, carried: Carried, errands: Mapping[Call, str]) -> Doings:
    injected = store.rows(
        "SELECT at, kind, tokens FROM messages WHERE session = ? AND at > ? "
        "AND audience = 'model' AND NOT withheld ORDER BY at",
        *(session, carried.injected_until),
    )
    replaced = store.rows(
        "SELECT at, chars_before, chars_after FROM replacements WHERE session = ? AND at > ? "
        "ORDER BY at",
        *(session, carried.shortened_until),
    )
    return Doings(
        terms=terms.of_session(store, session),
        injected=[Injected(at, names.of_kind(kind), size) for at, kind, size in injected],
        replaced=[Replaced(*row) for row in replaced],
        errands=errands,
    )


def sums(store: Store, repo: str, host: str) -> tuple[int, float, float]:
    """The number of sessions, their bill, and their net saving before our model calls."""
    sql = (
        "SELECT total(accounts.members), total(bill), total(net) FROM accounts "
        "JOIN sessions ON id = session WHERE repo = ? AND host = ?"
    )
    sessions, bill, net = store.rows(sql, repo, host)[0]
    return int(sessions), bill, net


def roll_up(store: Store) -> None:
    store.execute(
        "UPDATE accounts SET carried = '' WHERE carried != '' "
        "AND NOT EXISTS (SELECT 1 FROM charges WHERE charges.session = accounts.session)"
    )
