"""Keeping a session's notes while the anchor is on, and giving them after a compaction."""

from __future__ import annotations

import time
from contextlib import suppress

from attrs import evolve

from te_core.batches import read_batches
from te_core.config import Settings
from te_core.context import Context
from te_core.mechanisms.context import anchor
from te_core.mechanisms.context.anchor import Notes
from te_core.model import (
    NOTHING,
    Answer,
    Call,
    Channel,
    Event,
    EventKind,
    Injection,
    Prompt,
    Refusal,
    Source,
)
from te_core.store import Scope, SessionRecord, StoredValue, sessions

KIND = "anchor"
NOTES = StoredValue("context.notes", Notes, Scope.SESSION)
# The agent is waiting, so a log that takes longer than this to read is given up on.
_READING_SECONDS = 5


def is_on(settings: Settings) -> bool:
    if settings.anchor == "auto":
        return bool(settings.value("context_budget") != "off")
    return settings.anchor == "on"


def note(ctx: Context, event: Event) -> None:
    """What hooks note stands in for a log that cannot be read."""
    notes = earlier = ctx.load(NOTES)
    if event.kind is EventKind.CALL and event.call:
        notes = anchor.with_call(notes, event.call, str(ctx.repo.checkout))
    elif event.kind is EventKind.PROMPT:
        notes = anchor.with_prompt(notes, event.prompt)
    elif event.kind is EventKind.START and event.source is Source.CLEAR:
        notes = Notes(since=ctx.now)
    elif event.kind is EventKind.START and event.source is Source.COMPACT:
        notes = evolve(notes, due=True)
    if notes != earlier:
        ctx.save(NOTES, anchor.storable(notes))


def add_point(ctx: Context, text: str) -> None:
    with ctx.store.transaction():
        ctx.save(NOTES, anchor.with_point(ctx.load(NOTES), text))


def after_compaction(ctx: Context, event: Event) -> Answer:
    """The anchor, at the first event since a compaction that can carry it. No lock may be held."""
    assert ctx.session is not None
    is_own = Channel.MODEL in event.channels and not (event.call and event.call.agent)
    if not is_own or not (noted := ctx.load(NOTES)).due:
        return NOTHING
    ctx.require_own_process()
    deadline = time.monotonic() + _READING_SECONDS
    notes = _from_log(ctx, ctx.session, noted, deadline)
    if first := sessions.find(ctx.store, ctx.host.name, noted.origin):
        # Not every agent copies the conversation into a fork's log.
        notes = evolve(notes, task=_from_log(ctx, first, noted, deadline).task or notes.task)
    with ctx.store.transaction():
        ctx.save(NOTES, evolve(ctx.load(NOTES), due=False))
    text = anchor.render(notes)
    return Answer(injections=(Injection(KIND, text, private=True),)) if text else NOTHING


def _from_log(ctx: Context, session: SessionRecord, noted: Notes, deadline: float) -> Notes:
    notes = Notes(points=noted.points)
    with suppress(Refusal, OSError):
        log = ctx.host.locate(ctx.env, session.session_id, session.log_path)
        for part in read_batches(ctx.host, log, {}) if log else ():
            for step in part.session.steps:
                if step.at and step.at < noted.since:
                    continue
                if isinstance(step, Prompt):
                    notes = anchor.with_prompt(notes, step.text)
                elif isinstance(step, Call) and not step.agent:
                    notes = anchor.with_call(notes, step, str(ctx.repo.checkout))
                if time.monotonic() > deadline:
                    return evolve(noted, task=notes.task)
    files = tuple(dict.fromkeys((*(f for f in noted.files if f not in notes.files), *notes.files)))
    return evolve(notes, files=files) if notes.turns else noted
