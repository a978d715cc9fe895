"""Gather evidence of which tools are used, and bring back a pruned one that is asked for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from attrs import evolve

from te_core import placements
from te_core.accounting import starts
from te_core.context import DEFERRED, PRUNED, Context, Pruned
from te_core.mechanism import Job, Mechanism, Status
from te_core.mechanisms.pruning import (
    applying,
    catalog,
    deferring,
    evidence,
    lists,
    naming,
    policy,
    probing,
    quiet,
    summary,
)
from te_core.mechanisms.pruning.applying import listed
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import (
    NOTHING,
    Answer,
    Call,
    Capability,
    Catalog,
    Event,
    EventKind,
    Finding,
    Notice,
    Plan,
    Prompt,
    Refusal,
    Session,
    Source,
)
from te_core.store.stored_values import Scope, owner_of
from te_core.text import one_line

LAUNCHED = "TE_LAUNCHED"
"""Set by `te run` to the host's name, so that hooks know that launch flags are in force."""


class Pruner(Mechanism):
    name = "toolprune"

    def __init__(self) -> None:
        self.jobs = {applying.WAITER: Job(applying.wait_for_quiet, 3 * quiet.OVERDUE_SECONDS)}

    def on_event(self, ctx: Context, event: Event) -> Answer:
        # A plan stays with its session. A settings file is read anew by a resumed one.
        same_plan = event.source is Source.RESUME and ctx.host.can(Capability.PRUNE_BY_PLAN)
        if event.kind is EventKind.START and event.source is not Source.COMPACT and not same_plan:
            ctx.save(PRUNED, _in_force(ctx))
            if event.source is Source.RESUME:
                deferring.note(ctx, ctx.load(DEFERRED).names)
            elif ctx.treated and (names := lists.to_defer(ctx)):
                deferring.note(ctx, names)
        if event.kind is EventKind.PROMPT and (deferred := ctx.load(DEFERRED).names):
            items = (item for item in ctx.load(KNOWN).items if item.name in deferred)
            if asked_for := naming.named_in(_text_of(event), items):
                evidence.record(ctx, (), asked_for)
        if event.catalog:
            sent = [item.name for item in event.catalog.items if event.catalog.sent]
            _check_against(ctx, event.catalog, sent)
            _offered(ctx, event.catalog, ctx.now)
        return NOTHING

    def after_event(self, ctx: Context, event: Event) -> Answer:
        if ctx.session is None or ctx.settings.shadow:
            return NOTHING
        if event.kind is EventKind.START:
            _drop_unsafe_entries(ctx)
        if event.kind not in (EventKind.PROMPT, EventKind.CALL):
            return NOTHING
        pruned = ctx.load(PRUNED).names
        if event.call:
            wanted = set(event.call.uses) if set(event.call.uses) & set(pruned) else set()
        else:
            # Some agents report the first prompt before the start.
            if not (pruned or starts.of_session(ctx.store, ctx.session.id)):
                pruned = _in_force(ctx).names
            items = ctx.load(KNOWN).items if pruned else ()
            gone = (item for item in items if policy.is_gone(item, pruned))
            wanted = naming.named_in(_text_of(event), gone)
        notice = _bring_back(ctx, wanted) if wanted else None
        return Answer(notices=(notice,)) if notice else NOTHING

    def on_start_plan(self, ctx: Context) -> Plan:
        return Plan(pruned=lists.unwritten(ctx), deferred=tuple(sorted(lists.to_defer(ctx))))

    def study(self, ctx: Context, batch: Session) -> bool:
        """Whether the stored catalog stands in for one that the session did not show."""
        if batch.catalog or evidence.has_offer(ctx) or not (ctx.session and ctx.session.live):
            return False
        if ctx.settings.toolprune != "off" and ctx.repo.checkout.is_dir():
            probing.refresh_if_stale(ctx)
        return True

    def learn(self, ctx: Context, batch: Session, studied: Any, first: bool) -> None:
        used = {name for s in batch.steps if isinstance(s, Call | Prompt) for name in s.uses}
        evidence.record(ctx, (), used)
        if batch.catalog:
            if first:
                _check_against(ctx, batch.catalog, batch.sent)
                deferring.check_against(ctx, batch.catalog, batch.sent)
            _offered(ctx, deferring.at_full_size(ctx, batch.catalog), batch.log.modified or ctx.now)
            deferring.correct_credit(ctx)
        elif studied:
            _offered(ctx, Catalog(items=ctx.load(KNOWN).items), None)
        if ctx.session and ctx.session.live and not ctx.settings.shadow:
            _want_back(ctx, used & set(ctx.load(PRUNED).names))

    def merge(self, ctx: Context, old_repo: str) -> None:
        old = KNOWN.load(ctx.store, owner_of(Scope.REPO_HOST, old_repo, ctx.host.name, "", None))
        if not ctx.load(KNOWN).items:
            ctx.save(KNOWN, old)

    def reconcile(self, ctx: Context, at_once: bool) -> None:
        if at_once:
            probing.refresh_after_import(ctx)
        deferring.reconcile(ctx)
        if pause := applying.reconcile(ctx, at_once=at_once):
            ctx.spawn(applying.WAITER, pause=pause)

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        if deferring.KEY in keys:
            deferring.try_again(ctx)
        notes = []
        for each in (ctx, *placements.other_checkouts(ctx)):
            with lists.changing(each):
                try:
                    if "toolprune" in keys and each.settings.toolprune == "off":
                        lists.write(each, ())
                    elif each is not ctx:
                        applying.drop_invalid(each)
                except (Refusal, OSError) as error:
                    notes.append(f"pruning stays in {each.repo.checkout}: {error}")
        return notes

    def status(self, ctx: Context) -> Status:
        seen, applied, proposed = evidence.observed(ctx), lists.applied(ctx), lists.proposed(ctx)
        text = (
            f"{seen.sessions} sessions ({seen.prompts} prompts) observed, "
            f"catalog: {summary.catalog_text(ctx)}; "
            f"proposed {ctx.host.info.prune_noun}: {listed(proposed)}; applied: {listed(applied)}"
        )
        told = placements.problem(ctx, lists.PURPOSE)  # with those of the other levers
        warnings = [w for w in summary.warnings(ctx) if w != told] if applied or proposed else []
        deferred = sorted(summary.deferred(ctx))
        on_demand = [("on demand", listed(deferred))] if deferred else []
        return Status(
            rows=[("toolprune", text), *on_demand, *(("warning", text) for text in warnings)],
            data={"pruned": sorted(applied), "proposed": sorted(proposed), "deferred": deferred},
        )

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        known = ctx.load(KNOWN)
        text = known.unprobed or ("present" if known.items else "not probed")
        return [Finding(topic="catalog", text=text)]


