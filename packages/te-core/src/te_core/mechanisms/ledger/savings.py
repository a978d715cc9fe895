"""Keep the account of what `te` saved in each session that its hooks saw."""

from __future__ import annotations

from collections.abc import Sequence

from te_core import placements
from te_core.accounting import accounts, starts, tables
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.credit import Treatment, credit
from te_core.accounting.lever import Lever
from te_core.accounting.pricing import Cost, Prices
from te_core.accounting.records import Charges
from te_core.accounting.replay import Replay
from te_core.context import Context
from te_core.mechanism import Mechanism, Status
from te_core.model import NOTHING, Answer, Event, EventKind, Session, Source
from te_core.text import dollars, percent, plural


class Savings(Mechanism):
    """It comes after the others, and reads what they and the ledger have stored."""

    name = "savings"

    def __init__(self, levers: Sequence[Lever]) -> None:
        self._levers = levers

    def on_event(self, ctx: Context, event: Event) -> Answer:
        """Note a holdout's draw. Only a conversation that begins there is wholly in one arm."""
        session, chance = ctx.session, ctx.settings.holdout
        if session is None or not 0 < chance < 1:
            return NOTHING
        is_first = session.started == ctx.now
        if event.kind is EventKind.START and event.source in (Source.RESUME, Source.FORK):
            # A start can follow the first prompt.
            if all(start.at == ctx.now for start in starts.of_session(ctx.store, session.id)):
                ctx.store.execute("DELETE FROM draws WHERE session = ?", session.id)
        elif is_first and not session.shadow and event.kind in (EventKind.START, EventKind.PROMPT):
            ctx.store.execute("INSERT OR IGNORE INTO draws VALUES (?, ?)", session.id, chance)
        return NOTHING

    def study(self, ctx: Context, batch: Session) -> tuple[Prices, Charges] | None:
        """The prices, and the requests that have been counted already."""
        if ctx.session is None or not ctx.session.live or not batch.requests:
            return None
        return Prices.load(ctx.root), tables.charges_of(ctx.store, ctx.session.id)

    def learn(
        self, ctx: Context, batch: Session, studied: tuple[Prices, Charges] | None, first: bool
    ) -> None:
        """Add the credit of the whole session, less that of the part before this batch."""
        if ctx.session is None or studied is None:
            return
        (prices, counted), session = studied, ctx.session.id
        charges = [*counted, *tables.charges_of(ctx.store, session, after=len(counted))]
        treatment = accounts.treatment_of(ctx.store, session)
        replay = _replay(ctx, ctx.session.version, prices)
        now, before = (credit(own, treatment, self._levers, replay) for own in (charges, counted))
        change = {name: now.get(name, Cost()) - before.get(name, Cost()) for name in now | before}
        accounts.add(ctx.store, prices, session, change)
        self._withdraw_ignored(ctx, treatment, charges, len(charges) - len(counted))

    def count_again(self, ctx: Context, prices: Prices) -> None:
        """Replace the account of `ctx.session`, once its requests have been replaced."""
        if ctx.session is None or not ctx.session.live:
            return
        store, session = ctx.store, ctx.session.id
        charges, treatment = (
            tables.charges_of(store, session),
            accounts.treatment_of(store, session),
        )
        replay = _replay(ctx, ctx.session.version, prices)
        if account := credit(charges, treatment, self._levers, replay):
            store.execute("DELETE FROM accounts WHERE session = ?", session)
            accounts.add(store, prices, session, account)

    def tidy(self, ctx: Context) -> None:
        with ctx.store.transaction():
            accounts.price_older(ctx.store, Prices.load(ctx.root))

    def status(self, ctx: Context) -> Status:
        scope = accounts.Scope(repo=ctx.repo.key, host=ctx.host.name)
        found = accounts.statement(ctx.store, Prices.load(ctx.root), scope)
        net, share = found.net, found.share(found.net)
        if not found.sessions or not any(net):
            return Status(data={"savings": None})
        text = (
            f"net {'saving' if net.usd > 0 else 'loss'} of {dollars(abs(net.usd))} "
            f"({percent(abs(share))} of the bill) over {plural(found.sessions, 'session')}, "
            "modelled; see `te savings`"
        )
        data = {
            "net": round(net.effective, 3),
            "net_usd": round(net.usd, 9),
            "share": round(share, 9),
        }
        data |= {"sessions": found.sessions}
        return Status(rows=[(self.name, text)], data={"savings": {**data, "basis": "modelled"}})

    def _withdraw_ignored(
        self, ctx: Context, treatment: Treatment, charges: Charges, new: int
    ) -> None:
        for lever in self._levers if new else ():
            for value, own in treatment.runs(treatment.seen(charges), lever.name)[-1:]:
                # A value that has changed since may have reached the running session.
                if value and (evidence := lever.ignored(own, value)) and value == lever.wanted(ctx):
                    placements.withdraw(ctx, lever.key.name, evidence)


def _replay(ctx: Context, version: str, prices: Prices) -> Replay:
    return Replay(
        host=ctx.host,
        version=version,
        prices=prices,
        settings=ctx.settings,
        assumptions=Assumptions(),
    )
