"""One event: find its session, keep count of turns, and ask the mechanisms."""

from __future__ import annotations

import hashlib
from collections.abc import Callable

from attrs import evolve

from te_core import repos
from te_core.context import Context
from te_core.hosts import Host
from te_core.model import NOTHING, Answer, Channel, Environment, Event, EventKind, Plan
from te_core.runtime import delivery, ingest, opt_outs, recovery, relearning
from te_core.runtime.services import Runtime
from te_core.store import SessionRecord, sessions
from te_core.store.stored_values import from_json, to_json

PIN_SECONDS = 30 * 86400


def dispatch(
    runtime: Runtime, host: Host, env: Environment, event: Event, key: str, agent_pid: int = 0
) -> Answer:
    """`key` names this delivery of the event: a second one with the same key changes nothing."""
    if not event.session_id and event.kind not in (EventKind.LOAD, EventKind.RESULT):
        return NOTHING
    session = sessions.find(runtime.store, host.name, event.session_id)
    if session and runtime.clock() - session.last_active < PIN_SECONDS:
        repo = runtime.repository_of(session, env)
    else:
        repo = repos.identify(env.cwd / event.cwd, env)
    ctx = runtime.context(env, host, repo, session)
    if not ctx.settings.enabled:
        opt_outs.keep_out(ctx, event)
        return NOTHING
    if event.kind is EventKind.LOAD:
        return Answer(plan=_plan(runtime, ctx, event))
    stranger = session is None and event.kind is EventKind.END
    if stranger and host.locate(env, event.session_id, event.log_path) is None:
        return NOTHING

    answer = NOTHING
    is_aside = event.kind in (EventKind.RESULT, EventKind.WAIT, EventKind.LIMITS)
    if not is_aside and not (event.call and event.call.agent):
        runtime.load()
        answer = _once(ctx, key, lambda: _apply(runtime, ctx, event, agent_pid))
        runtime.start_jobs(ctx)
    answer += _afterwards(runtime, ctx, event, key)
    runtime.start_jobs(ctx)
    return answer


def _plan(runtime: Runtime, ctx: Context, event: Event) -> Plan:
    """A session's plan is the one of its first start, which may not have been reported yet."""
    if event.session_id and ctx.session is None and _is_held_out(ctx, event):
        return Plan()
    return delivery.kept_plan(ctx) or delivery.new_plan(runtime, ctx)


def _is_held_out(ctx: Context, event: Event) -> bool:
    digest = hashlib.sha256(event.session_id.encode(errors="replace")).digest()
    return int.from_bytes(digest[:4], "big") / 2**32 < ctx.settings.holdout


def _once(ctx: Context, key: str, apply: Callable[[], Answer]) -> Answer:
    with ctx.store.transaction():
        if earlier := ctx.store.rows("SELECT answer FROM events WHERE id = ?", key):
            return (earlier[0][0] and from_json(earlier[0][0], Answer)) or NOTHING
        answer = apply()
        kept = evolve(answer, injections=tuple(i for i in answer.injections if not i.private))
        stored = None if kept == NOTHING else to_json(kept)
        ctx.store.execute("INSERT INTO events VALUES (?, ?, ?)", key, ctx.now, stored)
    return answer


def _apply(runtime: Runtime, ctx: Context, event: Event, agent_pid: int) -> Answer:
    ctx.session = session = _pinned_session(ctx, event)
    answer = NOTHING
    if session.turn_open and event.kind in (EventKind.PROMPT, EventKind.END):
        stop = Event(kind=EventKind.STOP, session_id=event.session_id, interrupted=True)
        _count(ctx, session, stop)
        delivery.deliver(ctx, stop, _ask(runtime, ctx, stop))
    if event.kind is EventKind.STOP and not session.turn_open:
        return delivery.deliver(ctx, event, answer)  # some hosts stop twice
    _count(ctx, session, event)
    sessions.update(
        ctx.store,
        session,
        last_active=ctx.now,
        live=True,
        unreadable=False,
        ended=event.kind is EventKind.END,
        agent_pid=agent_pid,
        log_path=event.log_path or session.log_path,
        version=event.version or session.version,
        headless=session.headless if event.headless is None else event.headless,
    )
    if session.folded_at > ctx.now:  # the clock has gone back, and this event is still unread
        sessions.update(ctx.store, session, folded_at=ctx.now - 1)
    if event.kind is EventKind.START:
        answer = delivery.on_start(runtime, ctx, event)
        if recovery.rebuild_marker(ctx.root).exists():
            ctx.spawn("rebuild")
        if sessions.awaiting_recount(ctx.store, ctx.host.name):
            ctx.spawn("recount")
        if relearning.is_due(ctx):
            ctx.spawn("relearn")
    answer += delivery.deliver(ctx, event, _ask(runtime, ctx, event))
    if event.kind is EventKind.END or (event.kind is EventKind.START and ingest.is_overdue(ctx)):
        ctx.spawn("ingest")
    return answer


