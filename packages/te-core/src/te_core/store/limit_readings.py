"""The readings of a subscription's limits that came with events."""

from __future__ import annotations

from collections.abc import Iterable

from te_core.model import LimitReading
from te_core.store.database import Store

_FIELDS = ("at", "minutes", "name", "used_percent", "resets_at")


def add(store: Store, session: int, now: float, readings: Iterable[LimitReading]) -> None:
    rows = [(session, now, r.minutes, r.name, r.used_percent, r.resets_at) for r in readings]
    store.execute_many("REPLACE INTO limit_readings VALUES (?, ?, ?, ?, ?, ?)", rows)


def of_host(store: Store, host: str) -> list[tuple[str, LimitReading]]:
    """Each with its session's id."""
    return _select(store, "host = ?", host)


def latest(store: Store, session: int) -> list[LimitReading]:
    where = "session = ? AND at = (SELECT max(at) FROM limit_readings WHERE session = ?)"
    return [reading for _, reading in _select(store, where, session, session)]


def drop_before(store: Store, cutoff: float) -> None:
    store.execute("DELETE FROM limit_readings WHERE at < ?", cutoff)


def _select(store: Store, where: str, *values: object) -> list[tuple[str, LimitReading]]:
    sql = f"SELECT session_id, {', '.join(_FIELDS)} FROM limit_readings"
    rows = store.rows(f"{sql} JOIN sessions ON id = session WHERE {where}", *values)
    return [(name, LimitReading(**dict(zip(_FIELDS, row, strict=True)))) for name, *row in rows]
