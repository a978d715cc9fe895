"""What goes out with an event, what waits for a later one, and the record of both."""

from __future__ import annotations

from attrs import evolve, frozen

from te_core.context import ANNOUNCEMENTS, Announcements, Context
from te_core.model import (
    NOTHING,
    Answer,
    Capability,
    Channel,
    Event,
    EventKind,
    Injection,
    Notice,
    Plan,
    Source,
)
from te_core.runtime.services import Runtime
from te_core.store import Scope, StoredValue, sessions
from te_core.text import tokens

_MAX_WAITING = 20


@frozen
class _Waiting:
    injections: tuple[Injection, ...] = ()
    notices: tuple[Notice, ...] = ()


@frozen
class _Start:
    """What a resumed session must be given again, unchanged, to keep its prompt cache."""

    standing: tuple[Injection, ...] = ()
    plan: Plan | None = None


_WAITING = StoredValue("waiting", _Waiting, Scope.SESSION)
_START = StoredValue("start", _Start, Scope.SESSION)


def deliver(ctx: Context, event: Event, answer: Answer) -> Answer:
    """The part of `answer`, and of what was waiting, that `event` can carry."""
    if not ctx.treated:
        _record(ctx, answer, withheld=True)
        return NOTHING
    waiting = ctx.load(_WAITING)
    injections, notices = waiting.injections, waiting.notices
    if event.kind is EventKind.STOP:
        injections = tuple(i for i in injections if not i.this_turn)
        notices = tuple(n for n in notices if not n.this_turn)
    if ctx.host.can(Capability.RESEND_START):
        _keep_standing(ctx, answer.injections)
    injections += answer.injections
    notices += answer.notices

    to_model, to_person = Channel.MODEL in event.channels, Channel.PERSON in event.channels
    left = _Waiting(
        () if to_model else injections[-_MAX_WAITING:], () if to_person else notices[-_MAX_WAITING:]
    )
    if left != waiting:
        ctx.save(_WAITING, left)
    sent = evolve(
        answer, injections=injections if to_model else (), notices=notices if to_person else ()
    )
    _record(ctx, sent, withheld=False)
    return sent


def on_start(runtime: Runtime, ctx: Context, event: Event) -> Answer:
    """Before the mechanisms answer a start: a bridge's plan, and the start context once more."""
    waiting = ctx.load(_WAITING)
    if event.begins_context or ctx.host.can(Capability.RESEND_START):
        # Start context that is still waiting is about to be given again.
        waiting = evolve(waiting, injections=tuple(i for i in waiting.injections if not i.standing))
    if ctx.treated and (announced := ctx.load(ANNOUNCEMENTS).notices):
        waiting = evolve(waiting, notices=waiting.notices + announced)
        ctx.save(ANNOUNCEMENTS, Announcements())
    ctx.save(_WAITING, waiting)

    start = stored = ctx.load(_START)
    if event.begins_context:
        start = evolve(start, standing=())
    if event.source is Source.FORK and start == _Start():
        parent = sessions.find(ctx.store, ctx.host.name, event.parent_id)
        start = evolve(ctx, session=parent).load(_START) if parent else start
    planned = ctx.host.can(Capability.PRUNE_BY_PLAN) or ctx.host.can(Capability.SESSION_PLAN)
    if planned and start.plan is None:
        # A conversation that began without us has everything in its cached prefix.
        plan = new_plan(runtime, ctx)
        if event.source is Source.RESUME:
            plan = Plan(budget=plan.budget, masking=plan.masking, settings=plan.settings)
        start = evolve(start, plan=plan)
    if start != stored:
        ctx.save(_START, start)
    return Answer(injections=start.standing if ctx.treated else (), plan=start.plan)


def kept_plan(ctx: Context) -> Plan | None:
    """The plan that the session got at its first start."""
    return ctx.load(_START).plan if ctx.session else None


def new_plan(runtime: Runtime, ctx: Context) -> Plan:
    plan = Plan()
    for mechanism in runtime.mechanisms if ctx.treated else ():
        with runtime.guard(mechanism.name):
            plan += mechanism.on_start_plan(ctx)
    return plan


def _keep_standing(ctx: Context, injections: tuple[Injection, ...]) -> None:
    if standing := tuple(injection for injection in injections if injection.standing):
        start = ctx.load(_START)
        ctx.save(_START, evolve(start, standing=start.standing + standing))


def _record(ctx: Context, answer: Answer, *, withheld: bool) -> None:
    messages = [("model", i.kind, tokens(i.text)) for i in answer.injections]
    messages += [("person", notice.kind, 0) for notice in answer.notices]
    if messages and (session := ctx.session):
        ctx.store.execute_many(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(session.id, session.turn, ctx.now, *message, withheld) for message in messages],
        )
