"""A checkout's list of pruned items: what is on it, what is proposed, and changing it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager

from attrs import evolve, frozen

from te_core import documents, placements
from te_core.context import Context
from te_core.mechanisms.pruning import deferring, evidence, policy
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import Capability, CatalogItem, Entry, Refusal, SettingsFile
from te_core.safe_files import locked
from te_core.store import Scope, StoredValue

PURPOSE = "toolprune"


@frozen
class Marks:
    unwritten: tuple[str, ...] = ()
    """Pruned by a bridge or by launch flags. What is in a file, the ownership journal knows."""
    kept: tuple[str, ...] = ()
    chosen: tuple[str, ...] = ()
    """Applied by name, so neither evidence nor the profile takes them off again."""
    pending_since: float = 0
    announced: tuple[str, ...] = ()


_MARKS = StoredValue("toolprune", Marks, Scope.CHECKOUT, lasting=True)


def settings_file(ctx: Context) -> SettingsFile | None:
    if not ctx.host.can(Capability.PRUNE_BY_FILE):
        return None
    return ctx.host.settings_file(ctx.env, ctx.repo.checkout)


def marks(ctx: Context) -> Marks:
    return _holder(ctx).load(_MARKS)


def set_marks(ctx: Context, new: Marks) -> None:
    _holder(ctx).save(_MARKS, new)


def changing(ctx: Context) -> AbstractContextManager[None]:
    """Hold this from reading a list to writing it: hooks, ingests and commands all change it."""
    return locked(ctx.root.run / f"toolprune-{ctx.host.name}.lock", 60)


def written(ctx: Context) -> dict[str, tuple[Entry, ...]]:
    file = settings_file(ctx)
    return ctx.ownership.owned(file.path, PURPOSE) if file else {}


def applied(ctx: Context) -> set[str]:
    return {*written(ctx), *marks(ctx).unwritten}


def unwritten(ctx: Context) -> tuple[str, ...]:
    """What a plan or launch flags are to leave out of a session that starts now."""
    own = marks(ctx)
    return tuple(n for n in own.unwritten if ctx.settings.toolprune != "off" or n in own.chosen)


def to_defer(ctx: Context) -> set[str]:
    return deferring.planned(ctx, marks(ctx).kept, applied(ctx)) if deferring.is_on(ctx) else set()


def is_outdated(ctx: Context) -> bool:
    """Whether an item on the list now takes other entries than those that were written."""
    items, before = ctx.load(KNOWN).by_name, written(ctx)
    wanted = entries(ctx, (items[name] for name in before if name in items))
    return any(entry not in own for name, own in wanted.items() for entry in before[name])


def entries(ctx: Context, items: Iterable[CatalogItem]) -> dict[str, list[Entry]]:
    in_file = (item for item in items if not item.launch_only)
    found = {i.name: ctx.host.prune_entries(ctx.env, ctx.repo.checkout, i) for i in in_file}
    return {name: own for name, own in found.items() if own}


def can_prune(ctx: Context, item: CatalogItem) -> bool:
    if item.launch_only:
        return ctx.host.can(Capability.PRUNE_BY_LAUNCH)
    if ctx.host.can(Capability.PRUNE_BY_FILE):
        return settings_file(ctx) is not None and bool(entries(ctx, [item]))
    return ctx.host.can(Capability.PRUNE_BY_PLAN)


def still_valid(ctx: Context) -> set[str]:
    """The applied items, less those that have since been protected, used, or become unsafe."""
    if placements.why_withdrawn(ctx, PURPOSE):
        return set()
    items, seen = ctx.load(KNOWN).by_name, evidence.observed(ctx)
    chosen = set(marks(ctx).chosen) - policy.protected(items, ctx.settings)
    off = ctx.settings.toolprune == "off"
    unused = set() if off else policy.allowed(items, ctx.settings, deferring.works(ctx)) - seen.used
    fine = {name for name in (chosen | unused) & items.keys() if can_prune(ctx, items[name])}
    now = applied(ctx)
    unknown = set() if off else now - items.keys()
    return policy.closed(items, ((now & fine) | unknown) - set(marks(ctx).kept))


def proposed(ctx: Context) -> set[str]:
    """The items that qualify and are not applied yet."""
    if placements.why_withdrawn(ctx, PURPOSE):
        return set()
    items, seen, settings = ctx.load(KNOWN).by_name, evidence.observed(ctx), ctx.settings
    kept = set(marks(ctx).kept)
    kept |= {items[name].within for name in kept if name in items}
    allowed = policy.allowed(items, settings, deferring.works(ctx))
    names = {
        name
        for name in (allowed & policy.paying(items, settings)) - kept
        if policy.is_unneeded(items[name], seen.of(name), settings) and can_prune(ctx, items[name])
    }
    now = applied(ctx)
    names -= _users_own(ctx, [items[name] for name in names - now])
    return policy.closed(items, names | now) - now


def write(ctx: Context, names: Collection[str]) -> set[str]:
    """Make the list exactly `names`, as far as it can be. Returns what it then is."""
    items = ctx.load(KNOWN).by_name
    unwritten = set(names)
    if settings_file(ctx):
        before = written(ctx)
        wanted = {
            name: list(own) for name, own in before.items() if name in set(names) - items.keys()
        }
        wanted |= entries(ctx, (items[name] for name in sorted(names) if name in items))
        placements.record(ctx, PURPOSE, placements.write(ctx, PURPOSE, wanted))
        unwritten = {name for name in names if name in items and items[name].launch_only}
    old = marks(ctx)
    chosen = tuple(name for name in old.chosen if name in names)
    set_marks(ctx, evolve(old, unwritten=tuple(sorted(unwritten)), chosen=chosen))
    return applied(ctx)


def restore(ctx: Context, names: Iterable[str]) -> set[str]:
    """Take `names` off the list, with what depends on them, and keep them. Returns those taken."""
    names = set(names)
    with changing(ctx):
        now = applied(ctx)
        back = policy.returning(ctx.load(KNOWN).by_name, now, names)
        # Marked first: if the write fails, the next ingest tries it again.
        old = marks(ctx)
        set_marks(ctx, evolve(old, kept=tuple(sorted({*old.kept, *names, *back}))))
        write(ctx, now - back)
    return back


def _users_own(ctx: Context, items: list[CatalogItem]) -> set[str]:
    """The items for which the user has an entry of their own, which is never overridden."""
    file = settings_file(ctx)
    if file is None or not items:
        return set()
    try:
        data = documents.load(file.path, file.format)
    except (Refusal, OSError):
        return set()  # writing will fail, and say why
    return {name for name, own in entries(ctx, items).items() if all(_has(data, e) for e in own)}


def _has(data: object, entry: Entry) -> bool:
    for key in entry.path:
        if not isinstance(data, dict) or key not in data:
            return False
        data = data[key]
    return not entry.member or (isinstance(data, list) and entry.value in data)


def _holder(ctx: Context) -> Context:
    """The context of the checkout whose list applies here."""
    file = settings_file(ctx)
    if file is None or file.checkout is None:
        return ctx
    return evolve(ctx, repo=evolve(ctx.repo, checkout=file.checkout))
