"""Store what each request of a session cost, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from te_core.accounting import tables
from te_core.accounting.meter import CallNote
from te_core.accounting.pricing import Cost, Prices
from te_core.accounting.records import TurnCost
from te_core.context import Context
from te_core.mechanism import Mechanism, Status
from te_core.model import Call, Capability, Finding, Session
from te_core.store.sessions import ingested_count
from te_core.text import dollars, percent

if TYPE_CHECKING:
    from te_core.accounting.notes import SavedChars
    from te_core.calls import Reading

KEPT_CHARGES = 100_000
KEPT_TURNS = 50_000


@frozen
class Studied:
    prices: Prices
    notes: Mapping[Call, CallNote]
    readings: Mapping[Call, Reading]


class Ledger(Mechanism):
    """What reads commands is imported where it is used, to keep it out of the hook worker."""

    name = "costs"

    def __init__(self, saved_chars: SavedChars) -> None:
        self._saved_chars = saved_chars

    def study(self, ctx: Context, batch: Session) -> Studied:
        from te_core.accounting.notes import asks_te_for, guarded, note_call
        from te_core.calls import read_call

        checkout = Path(ctx.session.checkout) if ctx.session else ctx.repo.checkout
        saved_chars = None
        if ctx.host.can(Capability.REPLACE_RESULTS):
            saved_chars = guarded(self._saved_chars, partial(ctx.root.log_error, self.name))
        calls = batch.calls
        notes = {call: note_call(call, checkout, saved_chars) for call in calls}
        for call in calls if ctx.session and ctx.session.live else ():
            if mechanism := asks_te_for(call):
                notes[call] = evolve(notes[call], asked_for=mechanism)
        readings = {call: read_call(call, checkout.as_posix()) for call in calls if not call.agent}
        return Studied(Prices.load(ctx.root), notes, readings)

    def learn(self, ctx: Context, batch: Session, studied: Studied, first: bool) -> None:
        from te_core.accounting.turns import cost_turns

        if ctx.session is None or not batch.steps:
            return
        store, session = ctx.store, ctx.session.id
        meter = tables.load_meter(store, session)
        charges, spent = meter.measure(batch.steps, studied.prices, studied.notes.__getitem__)
        tables.save_meter(store, session, meter)
        tables.add_charges(store, session, charges)
        tables.add_spending(store, session, spent)
        *_, last = TurnCost(number=0, at=ctx.session.started), *tables.turns_of(store, session)
        turns = cost_turns(batch.turns, last, studied.readings, studied.prices)
        tables.save_turns(store, session, turns)

    def tidy(self, ctx: Context) -> None:
        with ctx.store.transaction():
            tables.roll_up(ctx.store, KEPT_CHARGES, KEPT_TURNS)

    def status(self, ctx: Context) -> Status:
        prices, scope = Prices.load(ctx.root), (ctx.repo.key, ctx.host.name)
        totals = tables.totals(ctx.store, prices, "repo = ? AND host = ?", *scope)
        calls = tables.overhead(ctx.store, prices, "host", "repo = ? AND host = ?", *scope)
        own = sum(calls.values(), Cost()).usd
        text = (
            f"{ingested_count(ctx.store, *scope)} read, costing {totals.shown}; te's own model "
            f"calls {dollars(own)} ({percent(own / (totals.dollars + own or 1))})"
        )
        return Status(
            rows=[("sessions", text), *(("warning", warning) for warning in prices.warnings)],
            data={"totals": totals.as_json(), "cost_usd": totals.dollars},
        )

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        warnings = Prices.load(ctx.root).warnings
        return [Finding(topic="prices", text=warning, ok=False) for warning in warnings]
