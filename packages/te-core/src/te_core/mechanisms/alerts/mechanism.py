"""Tell the person once when a session, a day or a month has cost more than they set."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from attrs import field, frozen

from te_core import config
from te_core.accounting import tables
from te_core.accounting.pricing import Prices
from te_core.context import Context
from te_core.mechanism import Mechanism
from te_core.model import NOTHING, Answer, Event, EventKind, Notice, Refusal
from te_core.store import Scope, SessionRecord, StoredValue
from te_core.text import dollars

SESSION = "alert_session_usd"
PERIODS = {"alert_day_usd": ("today", "%Y-%m-%d"), "alert_month_usd": ("this month", "%Y-%m")}


@frozen
class _Told:
    last: dict[str, str] = field(factory=dict)
    """By key: the period and the limit of its last notice."""


_TOLD = {scope: StoredValue("alerts.told", _Told, scope) for scope in Scope}


@frozen
class _Alert:
    key: str
    scope: Scope
    what: str
    period: str = ""
    """How the names of its days start."""


class Alerts(Mechanism):
    name = "alerts"

    def after_event(self, ctx: Context, event: Event) -> Answer:
        session = ctx.session
        if event.kind not in (EventKind.PROMPT, EventKind.CALL, EventKind.STOP) or not session:
            return NOTHING
        if event.call and event.call.agent:
            return NOTHING
        notices = self._on_spending(ctx, session, event)
        if ctx.settings.alert_limit_percent:
            from te_core.mechanisms.alerts import subscription

            notices += subscription.notices(ctx, session)
        return Answer(notices=tuple(notices)) if notices else NOTHING

    def _on_spending(self, ctx: Context, session: SessionRecord, event: Event) -> list[Notice]:
        if not (alerts := list(_alerts(ctx))):
            return []
        from te_core.mechanisms.alerts.running import read_on

        prices, notices = Prices.load(ctx.root), []
        with contextlib.suppress(Refusal, OSError):  # a log out of reach is the ingest's to report
            in_turn = event.kind is EventKind.CALL
            running = sum(read_on(ctx, session, prices, in_turn).usd_by_day.values())
            for alert in (alert for alert in alerts if _is_new(ctx, alert)):
                spent, limit = _spent(ctx, session, alert, prices, running), _limit(ctx, alert)
                if spent > limit and _claim(ctx, alert):
                    text = (
                        f"TokenEconomizer: {alert.what} {dollars(spent)}, past the alert at "
                        f"{dollars(limit)} ({alert.key}). Nothing is stopped."
                    )
                    # Not urgent: relayed by the model, it could make the model cut its work short.
                    notices.append(Notice(alert.key, text))
        return notices


def _alerts(ctx: Context) -> Iterator[_Alert]:
    """A limit counts the spending of the place that it was set for: one repository, or all."""
    if ctx.settings.value(SESSION):
        yield _Alert(SESSION, Scope.SESSION, "this session has cost")
    for key, (when, form) in PERIODS.items():
        if limit := ctx.settings.value(key):
            period = time.strftime(form, time.localtime(ctx.now))
            if config.load([ctx.root.config], ctx.env).value(key) == limit:
                yield _Alert(key, Scope.MACHINE, f"{when}, your agents have cost", period)
            else:
                yield _Alert(key, Scope.REPO, f"{when}, this repository has cost", period)


def _spent(
    ctx: Context, session: SessionRecord, alert: _Alert, prices: Prices, running: float
) -> float:
    from te_core.mechanisms.alerts.running import spent

    if alert.scope is Scope.SESSION:
        return tables.totals(ctx.store, prices, "session = ?", session.id).dollars + running
    repo = ctx.repo.key if alert.scope is Scope.REPO else ""
    where = "? IN ('', repo) AND day LIKE ?"
    stored = tables.totals(ctx.store, prices, where, repo, f"{alert.period}%")
    return stored.dollars + spent(ctx, repo, alert.period)


def _limit(ctx: Context, alert: _Alert) -> float:
    return float(ctx.settings.value(alert.key))


def _mark(ctx: Context, alert: _Alert) -> str:
    return f"{alert.period} {_limit(ctx, alert)}"


def _is_new(ctx: Context, alert: _Alert) -> bool:
    return ctx.load(_TOLD[alert.scope]).last.get(alert.key) != _mark(ctx, alert)


def _claim(ctx: Context, alert: _Alert) -> bool:
    """Of several sessions that pass a limit together, one tells: one whose notices are shown."""
    if not ctx.treated:
        return False
    with ctx.store.transaction():
        told, is_new = _TOLD[alert.scope], _is_new(ctx, alert)
        ctx.save(told, _Told(ctx.load(told).last | {alert.key: _mark(ctx, alert)}))
    return is_new
