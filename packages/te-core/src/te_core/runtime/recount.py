"""Correct the costs that an earlier release stored, by reading those sessions' logs again.

Only the ledger and the account of savings are replaced. No other mechanism sees a step again.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import astuple, define, evolve, field

from te_core.accounting import tables
from te_core.accounting.meter import Tally, regrouped
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Spending, TurnCost
from te_core.accounting.turns import cost_turns
from te_core.batches import read_batches
from te_core.context import Context
from te_core.damage import Damage
from te_core.hosts import Host
from te_core.mechanisms.ledger.mechanism import Ledger
from te_core.mechanisms.ledger.savings import Savings
from te_core.model import Environment, Log, Refusal, Usage
from te_core.runtime import ingest, opt_outs
from te_core.runtime.services import Runtime
from te_core.safe_files import locked
from te_core.store import SessionRecord, rollups, sessions


@define
class _Reading:
    """A log, as far as it had been ingested."""

    tally: Tally = field(factory=Tally)
    turns: dict[int, TurnCost] = field(factory=dict)
    keys: set[int] = field(factory=set)
    cursor: Mapping[str, Any] = field(factory=dict)
    damage: Sequence[Damage] = ()
    has_more: bool = False


def recount(runtime: Runtime, env: Environment, hosts: Iterable[Host], wait: float = 0) -> None:
    """Oldest first, so that a fork finds its parent's steps taken. It can be stopped anywhere."""
    store = runtime.store
    due = "host = ? AND id IN (SELECT session FROM recounts)"
    with contextlib.suppress(TimeoutError), locked(runtime.root.run / "recount.lock", wait):
        for host in hosts:
            for listed in sessions.select(store, f"{due} ORDER BY started, id", host.name):
                ctx = runtime.context(env, host, runtime.repository_of(listed, env))
                with ingest.exclusive(ctx):
                    for session in sessions.select(
                        store, f"{due} AND id = ?", host.name, listed.id
                    ):
                        with runtime.guard(f"recount of {host.name} session {session.session_id}"):
                            _recount(runtime, evolve(ctx, session=session), session)
                        store.execute("DELETE FROM recounts WHERE session = ?", session.id)


def _recount(runtime: Runtime, ctx: Context, session: SessionRecord) -> None:
    store, prices = ctx.store, Prices.load(ctx.root)
    by_type: dict[type, Any] = {type(mechanism): mechanism for mechanism in runtime.mechanisms}
    marks = {row[0] for row in store.rows("SELECT key FROM seen WHERE session = ?", session.id)}
    stored = tables.spending_by_session(store, [session.id])[session.id]
    log = reading = None
    with contextlib.suppress(Refusal, OSError):
        if log := ctx.host.locate(ctx.env, session.session_id, session.log_path):
            log = opt_outs.Screen(ctx).readable(ctx.host.name, log, session)
            reading = log and _read(by_type[Ledger], ctx, session, log, marks)
    with store.transaction():
        if log and reading and _loses_nothing(ctx, session, log, reading, marks, stored):
            tables.replace_session(store, session.id, reading.tally, reading.turns.values())
            by_type[Savings].count_again(ctx, prices)
            _note_read(ctx, session, log, reading, bool(marks))
        else:
            charges = tables.charges_of(store, session.id)
            tables.replace_spending(store, session.id, regrouped(stored, charges, prices))


def _read(
    ledger: Ledger, ctx: Context, session: SessionRecord, log: Log, marks: set[int]
) -> _Reading:
    """Count the session's own steps: those marked as its, and those that were missed among them."""
    found, last = _Reading(), TurnCost(number=0, at=session.started)
    started = log.started or session.started
    rolled_up = rollups.counted(ctx.store, session.host, session.session_id, started).until
    # What precedes its first marked step is a copy, of a session whose marks may have been dropped.
    began = float("inf") if marks else 0.0
    until = float("inf") if _is_unchanged(ctx, session, log) else session.folded_at
    sql = "SELECT key FROM seen WHERE session != ? AND key IN (SELECT value FROM json_each(?))"
    for batch in read_batches(ctx.host, log, {}):
        keyed = batch.keyed
        began = min([began, *(keyed[key].at or began for key in marks & keyed.keys())])
        others = {row[0] for row in ctx.store.rows(sql, session.id, json.dumps(list(keyed)))}
        due = {k: s for k, s in keyed.items() if k in marks or s.at <= until}
        steps = tuple(
            step
            for key, step in due.items()
            if key not in others and key not in found.keys
            if step.at > rolled_up and not 0 < step.at < began
        )
        own = evolve(batch.session, steps=steps)
        studied = ledger.study(ctx, own)
        found.tally.add(steps, studied.prices, studied.notes.__getitem__, log.branch)
        turns = cost_turns(own.turns, last, studied.readings, studied.prices)
        found.turns |= {turn.number: turn for turn in turns}
        last = turns[-1] if turns else last
        found.keys |= due.keys()
        found.has_more |= len(due) < len(keyed)
        found.cursor, found.damage = batch.cursor, batch.damage
    return found


def _loses_nothing(
    ctx: Context,
    session: SessionRecord,
    log: Log,
    reading: _Reading,
    marks: set[int],
    stored: Sequence[Spending],
) -> bool:
    """Whether the log still holds all that was counted, and the new figures may replace the old."""
    then, now = _by_day(stored), _by_day(reading.tally.spending)
    if not marks:  # nothing says which steps were its own, unless they add up to the same
        return Usage.total(then.values()) == Usage.total(now.values())
    if marks <= reading.keys or (_is_unchanged(ctx, session, log) and marks & reading.keys):
        return True
    # Steps are gone, or today's reader gives them other ids.
    return all(
        new >= old
        for day, usage in then.items()
        for old, new in zip(astuple(usage), astuple(now.get(day, Usage())), strict=True)
    )


def _is_unchanged(ctx: Context, session: SessionRecord, log: Log) -> bool:
    sql = "SELECT 1 FROM recounts WHERE session = ? AND size = ?"
    return bool(ctx.store.value(sql, session.id, log.size))


def _note_read(
    ctx: Context, session: SessionRecord, log: Log, reading: _Reading, marked: bool
) -> None:
    sessions.add_damage(ctx.store, session, reading.damage, anew=True)
    if not marked:
        return
    rows = [(key, session.id) for key in reading.keys]
    ctx.store.execute_many("INSERT OR IGNORE INTO seen VALUES (?, ?)", rows)
    # What has been added since is left to the next ingest, which skips all that is marked.
    cursor, size = ({}, -1) if reading.has_more else (reading.cursor, session.folded_size)
    sessions.update(
        ctx.store, session, cursor=json.dumps(cursor), log_path=log.path, folded_size=size
    )


def _by_day(spending: Iterable[Spending]) -> dict[str, Usage]:
    days: dict[str, Usage] = {}
    for row in spending:
        days[row.group.day] = days.get(row.group.day, Usage()) + row.usage
    return days
