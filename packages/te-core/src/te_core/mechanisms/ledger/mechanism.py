"""Store what each request of a session cost, and why."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from te_core.accounting import caching, starts, tables
from te_core.accounting.meter import CallNote
from te_core.accounting.pricing import Cost, Prices
from te_core.accounting.progress import marks_of
from te_core.accounting.records import TurnCost
from te_core.accounting.tables import KEPT_CHARGES, KEPT_TURNS
from te_core.context import Context
from te_core.mechanism import Mechanism, Status
from te_core.model import Call, Capability, Finding, Session
from te_core.store.sessions import ingested_count
from te_core.text import dollars, percent

if TYPE_CHECKING:
    from te_core.accounting.notes import SavedChars
    from te_core.calls import Reading


@frozen
class Studied:
    prices: Prices
    notes: Mapping[Call, CallNote]
    readings: Mapping[Call, Reading]
    sources: Sequence[str | None]


class Ledger(Mechanism):
    """What reads commands is imported where it is used, to keep it out of the hook worker."""

    name = "costs"

    def __init__(
        self, saved_chars: SavedChars, shown: Callable[[Call, Path], str | None] = lambda *_: None
    ) -> None:
        self._saved_chars, self._shown = saved_chars, shown

    def study(self, ctx: Context, batch: Session) -> Studied:
        from te_core.accounting.notes import asks_te_for, guarded, note_call
        from te_core.calls import read_call
        from te_core.mechanisms.ledger.following import follow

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
        notes |= {call: evolve(notes[call], marks=marks_of(own)) for call, own in readings.items()}
        shown = (lambda call: self._shown(call, checkout)) if saved_chars else None
        sources = follow(ctx, batch.steps, shown)
        return Studied(Prices.load(ctx.root), notes, readings, sources)

    def learn(self, ctx: Context, batch: Session, studied: Studied, first: bool) -> None:
        from te_core.accounting.sources import with_sources
        from te_core.accounting.turns import cost_turns

        if ctx.session is None or not batch.steps:
            return
        store, session = ctx.store, ctx.session.id
        meter = tables.load_meter(store, session)
        steps = caching.as_billed(batch.steps, starts.of_session(store, session))
        note = studied.notes.__getitem__
        charges, spent = meter.measure(steps, studied.prices, note, batch.log.branch)
        tables.save_meter(store, session, meter)
        tables.add_charges(store, session, with_sources(charges, studied.sources))
        tables.add_spending(store, session, spent)
        *_, last = TurnCost(number=0, at=ctx.session.started), *tables.turns_of(store, session)
        turns = cost_turns(batch.turns, last, studied.readings, studied.prices)
        tables.save_turns(store, session, turns)

    def tidy(self, ctx: Context) -> None:
        from te_core.mechanisms.ledger import following

        following.tidy(ctx)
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
        warnings = [*totals.caveats, *prices.warnings]
        usd = {"cost_usd": totals.dollars, "estimated_usd": totals.estimated}
        return Status(
            rows=[("sessions", text), *(("warning", warning) for warning in warnings)],
            data={"totals": totals.as_json(), **usd},
        )

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        warnings = Prices.load(ctx.root).warnings
        return [Finding(topic="prices", text=warning, ok=False) for warning in warnings]
