"""Give the repository map to a session, once."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from te_core import text
from te_core.context import Context
from te_core.mechanism import Job, Mechanism, Status
from te_core.mechanisms.repomap import aider, maps
from te_core.mechanisms.repomap.maps import MAP
from te_core.model import (
    NOTHING,
    Answer,
    Capability,
    Event,
    EventKind,
    Finding,
    Injection,
    Notice,
    Refusal,
    Source,
)
from te_core.store import Scope, StoredValue

_BUILD = "repomap-build"


@frozen
class _Told:
    announced: bool = False
    failure: str = ""


_TOLD = StoredValue("repomap.told", _Told, Scope.REPO)


class RepoMap(Mechanism):
    name = "repomap"

    def __init__(self) -> None:
        self.jobs = {_BUILD: Job(_build, maps.BUILD_SECONDS + 120)}

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if ctx.settings.repomap == "off" or not event.begins_context:
            return NOTHING
        if event.source is Source.COMPACT:
            return NOTHING
        ctx.spawn(_BUILD)  # telling whether the map is stale takes git, so the job does that
        return NOTHING if _waits_for_prompt(ctx) else _give(ctx, ctx.load(MAP).text, standing=True)

    def after_event(self, ctx: Context, event: Event) -> Answer:
        first_prompt = event.kind is EventKind.PROMPT and ctx.session and ctx.session.turn == 1
        if not first_prompt or not _waits_for_prompt(ctx):
            return NOTHING
        cached, identifiers = ctx.load(MAP), maps.identifiers_in(event.prompt)
        drawn = cached.text
        if identifiers and cached.python and ctx.treated:
            ctx.require_own_process()
            with contextlib.suppress(TimeoutError, Refusal):
                timeout = ctx.settings.repomap_timeout
                drawn = maps.draw(ctx, cached.python, identifiers, timeout) or drawn
        return _give(ctx, drawn, standing=False)

    def reconcile(self, ctx: Context, at_once: bool) -> None:
        if ctx.settings.repomap != "off" and ctx.load(MAP).size != ctx.settings.repomap_tokens:
            ctx.spawn(_BUILD)

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        if ctx.settings.repomap == "off" or not any(key.startswith("repomap") for key in keys):
            return ()
        return [finding.text for finding in self.doctor(ctx) if not finding.ok]

    def status(self, ctx: Context) -> Status:
        if ctx.settings.repomap == "off":
            return Status()
        cached = ctx.load(MAP)
        state = f"{text.tokens(cached.text)} tokens, of commit {cached.commit[:10] or '-'}"
        missing = ctx.load(_TOLD).failure or "not built yet"
        return Status(rows=[("repomap", state if cached.text else missing)])

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        try:
            return [Finding(topic="aider", text=f"found in {aider.interpreter(ctx)}")]
        except Refusal as refusal:
            wanted = ctx.settings.repomap != "off"
            said = str(refusal) if wanted else "not found; only the repository map needs it"
            return [Finding(topic="aider", text=said, ok=not wanted)]


def _waits_for_prompt(ctx: Context) -> bool:
    return ctx.settings.repomap == "on" and ctx.host.can(Capability.PROMPT_CONTEXT)


def _give(ctx: Context, drawn: str, *, standing: bool) -> Answer:
    drawn = maps.within(drawn, ctx.settings.repomap_tokens)
    if not drawn:
        return NOTHING
    answer = Answer(injections=(Injection("repomap", drawn, standing=standing),))
    if not ctx.treated or ctx.load(_TOLD).announced:
        return answer
    ctx.save(_TOLD, _Told(announced=True))
    said = f"TokenEconomizer: added a map of {ctx.repo.label} ({text.tokens(drawn)} tokens)."
    return answer + Answer(notices=(Notice("repomap", said),))


def _build(ctx: Context, arguments: Mapping[str, Any]) -> None:
    try:
        maps.rebuild(ctx)
    except TimeoutError:
        return  # another session's job is at it
    except Refusal as refusal:
        told = ctx.load(_TOLD)
        if told.failure != str(refusal):
            ctx.save(_TOLD, _Told(told.announced, str(refusal)))
            ctx.announce(Notice("repomap", f"TokenEconomizer: no new repository map: {refusal}"))
