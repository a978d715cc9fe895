"""The governor's part in events, plans and changes of settings."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from te_core.context import Context
from te_core.mechanism import Mechanism, Status
from te_core.mechanisms.context import (
    anchoring,
    applying,
    budget,
    checkpoints,
    gauge,
    masking,
    placements,
    readings,
    research,
)
from te_core.mechanisms.context.advice import Adviser
from te_core.model import NOTHING, Answer, Capability, Event, EventKind, Finding, Plan, Source
from te_core.store import sessions

_MEASURED = (EventKind.START, EventKind.PROMPT, EventKind.CALL, EventKind.HISTORY, EventKind.STOP)
_PLACED = (budget.KIND, research.KIND)


class Governor(Mechanism):
    name = "context"

    def __init__(self, advice: Adviser) -> None:
        self._advice = advice

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if event.kind not in _MEASURED:
            return NOTHING
        settings, answer = ctx.settings, NOTHING
        if event.kind is EventKind.START and event.source is Source.FORK:
            _inherit(ctx, event.parent_id)
        if anchoring.is_on(settings):
            anchoring.note(ctx, event)
        history = event.kind is EventKind.HISTORY
        if history or {settings.gauge, settings.context_budget, settings.masking} != {"off"}:
            reading = readings.follow(ctx, event)
            answer = gauge.tell(ctx, event, reading, self._advice)
            if history:
                answer += masking.answer(ctx, event.results, reading, self._advice)
            elif _is_compaction(event):
                answer += budget.after_compaction(ctx, reading)
        return answer

    def after_event(self, ctx: Context, event: Event) -> Answer:
        if ctx.session is None or not anchoring.is_on(ctx.settings):
            return NOTHING
        if event.kind is EventKind.CALL and event.call:
            for point in checkpoints.points_in(event.call):
                anchoring.add_point(ctx, point)
        return anchoring.after_compaction(ctx) if _is_compaction(event) else NOTHING

    def on_start_plan(self, ctx: Context) -> Plan:
        settings, host = ctx.settings, ctx.host
        by_plan = host.can(Capability.BUDGET) and not host.implements("te_budget_entries")
        wants_gauge = settings.gauge == "advise" or settings.research == "on"
        return Plan(
            budget=budget.wanted(ctx) if by_plan else 0,
            gauge_tool=wants_gauge and host.can(Capability.GAUGE_TOOL),
            masking=settings.masking == "on" and host.can(Capability.MASK_HISTORY),
            research=None if host.implements("te_research_files") else research.definition(ctx),
        )

    def reconcile(self, ctx: Context, at_once: bool) -> None:
        budget.choose(ctx, self._advice, at_once=at_once)
        applying.reconcile(ctx)

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        settings, notes = ctx.settings, []
        if budget.KIND in keys:
            budget.forget_raise(ctx)
        if {budget.KIND, "profile"} & set(keys) and settings.context_budget != "off":
            budget.choose(ctx, self._advice, at_once=True)
            notes += [applying.budget_note(ctx), "earlier compaction can cost the agent detail"]
        masks = ctx.host.can(Capability.MASK_HISTORY)
        if "masking" in keys and settings.masking == "on" and not masks:
            notes.append(f"masking does nothing on {ctx.host.info.title}: its history is fixed")
        if {*_PLACED, "research_model", "profile"} & set(keys):
            applying.reconcile_everywhere(ctx)
        return notes

    def tidy(self, ctx: Context) -> None:
        placements.tidy(ctx)

    def status(self, ctx: Context) -> Status:
        settings, size = ctx.settings, budget.wanted(ctx)
        anchored = anchoring.is_on(settings)
        parts = [f"gauge={settings.gauge}", f"budget: {budget.described(ctx) if size else 'off'}"]
        parts += ["anchor"] if anchored else []
        parts += [key for key in ("masking", "research") if getattr(settings, key) == "on"]
        rows = [("context", "; ".join(parts)), *(("warning", text) for _, text in _problems(ctx))]
        data = {"gauge": settings.gauge, "budget": size or None, "anchor": anchored}
        return Status(rows=rows, data={"context": data})

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        return [Finding(topic=topic, text=text, ok=False) for topic, text in _problems(ctx)]


def _is_compaction(event: Event) -> bool:
    return event.kind is EventKind.START and event.source is Source.COMPACT


def _problems(ctx: Context) -> list[tuple[str, str]]:
    return [(p, problem) for p in _PLACED if (problem := placements.get(ctx, p).problem)]


def _inherit(ctx: Context, parent_id: str) -> None:
    """A fork has its parent's task, and shares its cache only if the same results are masked."""
    parent = sessions.find(ctx.store, ctx.host.name, parent_id)
    if parent is None:
        return
    theirs = evolve(ctx, session=parent)
    if (masked := theirs.load(masking.MASKED)).ids and not ctx.load(masking.MASKED).ids:
        ctx.save(masking.MASKED, masked)
    if anchoring.is_on(ctx.settings) and not ctx.load(anchoring.NOTES).task:
        ctx.save(anchoring.NOTES, theirs.load(anchoring.NOTES))
