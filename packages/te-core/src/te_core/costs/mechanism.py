"""The ledger of what every ingested session cost, and the account of what we changed in that."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import frozen

from te_core.accounting.pricing import Prices
from te_core.context import Context
from te_core.costs.savings import terms
from te_core.mechanism import Mechanism, Status
from te_core.model import (
    NOTHING,
    Answer,
    Call,
    Capability,
    Event,
    EventKind,
    Finding,
    Plan,
    Prompt,
    Request,
    Session,
    Source,
)
from te_core.store.sessions import ingested_count
from te_core.text import count

if TYPE_CHECKING:
    from te_core.calls import Reading
    from te_core.costs.meter import CallNote
    from te_core.costs.notes import SavedChars

KEPT_CHARGES = 100_000
KEPT_TURNS = 50_000


@frozen
class Studied:
    prices: Prices
    notes: Mapping[Call, CallNote]
    readings: Mapping[Call, Reading]


class Ledger(Mechanism):
    """The rest of `costs` is imported where it is used, to keep it out of the hook worker."""

    name = "costs"

    def __init__(self, saved_chars: SavedChars) -> None:
        self._saved_chars = saved_chars

    def study(self, ctx: Context, batch: Session) -> Studied:
        from te_core.calls import read_call
        from te_core.costs.notes import guarded, note_call

        checkout = Path(ctx.session.checkout) if ctx.session else ctx.repo.checkout
        saved_chars = None
        if ctx.host.can(Capability.REPLACE_RESULTS):
            saved_chars = guarded(self._saved_chars, partial(ctx.root.log_error, self.name))
        calls = batch.calls
        return Studied(
            Prices.load(ctx.root),
            {call: note_call(call, checkout, saved_chars) for call in calls},
            {call: read_call(call, checkout.as_posix()) for call in calls if not call.agent},
        )

    def learn(self, ctx: Context, batch: Session, studied: Studied, first: bool) -> None:
        from te_core.costs import tables
        from te_core.costs.records import TurnCost
        from te_core.costs.turns import cost_turns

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
        from te_core.costs import tables

        with ctx.store.transaction():
            tables.roll_up(ctx.store, KEPT_CHARGES, KEPT_TURNS)

    def status(self, ctx: Context) -> Status:
        from te_core.costs import tables

        prices, scope = Prices.load(ctx.root), (ctx.repo.key, ctx.host.name)
        totals = tables.totals(ctx.store, prices, *scope)
        overhead = tables.overhead(ctx.store, *scope)
        share = overhead / (totals.effective + overhead or 1)
        text = (
            f"{ingested_count(ctx.store, *scope)} ingested, {count(totals.effective)} effective "
            f"tokens, plugin overhead {count(overhead)} ({share:.1%})"
        )
        return Status(
            rows=[("sessions", text), *(("warning", warning) for warning in prices.warnings)],
            data={"totals": totals.as_json()},
        )

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        warnings = Prices.load(ctx.root).warnings
        return [Finding(topic="prices", text=warning, ok=False) for warning in warnings]


class Savings(Mechanism):
    """It comes after the others: it notes what they set up, and reads what the ledger stored."""

    name = "savings"

    def __init__(self, governed: Callable[[Context], Plan]) -> None:
        self._governed = governed

    def on_event(self, ctx: Context, event: Event) -> Answer:
        terms.note_draw(ctx, event)
        if ctx.session and event.kind is EventKind.START and event.source is not Source.COMPACT:
            terms.note_start(ctx, ctx.session.id, event.source, self._governed(ctx))
        return NOTHING

    def study(self, ctx: Context, batch: Session) -> tuple[Prices, dict[Call, str]] | None:
        if ctx.session is None or not ctx.session.live:
            return None
        from te_core.costs.savings.names import of_call

        errands = {call: name for call in batch.calls if (name := of_call(call))}
        return Prices.load(ctx.root), errands

    def learn(
        self,
        ctx: Context,
        batch: Session,
        studied: tuple[Prices, dict[Call, str]] | None,
        first: bool,
    ) -> None:
        if ctx.session is None or studied is None or not batch.steps:
            return
        from te_core.costs.savings import counting, tables
        from te_core.costs.tables import latest_charges

        (prices, errands), store, session = studied, ctx.store, ctx.session.id
        charges = latest_charges(store, session, len(batch.requests))
        if [charge.at for charge in charges] != [request.at for request in batch.requests]:
            return  # the ledger failed on this batch, and has said so
        charge = iter(charges)
        steps = [
            next(charge) if isinstance(step, Request) else step
            for step in batch.steps
            if isinstance(step, Request | Call | Prompt)
        ]
        account = tables.load(store, session)
        doings = tables.doings(store, session, account.carried, errands)
        counting.count(account, steps, doings, prices)
        if account.bill:
            tables.save(store, session, account)

    def tidy(self, ctx: Context) -> None:
        from te_core.costs.savings import tables

        tables.roll_up(ctx.store)

    def status(self, ctx: Context) -> Status:
        from te_core.costs.savings.statement import share_of_bill
        from te_core.costs.savings.tables import sums
        from te_core.costs.tables import overhead

        sessions, bill, net = sums(ctx.store, ctx.repo.key, ctx.host.name)
        calls = overhead(ctx.store, ctx.repo.key, ctx.host.name)
        net -= calls
        if not sessions or not round(net):
            return Status(data={"savings": None})
        share = share_of_bill(net, bill + calls, net)
        text = (
            f"net {'saving' if net > 0 else 'loss'} of {count(abs(net))} effective tokens "
            f"({abs(share):.1%} of the bill) over {sessions} session(s), modelled; see `te savings`"
        )
        data = {"net": round(net, 3), "share": share, "sessions": sessions, "basis": "modelled"}
        return Status(rows=[(self.name, text)], data={"savings": data})
