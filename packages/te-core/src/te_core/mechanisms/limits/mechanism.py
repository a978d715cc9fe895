"""Store the readings that come with events, for `te limits` and the alert."""

from __future__ import annotations

from te_core.context import Context
from te_core.mechanism import Mechanism
from te_core.model import NOTHING, Answer, Event
from te_core.store import limit_readings

KEPT_DAYS = 60


class Limits(Mechanism):
    name = "limits"

    def after_event(self, ctx: Context, event: Event) -> Answer:
        if event.limits and ctx.session:
            sound = (r for r in event.limits if r.is_sound and r.resets_at > ctx.now)
            limit_readings.add(ctx.store, ctx.session.id, ctx.now, sound)
        return NOTHING

    def tidy(self, ctx: Context) -> None:
        limit_readings.drop_before(ctx.store, ctx.now - KEPT_DAYS * 86400)
