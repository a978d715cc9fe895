"""Connect playbooks and the archive to the runtime. A hook never imports the miner."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from attrs import evolve

from te_core.config import Settings
from te_core.context import Context
from te_core.mechanism import Mechanism, Status
from te_core.model import NOTHING, Answer, Event, EventKind, Session


def _is_on(ctx: Context) -> bool:
    return ctx.settings.playbooks == "on"


class Playbooks(Mechanism):
    name = "playbooks"

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if event.kind not in (EventKind.START, EventKind.PROMPT) or not _is_on(ctx):
            return NOTHING
        from te_core.mechanisms.playbooks import offering

        answer = offering.on_start if event.kind is EventKind.START else offering.on_prompt
        return answer(ctx, event)

    def study(self, ctx: Context, batch: Session) -> Any:
        if not _is_on(ctx) or not batch.steps:
            return None
        from te_core.mechanisms.playbooks import learning

        return learning.study(ctx, batch)

    def learn(self, ctx: Context, batch: Session, studied: Any, first: bool) -> None:
        if studied:
            from te_core.mechanisms.playbooks import learning

            learning.learn(ctx, studied)

    def wants_history(self, settings: Settings) -> bool:
        return settings.playbooks == "on"

    def relearn(self, ctx: Context, batch: Session, first: bool) -> None:
        # A turn is stored in the place of its earlier reading, so nothing counts twice. What
        # precedes a log's first prompt belongs to no stored turn.
        if first:
            start = batch.steps.index(batch.prompts[0]) if batch.prompts else len(batch.steps)
            batch = evolve(batch, steps=batch.steps[start:])
        self.learn(ctx, batch, self.study(ctx, batch), first)

    def merge(self, ctx: Context, old_repo: str) -> None:
        from te_core.mechanisms.playbooks import learning

        learning.inherit(ctx, old_repo)

    def reconcile(self, ctx: Context, at_once: bool) -> None:
        if _is_on(ctx):
            from te_core.mechanisms.playbooks import learning

            proposer = "distiller" in ctx.settings.microskills
            learning.reconcile(ctx, may_ask=proposer and not (ctx.importing or at_once))

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        if "archive_days" in keys:
            self.tidy(ctx)
        if "playbooks" not in keys or not _is_on(ctx):
            return ()
        return (
            f"commands and outcomes are now kept for {ctx.settings.archive_days} days, with only "
            "their harmless values",
        )

    def tidy(self, ctx: Context) -> None:
        if ctx.store.value(
            "SELECT EXISTS (SELECT 1 FROM archive UNION ALL SELECT 1 FROM playbooks)"
        ):
            from te_core.mechanisms.playbooks import learning

            learning.tidy(ctx)

    def status(self, ctx: Context) -> Status:
        from te_core.mechanisms.playbooks.library import Library

        counts = Library(ctx.store, ctx.repo.key).counts()
        row = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        rows = [("playbooks", row or "none proposed yet")] if _is_on(ctx) else []
        return Status(rows=rows, data={"playbooks": counts})
