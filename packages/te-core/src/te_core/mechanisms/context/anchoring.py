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
    Event,
    EventKind,
    Injection,
    Prompt,
    Refusal,
    Source,
)
from te_core.store import Scope, StoredValue

KIND = "anchor"
NOTES = StoredValue("context.notes", Notes, Scope.SESSION)
# The agent is waiting, so a log that takes longer than this to read is given up on.
_READING_SECONDS = 5


def is_on(settings: Settings) -> bool:
    if settings.anchor == "auto":
        return bool(settings.value("context_budget") != "off")
    return settings.anchor == "on"


def note(ctx: Context, event: Event) -> None:
    if event.kind is EventKind.CALL and event.call:
        ctx.save(NOTES, anchor.with_call(ctx.load(NOTES), event.call, str(ctx.repo.checkout)))
    elif event.kind is EventKind.PROMPT:
        ctx.save(NOTES, anchor.with_prompt(ctx.load(NOTES), event.prompt))
    elif event.kind is EventKind.START and event.source is Source.CLEAR:
        ctx.save(NOTES, Notes(whole=True))
    elif event.kind is EventKind.START and event.source is Source.NEW:
        ctx.save(NOTES, evolve(ctx.load(NOTES), whole=True))  # its first prompt may be in already


def add_point(ctx: Context, text: str) -> None:
    with ctx.store.transaction():
        ctx.save(NOTES, anchor.with_point(ctx.load(NOTES), text))


def after_compaction(ctx: Context) -> Answer:
    """No lock may be held."""
    notes = ctx.load(NOTES)
    if not notes.whole and (logged := _from_log(ctx)):
        with ctx.store.transaction():
            notes = evolve(logged, points=ctx.load(NOTES).points)
            ctx.save(NOTES, notes)
    text = anchor.render(notes)
    return Answer(injections=(Injection(KIND, text),)) if text else NOTHING


def _from_log(ctx: Context) -> Notes | None:
    """For a session that began before the anchor was on, or as a copy of another."""
    assert ctx.session is not None
    notes = Notes(whole=True)
    with suppress(Refusal, OSError):
        log = ctx.host.locate(ctx.env, ctx.session.session_id, ctx.session.log_path)
        if log is None:
            return None
        ctx.require_own_process()
        deadline = time.monotonic() + _READING_SECONDS
        for part in read_batches(ctx.host, log, {}):
            if time.monotonic() > deadline:
                return None
            for step in part.session.steps:
                if isinstance(step, Prompt):
                    notes = anchor.with_prompt(notes, step.text)
                elif isinstance(step, Call) and not step.agent:
                    notes = anchor.with_call(notes, step, str(ctx.repo.checkout))
        return notes if notes.task else None
    return None
