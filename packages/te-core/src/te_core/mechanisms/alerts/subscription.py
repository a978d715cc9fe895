"""Tell the person once in each window that a subscription's limit is nearly used up."""

from __future__ import annotations

from contextlib import suppress

from attrs import field, frozen

from te_core.accounting.limits import is_same_reset, moment, name_of, points
from te_core.context import Context
from te_core.model import LimitReading, Notice, Refusal
from te_core.store import Scope, SessionRecord, StoredValue, limit_readings

KEY = "alert_limit_percent"


@frozen
class _Told:
    resets: dict[str, float] = field(factory=dict)
    """By limit and percentage: the reset of the window of its last notice."""


_TOLD = StoredValue("alerts.limits", _Told, Scope.HOST)


def notices(ctx: Context, session: SessionRecord) -> list[Notice]:
    """None in a session whose notices are withheld, so that another can give them."""
    level = ctx.settings.alert_limit_percent
    readings = _latest(ctx, session) if ctx.treated else []
    passed = [r for r in readings if r.is_sound and r.used_percent >= level]
    return [
        Notice(
            KEY,
            f"TokenEconomizer: {points(reading.used_percent)} of the {name_of(reading)} limit is "
            f"used, and it resets at {moment(reading.resets_at, ctx.now)} ({KEY} is {level:g}). "
            f"Nothing is stopped. `{ctx.host.spell('limits')}` shows the sessions.",
        )
        for reading in passed
        if reading.resets_at > ctx.now and _is_new(ctx, reading) and _claim(ctx, reading)
    ]


def _latest(ctx: Context, session: SessionRecord) -> list[LimitReading]:
    if not ctx.host.implements("te_last_limits"):
        return limit_readings.latest(ctx.store, session.id)
    with suppress(Refusal, OSError):  # a log out of reach is the ingest's to report
        if log := ctx.host.locate(ctx.env, session.session_id, session.log_path):
            return ctx.host.last_limits(log)
    return []


def _mark(ctx: Context, reading: LimitReading) -> str:
    return f"{name_of(reading)} {ctx.settings.alert_limit_percent:g}"


def _is_new(ctx: Context, reading: LimitReading) -> bool:
    return not is_same_reset(ctx.load(_TOLD).resets.get(_mark(ctx, reading), 0), reading)


def _claim(ctx: Context, reading: LimitReading) -> bool:
    with ctx.store.transaction():
        is_new = _is_new(ctx, reading)
        running = {mark: at for mark, at in ctx.load(_TOLD).resets.items() if at > ctx.now}
        ctx.save(_TOLD, _Told(running | {_mark(ctx, reading): reading.resets_at}))
    return is_new
