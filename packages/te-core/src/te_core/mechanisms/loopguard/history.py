"""Store the turns that ended green, from which a repository's thresholds are learned."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import asdict, astuple

from te_core.context import Context
from te_core.mechanisms.loopguard.thresholds import (
    HISTORY,
    Counters,
    UsualTurn,
    configured,
    limits_of,
    usual_of,
)

_NEWEST_FIRST = (
    "FROM green_turns JOIN sessions ON sessions.id = session WHERE repo = ? AND host = ? "
    "ORDER BY at DESC, green_turns.rowid DESC"
)


def add(ctx: Context, turns: Iterable[tuple[float, Counters]]) -> None:
    """Store green turns of `ctx.session`, each with the time at which it ended."""
    assert ctx.session is not None
    rows = [(ctx.session.id, at, *astuple(counters)) for at, counters in turns]
    if rows:
        ctx.store.execute_many("INSERT INTO green_turns VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        surplus = f"SELECT green_turns.rowid {_NEWEST_FIRST} LIMIT -1 OFFSET ?"
        sql = f"DELETE FROM green_turns WHERE rowid IN ({surplus})"
        ctx.store.execute(sql, ctx.repo.key, ctx.host.name, HISTORY)


def usual(ctx: Context) -> UsualTurn:
    sql = f"SELECT calls, failures, repeats, churn, files {_NEWEST_FIRST} LIMIT ?"
    rows = ctx.store.rows(sql, ctx.repo.key, ctx.host.name, HISTORY)
    return usual_of([Counters(*row) for row in rows], configured(ctx.settings).envelope_pct)


def thresholds_in_force(ctx: Context) -> dict[str, float]:
    """Each `loopguard.<name>` value, after the preset, the history and the pins."""
    return asdict(limits_of(ctx.settings, usual(ctx)).thresholds)