def _text_of(event: Event) -> str:
    return f"{event.prompt}\n{event.expansion}"


def _in_force(ctx: Context) -> Pruned:
    items, names = ctx.load(KNOWN).by_name, set(lists.written(ctx))
    if names and ctx.host.distrust(ctx.env, ctx.repo.checkout):
        names = set()
    by_plan = ctx.treated and ctx.host.can(Capability.PRUNE_BY_PLAN)
    if by_plan or ctx.env.get(LAUNCHED) == ctx.host.name:
        names.update(lists.unwritten(ctx))
    return Pruned(tuple(sorted(names)), policy.size(items, names))


def _check_against(ctx: Context, offer: Catalog, sent: Collection[str]) -> None:
    """If a pruned item was sent all the same, credit only what went, and take all pruning out.

    Half of it can do harm: a tool may describe at length what a hidden skill would have.
    """
    pruned = ctx.load(PRUNED)
    ignored = set(sent) & set(pruned.names)
    if not ignored or ctx.session is None:
        return
    if [start.resumed for start in starts.of_session(ctx.store, ctx.session.id)] != [False]:
        return  # the log may show what an earlier start was sent
    items = ctx.load(KNOWN).by_name
    stayed = [item for item in offer.items if item.name in ignored and item.name in items]
    grown = sum(max(item.tokens - items[item.name].tokens, 0) for item in stayed)
    gone = tuple(name for name in pruned.names if name not in ignored)
    ctx.save(PRUNED, Pruned(gone, policy.size(items, gone) - grown))
    starts.correct(ctx, "pruning", ctx.load(PRUNED).tokens)
    placements.withdraw(ctx, lists.PURPOSE, f"it still sent {one_line(listed(ignored), 80)}")


def _offered(ctx: Context, offer: Catalog, at: float | None) -> None:
    """Record what the session could have used, and at a known time update the catalog too."""
    pruned = ctx.load(PRUNED).names
    evidence.record(ctx, (i.name for i in offer.items if not policy.is_gone(i, pruned)), ())
    if at is not None:
        catalog.note(ctx, offer, at, {*pruned, *lists.applied(ctx), *ctx.load(DEFERRED).names})


def _bring_back(ctx: Context, wanted: Collection[str]) -> Notice | None:
    if not policy.returning(ctx.load(KNOWN).by_name, lists.applied(ctx), wanted):
        return None
    ctx.require_own_process()
    try:
        return _restored_notice(ctx, lists.restore(ctx, wanted))
    except Refusal as refusal:
        return Notice("restored", f"TokenEconomizer: cannot restore {listed(wanted)}: {refusal}")


def _want_back(ctx: Context, wanted: Collection[str]) -> None:
    """Mark what a log shows was tried. The `reconcile` after the ingest takes it off the list."""
    if back := policy.returning(ctx.load(KNOWN).by_name, lists.applied(ctx), wanted):
        marks = lists.marks(ctx)
        lists.set_marks(ctx, evolve(marks, kept=tuple(sorted({*marks.kept, *back}))))
        ctx.announce(_restored_notice(ctx, back))


def _restored_notice(ctx: Context, names: Collection[str]) -> Notice:
    return Notice(
        "restored",
        f"TokenEconomizer: {listed(names)} had been pruned and was asked for, so it is restored "
        "and stays. A session that began without it may need a restart to see it.",
    )


def _drop_unsafe_entries(ctx: Context) -> None:
    """The user's own settings may have changed, so that an entry of ours no longer fits them."""
    items = ctx.load(KNOWN).by_name
    unsafe = {n for n in lists.written(ctx) if n in items and not lists.can_prune(ctx, items[n])}
    if unsafe:
        ctx.require_own_process()
        with lists.changing(ctx):
            lists.write(ctx, policy.closed(items, lists.applied(ctx) - unsafe))
