"""Inject learned facts when a session starts. The code that learns them is imported late."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from te_core.config import Settings
from te_core.context import Context
from te_core.mechanism import Job, Mechanism, Status
from te_core.mechanisms.facts.rendered import BLOCK, GIVEN, Given, uses_proposer
from te_core.model import NOTHING, Answer, Event, EventKind, Injection, Notice, Session, Source
from te_core.store import Scope, StoredValue, sessions

_JOB = "facts"
_MAX_GIVEN = 100


@frozen
class _Announced:
    text: str = ""


_ANNOUNCED = StoredValue("facts.announced", _Announced, Scope.REPO_HOST)


def _is_on(ctx: Context) -> bool:
    return ctx.settings.microskills != "off"


class MicroSkills(Mechanism):
    name = "microskills"

    def __init__(self) -> None:
        self.jobs = {_JOB: Job(self._reconcile_job, 600)}

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if event.kind is not EventKind.START or not _is_on(ctx):
            return NOTHING
        if event.source is Source.FORK:
            if parent := sessions.find(ctx.store, ctx.host.name, event.parent_id):
                _record_given(ctx, evolve(ctx, session=parent).load(GIVEN).ids)
            return NOTHING
        block = ctx.load(BLOCK).under(ctx.settings)
        if not event.begins_context or not block.size:
            return NOTHING
        answer = Answer(injections=(Injection("facts", block.text, standing=True),))
        if not ctx.treated:
            return answer
        _record_given(ctx, block.ids)
        if ctx.load(_ANNOUNCED).text == block.text:
            return answer
        ctx.save(_ANNOUNCED, _Announced(block.text))
        text = (
            f"TokenEconomizer: added {block.size} learned fact(s) about {ctx.repo.label} to this "
            f"session's context (review with `{ctx.host.spell('microskills')}`)."
        )
        return evolve(answer, notices=(Notice("facts", text),))

    def study(self, ctx: Context, batch: Session) -> Any:
        if not _is_on(ctx) or not batch.steps:
            return None
        from te_core.mechanisms.facts import library

        return library.study(ctx, batch)

    def learn(self, ctx: Context, batch: Session, studied: Any, first: bool) -> None:
        if studied is None:
            return
        from te_core.mechanisms.facts import library, proposer

        if library.add(ctx, studied) and uses_proposer(ctx.settings) and not ctx.importing:
            proposer.count_session(ctx)
        # A worktree is often deleted as its session ends, and then no `reconcile` follows.
        if not (ctx.importing or ctx.repo.checkout.is_dir() or (_JOB, {}) in ctx.jobs):
            ctx.spawn(_JOB)

    def wants_history(self, settings: Settings) -> bool:
        return settings.microskills != "off"

    def relearn(self, ctx: Context, batch: Session, first: bool) -> None:
        if (studied := self.study(ctx, batch)) is None:
            return
        from te_core.mechanisms.facts import library

        # Evidence has moved with its session, but paths read differently from another checkout.
        if first:
            library.start_over(ctx)
        library.add(ctx, studied)

    def merge(self, ctx: Context, old_repo: str) -> None:
        from te_core.mechanisms.facts import library

        library.inherit(ctx, old_repo)

    def reconcile(self, ctx: Context, at_once: bool) -> None:
        if not _is_on(ctx):
            return
        from te_core.mechanisms.facts import library, proposer

        library.catch_up(ctx)
        library.refresh(ctx)
        if uses_proposer(ctx.settings) and not (ctx.importing or at_once):
            proposer.run_if_due(ctx)

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        from te_core import modelcalls
        from te_core.mechanisms.facts import proposer

        proposer.postpone(ctx)
        if "microskills" in keys:
            modelcalls.resume(ctx)
        if not uses_proposer(ctx.settings):
            return ()
        return (
            "micro-skills calls a model through this agent every "
            f"{ctx.settings.microskills_propose_every} sessions to propose facts, charged to the "
            "session's cost; `microskills=envfacts` learns without model calls",
        )

    def status(self, ctx: Context) -> Status:
        from te_core.mechanisms.facts import tables

        size = ctx.load(BLOCK).under(ctx.settings).size
        count = tables.learned_from(ctx.store, ctx.repo.key)
        row = f"{size} fact(s) injected at session start ({count} sessions learned from)"
        return Status(rows=[("microskills", row)], data={"facts": size})

    def _reconcile_job(self, ctx: Context, arguments: Mapping[str, Any]) -> None:
        self.reconcile(ctx, at_once=False)


def _record_given(ctx: Context, ids: tuple[str, ...]) -> None:
    if ids:
        ctx.save(GIVEN, Given(tuple(dict.fromkeys(ctx.load(GIVEN).ids + ids))[-_MAX_GIVEN:]))
