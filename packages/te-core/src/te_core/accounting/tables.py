"""The ledger's rows, into the store and out of it."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from attrs import astuple, fields

from te_core.accounting.meter import Meter, Tally
from te_core.accounting.pricing import Cost, Prices
from te_core.accounting.records import Charge, Group, Spending, Totals, TurnCost
from te_core.model import Purpose, Usage
from te_core.store import Store
from te_core.store.stored_values import from_json, to_json

KEPT_CHARGES = 100_000
KEPT_TURNS = 50_000
_USAGE = "input, cache_read, cache_write, output, cache_write_1h"
_TURN = ", ".join(field.name for field in fields(TurnCost))
_PURPOSES = {purpose.value: purpose for purpose in Purpose}
_COLUMNS = Charge.__struct_fields__[: Charge.__struct_fields__.index("reread") + 1]
AMONG = "session IN (SELECT value FROM json_each(?))"
_GROUP = ", ".join(Group._fields)
_COUNTS = f"requests, {_USAGE}, searches, logged_usd"
SPENDING = f"{_GROUP}, {_COUNTS}, causes, overlaps"


def load_meter(store: Store, session: int) -> Meter:
    for prefix, state in store.rows("SELECT prefix, state FROM meters WHERE session = ?", session):
        return from_json(state, Meter) or Meter(prefix=prefix)
    return Meter()


def save_meter(store: Store, session: int, meter: Meter) -> None:
    store.execute("REPLACE INTO meters VALUES (?, ?, ?)", session, meter.prefix, to_json(meter))


def drop_figures(store: Store, session: int) -> None:
    """Take out what a report stored of a session, so that its log can be read afresh."""
    for table in ("spending", "charges", "meters", "seen"):
        store.execute(f"DELETE FROM {table} WHERE session = ?", session)


def add_spending(store: Store, session: int, spent: Iterable[Spending]) -> None:
    sql = f"SELECT {SPENDING} FROM spending WHERE (session, {_GROUP}) = ({_marks(9)})"
    for new in spent:
        for row in store.rows(sql, session, *new.group):
            new.add(spending_of(row))
        store.execute(
            f"REPLACE INTO spending VALUES ({_marks(19)})",
            *(session, *new.group, new.requests, *astuple(new.usage)),
            *(new.searches, new.logged_usd, _packed(new.causes), _packed(new.overlaps)),
        )


def replace_spending(store: Store, session: int, spent: Iterable[Spending]) -> None:
    store.execute("DELETE FROM spending WHERE session = ?", session)
    add_spending(store, session, spent)


def replace_session(store: Store, session: int, tally: Tally, turns: Iterable[TurnCost]) -> None:
    for table in ("charges", "turn_costs"):
        store.execute(f"DELETE FROM {table} WHERE session = ?", session)
    save_meter(store, session, tally.meter)
    add_charges(store, session, tally.charges)
    replace_spending(store, session, tally.spending)
    save_turns(store, session, turns)


def spending_of(row: sqlite3.Row) -> Spending:
    """From a row that starts with the columns of `SPENDING`."""
    group, usage = Group(*row[:8]), Usage(*row[9:14])
    return Spending(group, row[8], usage, row[14], row[15], *map(amounts, row[16:18]))


def add_charges(store: Store, session: int, charges: Sequence[Charge]) -> None:
    last = store.value("SELECT max(number) FROM charges WHERE session = ?", session) or 0
    rows = ((session, number, *_charge_row(c)) for number, c in enumerate(charges, last + 1))
    store.execute_many(f"INSERT INTO charges VALUES ({_marks(18)})", rows)


def _charge_row(c: Charge) -> tuple[object, ...]:
    more = {name: value for name, value in msgspec.to_builtins(c).items() if name not in _COLUMNS}
    return (
        *(c.at, c.model, *astuple(c.usage), c.count, c.thread, c.purpose.value, c.compacted),
        *(c.result_chars, c.result_tokens, c.shortenable, c.reread),
        json.dumps(more, separators=(",", ":")) if more else None,
    )


def charges_of(store: Store, session: int, after: int = 0) -> list[Charge]:
    """In order, but for the first `after`. There are none once the session has been rolled up."""
    sql = "SELECT * FROM charges WHERE session = ? AND number > ? ORDER BY number"
    return [_charge_of(row) for row in store.execute(sql, session, after)]


def with_charges(store: Store, sessions: Sequence[int]) -> set[int]:
    """Those that can still be replayed."""
    sql = (
        "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM charges WHERE session = value)"
    )
    return {row for (row,) in store.execute(sql, json.dumps(sessions))}


def _charge_of(r: sqlite3.Row) -> Charge:
    usage, purpose = Usage(*r[4:9]), _PURPOSES[r[11]]
    charge = Charge(r[2], r[3], usage, r[9], r[10], purpose, bool(r[12]), *r[13:17])
    if r[17] is None:
        return charge
    more = {name: tuple(v) if type(v) is list else v for name, v in amounts(r[17]).items()}
    return msgspec.structs.replace(charge, **more)


def save_turns(store: Store, session: int, turns: Iterable[TurnCost]) -> None:
    rows = ((session, *astuple(turn), turn.green) for turn in turns)
    store.execute_many(f"REPLACE INTO turn_costs VALUES ({_marks(9)})", rows)


def turns_of(store: Store, session: int) -> list[TurnCost]:
    sql = f"SELECT {_TURN} FROM turn_costs WHERE session = ? ORDER BY number"
    return [TurnCost(**row) for row in store.rows(sql, session)]


def totals(store: Store, prices: Prices, where: str, *values: object) -> Totals:
    """What the sessions that meet an SQL condition spent."""
    sql = (
        f"SELECT {_GROUP}, {_sums(_COUNTS)} FROM spending JOIN sessions ON id = session "
        f"WHERE {where} GROUP BY model, tier, region, above, logged"
    )
    return Totals.of(map(spending_of, store.rows(sql, *values)), prices)


def overhead(store: Store, prices: Prices, by: str, where: str, *values: object) -> dict[Any, Cost]:
    """What our own model calls that meet an SQL condition cost, by the value of a column."""
    sql = (
        f"SELECT {by}, model, total(effective), total(logged_usd), {_sums(_USAGE)} "
        f"FROM overhead WHERE {where} GROUP BY {by}, model, logged_usd > 0"
    )
    found: dict[Any, Cost] = defaultdict(Cost)
    for name, model, effective, logged, *counts in store.rows(sql, *values):
        # No prompt of ours is long enough for a long-context rate.
        usd = prices.cost(model, Usage(*counts), logged_usd=logged, above=0).usd
        found[name] += Cost(effective, usd)
    return found


def spending_by_session(store: Store, sessions: Sequence[int]) -> dict[int, list[Spending]]:
    found: dict[int, list[Spending]] = defaultdict(list)
    sql = f"SELECT {SPENDING}, session FROM spending WHERE {AMONG}"
    for row in store.execute(sql, json.dumps(sessions)):
        found[row["session"]].append(spending_of(row))
    return found


def prefixes(store: Store, sessions: Sequence[int]) -> dict[int, int]:
    sql = f"SELECT session, prefix FROM meters WHERE {AMONG}"
    return dict(store.execute(sql, json.dumps(sessions)))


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


def _sums(columns: str) -> str:
    return ", ".join(f"sum({column})" for column in columns.split(", "))


def _packed(sums: Mapping[str, float]) -> str:
    kept = {name: round(amount, 2) for name, amount in sums.items() if amount > 0}
    return json.dumps(kept, separators=(",", ":"))


def amounts(text: str) -> dict[str, Any]:
    """A stored JSON object. Corrupt state reads as empty."""
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}
