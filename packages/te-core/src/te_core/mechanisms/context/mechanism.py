"""Run the gauge, the anchor and the research skill in a session."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from te_core import placements, readings
from te_core.accounting import starts
from te_core.accounting.lever import Lever
from te_core.context import Context
from te_core.mechanism import Mechanism, Status
from te_core.mechanisms.context import anchoring, checkpoints, gauge, research
from te_core.model import NOTHING, Answer, Capability, Event, EventKind, Finding, Plan, Source
from te_core.store import sessions

_MEASURED = (EventKind.START, EventKind.PROMPT, EventKind.CALL, EventKind.HISTORY, EventKind.STOP)
_GAUGE_TOOL_TOKENS = 80


class Governor(Mechanism):
    name = "context"

    def __init__(self, budget: Lever) -> None:
        self._budget = budget

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if event.kind not in _MEASURED:
            return NOTHING
        settings, answer = ctx.settings, NOTHING
        if event.kind is EventKind.START and event.source is Source.FORK:
            _inherit(ctx, event.parent_id)
        if starts.is_start(ctx, event):
            plan = self.on_start_plan(ctx) if ctx.treated else Plan()
            listed = {"research": research.listed_tokens(ctx, plan)}
            starts.note(ctx, event, listed | {"gauge": plan.gauge_tool * _GAUGE_TOOL_TOKENS})
        if anchoring.is_on(settings):
            anchoring.note(ctx, event)
        if settings.gauge != "off" or self._budget.setting(settings):
            answer = gauge.tell(ctx, event, readings.follow(ctx, event), self._budget)
        return answer

    def after_event(self, ctx: Context, event: Event) -> Answer:
        if ctx.session is None or not anchoring.is_on(ctx.settings):
            return NOTHING
        if event.kind is EventKind.CALL and event.call:
            for point in checkpoints.points_in(event.call):
                anchoring.add_point(ctx, point)
        return anchoring.after_compaction(ctx, event)

    def on_start_plan(self, ctx: Context) -> Plan:
        settings, host = ctx.settings, ctx.host
        wants_gauge = settings.gauge == "advise" or settings.research == "on"
        return Plan(
            gauge_tool=wants_gauge and host.can(Capability.GAUGE_TOOL),
            research=None if host.implements("te_research_files") else research.definition(ctx),
        )

    def reconcile(self, ctx: Context, at_once: bool) -> None:
        research.reconcile(ctx)

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        if {research.KIND, "research_model", "profile"} & set(keys):
            # This is ahead of pruning, which spares a skill listing that holds the research skill.
            here = [ctx] if ctx.settings.enabled and ctx.ownership.files(ctx.host.name) else []
            for checkout in (*here, *placements.other_checkouts(ctx)):
                research.reconcile(checkout)
        return ()

    def status(self, ctx: Context) -> Status:
        settings, anchored = ctx.settings, anchoring.is_on(ctx.settings)
        parts = [f"gauge={settings.gauge}", *(["anchor"] if anchored else [])]
        parts += ["research"] if settings.research == "on" else []
        rows = [("context", "; ".join(parts)), *(("warning", f.text) for f in self.doctor(ctx))]
        data = {"gauge": settings.gauge, "budget": self._budget.wanted(ctx), "anchor": anchored}
        return Status(rows=rows, data={"context": data})

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        problem = placements.problem(ctx, research.KIND)
        return [Finding(topic=research.KIND, text=problem, ok=False)] if problem else []


def _inherit(ctx: Context, parent_id: str) -> None:
    """A fork has its parent's task."""
    parent = sessions.find(ctx.store, ctx.host.name, parent_id)
    if parent and anchoring.is_on(ctx.settings) and not ctx.load(anchoring.NOTES).origin:
        notes = evolve(ctx, session=parent).load(anchoring.NOTES)
        ctx.save(anchoring.NOTES, evolve(notes, origin=notes.origin or parent_id))
