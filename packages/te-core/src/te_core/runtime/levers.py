"""Put every lever into force, choose its `auto` value, and say what came of it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from te_core import placements
from te_core.accounting import starts
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.history import RECENT_REQUESTS, History, latest_version, stored_traces
from te_core.accounting.lever import CHOSEN, Chosen, Lever, Risk
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import assumed_from
from te_core.context import Context
from te_core.levers import BY_KEY, LEVERS
from te_core.mechanism import Mechanism, Status
from te_core.mechanisms import pruning
from te_core.model import NOTHING, Answer, Capability, Event, EventKind, Finding, Plan
from te_core.runtime import delivery, worktree_hook

_PLACED = [lever for lever in LEVERS if not lever.own_mechanism]
_KEYS = {lever.key.name for lever in _PLACED}
_RISKS = {
    Risk.CONTEXT: "less context can cost the agent detail",
    Risk.MODEL: "a cheaper model can need more steps, or do worse",
}


class Levers(Mechanism):
    name = "levers"

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if starts.is_start(ctx, event):
            starts.note(ctx, event, {lever.name: _started_with(ctx, lever) for lever in LEVERS})
        answers = (lever.on_event(ctx, event) for lever in _listening(ctx))
        return sum((answer for answer in answers if answer is not NOTHING), NOTHING)

    def after_event(self, ctx: Context, event: Event) -> Answer:
        # A new worktree's settings are written as soon as it is seen.
        made = event.call is not None and "worktree add" in event.call.command
        if (made or event.kind is EventKind.START) and any(placements.new_worktrees(ctx, _KEYS)):
            ctx.spawn("ingest")
        answers = (lever.after_event(ctx, event) for lever in _switched_on(ctx))
        return sum((answer for answer in answers if answer is not NOTHING), NOTHING)

    def on_start_plan(self, ctx: Context) -> Plan:
        values = {lever.key.name: lever.in_force(ctx) for lever in _PLACED}
        values = {k: v for k, v in values.items() if v and placements.goes_by_plan(ctx, k, v)}
        masking = "clear_when_cold" in values and ctx.host.can(Capability.MASK_HISTORY)
        return Plan(settings=values, budget=values.get("context_budget", 0), masking=masking)

    def reconcile(self, ctx: Context, at_once: bool) -> None:
        if automatic := [lever for lever in _PLACED if lever.learns(ctx.settings)]:
            ctx.save(CHOSEN, _chosen(ctx, automatic))
        if not ctx.settings.shadow:
            _write(ctx)
            for lever in _listening(ctx):
                lever.after_ingest(ctx)
            write_new_worktrees(ctx)

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        for lever in (lever for lever in LEVERS if lever.key.name in keys):
            placements.try_again(ctx, lever.key.name)
            lever.on_setting(ctx)
        for other in placements.other_checkouts(ctx):
            _write(other)
        return ()

    def after_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        notes = []
        for lever in _switched_on(ctx):
            key, why_not = lever.key.name, lever.unavailable(ctx.host.info)
            named = key in keys or lever.key.formerly in keys
            if not named and ("profile" not in keys or (why_not and lever.risk is Risk.NONE)):
                continue
            if why_not := why_not or placements.problem(ctx, key):
                notes.append(why_not)
            elif ctx.settings.shadow:
                notes.append(f"in shadow, {key} is not applied")
            else:
                notes.append(f"{key}, from the next session: {lever.described(ctx)}")
                notes += lever.needs_upgrade(ctx.host.info, latest_version(ctx))
                notes += [_RISKS[lever.risk]] if lever.risk in _RISKS else []
        return notes

    def tidy(self, ctx: Context) -> None:
        placements.tidy(ctx)

    def status(self, ctx: Context) -> Status:
        problems = _problems(ctx)
        rows = planned_rows(ctx)
        data = {
            lever.key.name: {"value": lever.in_force(ctx), "problem": problems.get(lever.key.name)}
            for lever in _PLACED
        }
        rows += [("warning", text) for text in problems.values()]
        return Status(rows=rows, data={"levers": data})

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        return [Finding(topic=key, text=text, ok=False) for key, text in _problems(ctx).items()]


def _started_with(ctx: Context, lever: Lever) -> object:
    """A resumed session reads its settings files anew, but keeps its plan."""
    key, value, plan = lever.key.name, lever.in_force(ctx), delivery.kept_plan(ctx)
    if plan is None or lever.own_mechanism or not ctx.host.can(Capability.SESSION_PLAN):
        return value
    by_plan = key in plan.settings or (value and placements.goes_by_plan(ctx, key, value))
    return plan.settings.get(key) if by_plan else value


def planned_rows(ctx: Context) -> list[tuple[str, str]]:
    if not ctx.settings.enabled:
        return [("warning", "te is switched off here, by `enabled=false` or TE_DISABLE")]
    host, version, rows = ctx.host.info, latest_version(ctx), []
    for lever in (lever for lever in _switched_on(ctx) if not lever.unavailable(host)):
        rows.append(("lever", f"{lever.key.name}: {lever.described(ctx)}"))
        rows += [("warning", text) for text in lever.needs_upgrade(host, version)]
    return rows


def _switched_on(ctx: Context) -> list[Lever]:
    return [lever for lever in _PLACED if lever.setting(ctx.settings) is not None]


def _listening(ctx: Context) -> list[Lever]:
    return [x for x in _PLACED if x.listens_while_off or x.setting(ctx.settings) is not None]


def _problems(ctx: Context) -> dict[str, str]:
    levers = (lever for lever in LEVERS if ctx.settings.value(lever.key.name) != lever.key.off)
    found = {lever.key.name: placements.problem(ctx, lever.key.name) for lever in levers}
    return {key: text for key, text in found.items() if text}


def _chosen(ctx: Context, levers: Sequence[Lever]) -> Chosen:
    prices = Prices.load(ctx.root)
    traces = list(stored_traces(ctx, prices, RECENT_REQUESTS).values())
    history = History(host=ctx.host, version=latest_version(ctx), traces=traces)
    replay = history.replay(prices, ctx.settings, assumed_from(traces, Assumptions()))
    # The catalog is measured anew when the agent's set-up changes, and before any session.
    prefix = max(history.usual_prefix(), pruning.catalog_of(ctx).tokens)
    return Chosen({lever.key.name: lever.choice(ctx, history, replay) for lever in levers}, prefix)


def write_new_worktrees(ctx: Context) -> None:
    for worktree in placements.new_worktrees(ctx, _KEYS):
        _write(worktree)


def _write(ctx: Context) -> None:
    worktree_hook.keep(ctx, wanted=BY_KEY["context_budget"].wanted(ctx) is not None)
    for lever in _PLACED:
        key = lever.key.name
        placements.attempt(ctx, key, partial(placements.write_value, ctx, key, lever.wanted(ctx)))