def _pinned_session(ctx: Context, event: Event) -> SessionRecord:
    """Read again under the lock, because hooks of parallel calls race to create it."""
    session = sessions.find(ctx.store, ctx.host.name, event.session_id)
    opt_outs.let_in(ctx, event, session)
    if session is None:
        session = SessionRecord(
            host=ctx.host.name,
            session_id=event.session_id,
            repo=ctx.repo.key,
            checkout=str(ctx.repo.checkout),
            start_dir=str(ctx.env.cwd / event.cwd),
            started=ctx.now,
            last_active=ctx.now,
            shadow=ctx.settings.shadow,
            holdout=_is_held_out(ctx, event),
        )
        sessions.insert(ctx.store, session, ctx.repo)
    elif session.repo != ctx.repo.key:
        sessions.remember(ctx.store, ctx.repo)
        sessions.update(ctx.store, session, repo=ctx.repo.key, checkout=str(ctx.repo.checkout))
    return session


def _count(ctx: Context, session: SessionRecord, event: Event) -> None:
    if event.kind is EventKind.STOP:
        values = (session.id, session.turn, session.turn_calls, event.interrupted)
        ctx.store.execute("INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?)", *values)
        sessions.update(ctx.store, session, turn_open=False)
    # A call with no prompt before it opens a turn too: a background task has woken the agent.
    if event.kind in (EventKind.PROMPT, EventKind.CALL) and not session.turn_open:
        sessions.update(ctx.store, session, turn=session.turn + 1, turn_open=True, turn_calls=0)
    if event.kind is EventKind.CALL:
        sessions.update(ctx.store, session, turn_calls=session.turn_calls + 1)


def _ask(runtime: Runtime, ctx: Context, event: Event) -> Answer:
    answer = NOTHING
    for mechanism in runtime.mechanisms:
        with runtime.guard(mechanism.name), ctx.store.transaction():
            if (given := mechanism.on_event(ctx, event)) is not NOTHING:
                answer += given
    return answer


def _afterwards(runtime: Runtime, ctx: Context, event: Event, key: str) -> Answer:
    answer = NOTHING
    for mechanism in runtime.mechanisms:
        with runtime.guard(mechanism.name):
            if (given := mechanism.after_event(ctx, event)) is not NOTHING:
                answer += given
    if answer is NOTHING:
        return answer
    words = Answer(injections=answer.injections, notices=answer.notices)
    delivered = NOTHING
    if ctx.session and words != NOTHING:
        delivered = _once(ctx, f"{key}.after", lambda: delivery.deliver(ctx, event, words))
    if not ctx.treated:
        return delivered
    replacement = answer.replacement if Channel.RESULT in event.channels else None
    if replacement is not None and ctx.session and event.call:
        wrapping = max(event.call.output_chars - len(event.call.output), 0)  # the adapter keeps it
        sizes = (event.call.output_chars, len(replacement) + wrapping)
        sql = "INSERT OR IGNORE INTO replacements VALUES (?, ?, ?, ?, ?)"
        ctx.store.execute(sql, ctx.session.id, key, ctx.now, *sizes)
    return evolve(
        delivered, replacement=replacement, masking=answer.masking, wait_seconds=answer.wait_seconds
    )
