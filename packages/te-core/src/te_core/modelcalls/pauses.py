"""Pause a host's model calls, in every repository, while they cannot succeed."""

from __future__ import annotations

import math

from attrs import evolve, frozen

from te_core.context import ANNOUNCEMENTS, Announcements, Context
from te_core.model import Capability, Finding, Notice
from te_core.processes import SIDE_CALL
from te_core.store import Scope, StoredValue

FAILURES_BEFORE_PAUSE = 3
FIRST_PAUSE = 10 * 60
LONGEST_PAUSE = 6 * 3600
_NOTICE = "model-calls"
_TOPIC = "model calls"


@frozen
class Pause:
    signed_out: bool = False
    failures: int = 0
    """In a row."""
    since: float = 0
    """When the last of them happened."""

    def seconds_left(self, now: float) -> float:
        if self.failures < FAILURES_BEFORE_PAUSE:
            return 0
        doublings = min(self.failures - FAILURES_BEFORE_PAUSE, 16)
        # The distance, so that a clock that has jumped back does not prolong it for good.
        return max(min(FIRST_PAUSE << doublings, LONGEST_PAUSE) - abs(now - self.since), 0)


PAUSE = StoredValue("model_calls", Pause, Scope.HOST)


def available(ctx: Context) -> bool:
    """Whether a call is worth starting. Cheap enough for a hook."""
    if ctx.importing or ctx.env.get(SIDE_CALL) or not ctx.host.can(Capability.MODEL_CALLS):
        return False
    pause = ctx.load(PAUSE)
    return not pause.signed_out and not pause.seconds_left(ctx.now)


def failed(ctx: Context, *, signed_out: bool) -> None:
    with ctx.store.transaction():
        pause = ctx.load(PAUSE)
        if not signed_out:
            ctx.save(PAUSE, evolve(pause, failures=pause.failures + 1, since=ctx.now))
        elif not pause.signed_out:
            ctx.save(PAUSE, Pause(signed_out=True))
            ctx.announce(Notice(_NOTICE, f"TokenEconomizer: model calls are {_signed_out(ctx)}."))


def resume(ctx: Context) -> bool:
    """Forget all failures. Returns whether calls had been paused."""
    with ctx.store.transaction():
        pause = ctx.load(PAUSE)
        if pause != Pause():
            ctx.save(PAUSE, Pause())
        if pause.signed_out:
            others = (n for n in ctx.load(ANNOUNCEMENTS).notices if n.kind != _NOTICE)
            ctx.save(ANNOUNCEMENTS, Announcements(tuple(others)))
    return pause.signed_out or pause.seconds_left(ctx.now) > 0


def doctor(ctx: Context) -> list[Finding]:
    if not ctx.host.can(Capability.MODEL_CALLS):
        text = f"not possible through {ctx.host.info.title}; only the free rules run"
        return [Finding(topic=_TOPIC, text=text)]
    pause = ctx.load(PAUSE)
    if pause.signed_out:
        return [Finding(topic=_TOPIC, text=_signed_out(ctx), ok=False)]
    if left := pause.seconds_left(ctx.now):
        text = (
            f"paused for {math.ceil(left / 60)} more minute(s) after {pause.failures} failures in "
            "a row (see errors.log); only the free rules run"
        )
        return [Finding(topic=_TOPIC, text=text, ok=False)]
    return [Finding(topic=_TOPIC, text="not paused")]


def _signed_out(ctx: Context) -> str:
    lift = ctx.host.spell(f"config set loopguard={ctx.settings.loopguard}")
    remedy = ctx.host.info.hidden_sign_in or "After signing in"
    return (
        f"paused because {ctx.host.info.title} was not signed in when called from a hook; "
        f"only the free rules run. {remedy}, `{lift}` resumes them"
    )
