"""The ledger's rows, into the store and out of it."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from attrs import astuple, fields

from te_core.accounting.pricing import Prices
from te_core.costs.meter import Meter
from te_core.costs.records import Charge, Spending, Totals, TurnCost
from te_core.model import Purpose, Usage
from te_core.store import Store
from te_core.store.stored_values import from_json, to_json

_USAGE = "input, cache_read, cache_write, output, cache_write_1h"
_TURN = ", ".join(field.name for field in fields(TurnCost))
_PURPOSES = {purpose.value: purpose for purpose in Purpose}
SPENDING = f"day, model, requests, {_USAGE}, causes, overlaps"


def load_meter(store: Store, session: int) -> Meter:
    for prefix, state in store.rows("SELECT prefix, state FROM meters WHERE session = ?", session):
        return from_json(state, Meter) or Meter(prefix=prefix)
    return Meter()


def save_meter(store: Store, session: int, meter: Meter) -> None:
    store.execute("REPLACE INTO meters VALUES (?, ?, ?)", session, meter.prefix, to_json(meter))


def add_spending(store: Store, session: int, spent: Iterable[Spending]) -> None:
    sql = f"SELECT {SPENDING} FROM spending WHERE session = ? AND day = ? AND model = ?"
    for new in spent:
        for row in store.rows(sql, session, new.day, new.model):
            new.add(spending_of(row))
        store.execute(
            f"REPLACE INTO spending VALUES ({_marks(11)})",
            *(session, new.day, new.model, new.requests, *astuple(new.usage)),
            *(_packed(new.causes), _packed(new.overlaps)),
        )


def spending_of(row: sqlite3.Row) -> Spending:
    """From a row that starts with the columns of `SPENDING`."""
    return Spending(row[0], row[1], row[2], Usage(*row[3:8]), *map(_unpacked, row[8:10]))


def add_charges(store: Store, session: int, charges: Sequence[Charge]) -> None:
    last = store.value("SELECT max(number) FROM charges WHERE session = ?", session) or 0
    store.execute_many(
        f"INSERT INTO charges VALUES ({_marks(18)})",
        (
            (
                *(session, number, c.at, c.model, *astuple(c.usage), c.effective, c.count),
                *(c.thread, c.purpose.value, c.compacted, c.result_chars, c.result_tokens),
                *(c.shortenable, c.reread),
            )
            for number, c in enumerate(charges, last + 1)
        ),
    )


def charges_of(store: Store, session: int) -> list[Charge]:
    """In order. There are none once the session has been rolled up."""
    sql = "SELECT * FROM charges WHERE session = ? ORDER BY number"
    return _charges(store.execute(sql, session))


def latest_charges(store: Store, session: int, count: int) -> list[Charge]:
    sql = "SELECT * FROM charges WHERE session = ? ORDER BY number DESC LIMIT ?"
    return _charges(reversed(store.rows(sql, session, count)))


def _charges(rows: Iterable[sqlite3.Row]) -> list[Charge]:
    return [
        Charge(
            r[2], r[3], Usage(*r[4:9]), r[9], r[10], r[11], _PURPOSES[r[12]], bool(r[13]), *r[14:]
        )
        for r in rows
    ]


def save_turns(store: Store, session: int, turns: Iterable[TurnCost]) -> None:
    rows = ((session, *astuple(turn), turn.green) for turn in turns)
    store.execute_many(f"REPLACE INTO turn_costs VALUES ({_marks(9)})", rows)


def turns_of(store: Store, session: int) -> list[TurnCost]:
    sql = f"SELECT {_TURN} FROM turn_costs WHERE session = ? ORDER BY number"
    return [TurnCost(**row) for row in store.rows(sql, session)]


def totals(store: Store, prices: Prices, repo: str, host: str) -> Totals:
    sums = ", ".join(f"sum({column})" for column in _USAGE.split(", "))
    sql = (
        f"SELECT model, sum(requests), {sums} FROM spending JOIN sessions ON id = session "
        "WHERE repo = ? AND host = ? GROUP BY model"
    )
    whole = Totals()
    for model, requests, *counts in store.rows(sql, repo, host):
        whole.add(Totals.priced(model, requests, Usage(*counts), prices))
    return whole


def overhead(store: Store, repo: str, host: str) -> float:
    """What our own model calls cost, in effective tokens."""
    sql = "SELECT total(effective) FROM overhead WHERE repo = ? AND host = ?"
    return float(store.value(sql, repo, host))


def roll_up(store: Store, keep_charges: int, keep_turns: int) -> None:
    """Leave only `spending` of all but the newest sessions. No session is left half detailed."""
    for table, keep in (("charges", keep_charges), ("turn_costs", keep_turns)):
        store.execute(
            f"DELETE FROM {table} WHERE session IN (SELECT session FROM ("
            "SELECT session, sum(size) OVER (ORDER BY last_active DESC, id DESC) - size AS newer "
            f"FROM (SELECT session, count(*) AS size FROM {table} GROUP BY session) "
            "JOIN sessions ON id = session) WHERE newer >= ?)",
            keep,
        )
    store.execute(
        "UPDATE meters SET state = '' WHERE state != '' "
        "AND NOT EXISTS (SELECT 1 FROM charges WHERE charges.session = meters.session)"
    )


def _marks(count: int) -> str:
    return ", ".join("?" * count)


def _packed(amounts: Mapping[str, float]) -> str:
    kept = {name: round(amount, 2) for name, amount in amounts.items() if amount > 0}
    return json.dumps(kept, separators=(",", ":"))


def _unpacked(text: str) -> dict[str, float]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}
