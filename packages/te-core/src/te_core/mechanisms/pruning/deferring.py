"""Which items load on demand, on an agent that allows it, and whether that works here."""

from __future__ import annotations

from collections.abc import Callable, Collection

from attrs import evolve, frozen

from te_core import placements
from te_core.accounting import starts
from te_core.config import Settings
from te_core.context import DEFERRED, PRUNED, Context, Pruned
from te_core.mechanisms.pruning import evidence, policy
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import Catalog, CatalogItem, Deferral, ItemKind, Tier
from te_core.store import Scope, StoredValue
from te_core.text import tokens

KEY = "defer"
# An item that is no larger than this went out by its name alone.
_NAME_TOKENS = 20
# One session on another model, or with fewer tools, says little about the next.
_SESSIONS_JUDGED = 3


@frozen
class _State:
    due: tuple[str, ...] | None = None
    """What the evidence allowed at the last ingest."""
    outcomes: tuple[tuple[float, bool], ...] = ()
    """For the latest sessions: when each began, and whether it could load tools on demand."""


_STATE = StoredValue(KEY, _State, Scope.REPO_HOST)


def is_on(ctx: Context) -> bool:
    if ctx.settings.defer != "on" or ctx.host.info.deferral is None:
        return False
    return not placements.why_withdrawn(ctx, KEY) and placements.goes_by_plan(ctx, KEY, "on")


def works(ctx: Context) -> bool:
    """Whether it is on, and nothing shows that the agent cannot do it here."""
    deferral = ctx.host.info.deferral
    if deferral is None or not is_on(ctx):
        return False
    outcomes = [worked for _, worked in ctx.load(_STATE).outcomes]
    return any(outcomes) if outcomes else deferral.is_in(ctx.load(KNOWN).version)


def has_failed(ctx: Context) -> bool:
    """Whether the latest sessions here show that it does not work, whatever the setting is."""
    outcomes = [worked for _, worked in ctx.load(_STATE).outcomes]
    return bool(outcomes) and not any(outcomes)


def deferrable(
    items: policy.Items,
    deferral: Deferral,
    used: Collection[str],
    settings: Settings,
    is_unneeded: Callable[[CatalogItem], bool] = lambda _: True,
) -> set[str]:
    """The items to send by name alone. A description stays until sessions have left it unused."""
    staying = _with_holders(items, {*used, *policy.named_protected(items, settings)})
    unused = [item for item in items.values() if item.name not in staying and is_unneeded(item)]
    holders = {item.within for item in items.values()} & {item.name for item in unused}
    alone = {
        item.name
        for item in unused
        if item.kind in (ItemKind.TOOL, ItemKind.SKILL)
        and item.tier is Tier.STANDARD
        and item.tokens > _NAME_TOKENS
    }
    listed = {item.name for item in unused if item.within in holders}
    return ((deferral.rarely_used.keys() & items.keys()) - staying) | alone | holders | listed


def due(ctx: Context) -> set[str]:
    """What the evidence allows now."""
    deferral = ctx.host.info.deferral
    if deferral is None:
        return set()
    seen, settings = evidence.observed(ctx), ctx.settings
    return deferrable(
        _items(ctx, deferral),
        deferral,
        seen.used,
        settings,
        lambda item: policy.is_unneeded(item, seen.of(item.name), settings),
    )


def reconcile(ctx: Context) -> None:
    if ctx.host.info.deferral:
        names, value = tuple(sorted(due(ctx))), "on" if ctx.settings.defer == "on" else None
        placements.attempt(ctx, KEY, lambda: placements.write_value(ctx, KEY, value))
        with ctx.store.transaction():
            ctx.save(_STATE, evolve(ctx.load(_STATE), due=names))


def planned(
    ctx: Context,
    kept: Collection[str],
    pruned: Collection[str],
    names: Collection[str] | None = None,
) -> set[str]:
    """What a session that starts now is to send by name. It is tried even where it has failed."""
    deferral = ctx.host.info.deferral
    if deferral is None or not is_on(ctx) or ctx.settings.shadow:
        return set()
    items, names = _items(ctx, deferral), ctx.load(_STATE).due if names is None else names
    wanted = set(deferral.rarely_used if names is None else names)
    allowed = deferrable(items, deferral, kept, ctx.settings, lambda item: item.name in wanted)
    return {name for name in allowed & wanted if not policy.is_gone(items[name], pruned)}


def size(items: policy.Items, names: Collection[str], pruned: Collection[str] = ()) -> int:
    """The tokens that deferring `names` takes off a request, beyond those of `pruned`."""
    own = (items[name] for name in names if name in items)
    return sum(max(i.tokens - tokens(i.name), 0) for i in own if not policy.is_gone(i, pruned))


def loaded(items: policy.Items, names: Collection[str], used: Collection[str]) -> set[str]:
    """Those of `names` that a session had to load: what it used, and the listings of those."""
    tools = _with_holders(items, set(used)).intersection(names)
    return tools | {name for name in names if name in items and items[name].within in tools}


def expected_size(ctx: Context, names: Collection[str]) -> int:
    """The same, with the usual size for a tool that no session here has shown yet."""
    deferral = ctx.host.info.deferral
    return size(_items(ctx, deferral), names) if deferral else 0


def not_yet_deferred(items: policy.Items) -> policy.Items:
    """A log may show a listing whole, though it went out as names along with its tool."""
    by_name = {name for name, item in items.items() if item.tokens <= _NAME_TOKENS}
    return {name: item for name, item in items.items() if item.within not in by_name}


def note(ctx: Context, names: Collection[str], used: Collection[str] = ()) -> None:
    """Record what the session sends by name, and the size that it is credited with."""
    items = ctx.load(KNOWN).by_name
    unloaded = set(names) - loaded(items, names, used)
    saved = size(items, unloaded, ctx.load(PRUNED).names) if works(ctx) else 0
    ctx.save(DEFERRED, Pruned(tuple(sorted(names)), saved))


def at_full_size(ctx: Context, offer: Catalog) -> Catalog:
    """A session's catalog, with the sizes that its deferred items have when they are sent whole."""
    names, deferral = ctx.load(DEFERRED).names, ctx.host.info.deferral
    if not names or deferral is None:
        return offer
    known = _items(ctx, deferral)

    def whole(item: CatalogItem) -> CatalogItem:
        if item.name in names and item.name in known and item.tokens <= _NAME_TOKENS:
            return evolve(item, tokens=known[item.name].tokens)
        return item

    return evolve(offer, items=tuple(map(whole, offer.items)))


def check_against(ctx: Context, offer: Catalog, sent: Collection[str]) -> None:
    """Learn from a session's first request whether tools load on demand. If not, credit nothing."""
    deferral, session = ctx.host.info.deferral, ctx.session
    if deferral is None or session is None or not sent:
        return
    if any(start.resumed for start in starts.of_session(ctx.store, session.id)[:1]):
        return  # the log shows a start from before we were there
    names = ctx.load(DEFERRED).names
    tools = (item for item in offer.items if item.kind is ItemKind.TOOL and item.name in names)
    whole = sorted(item.name for item in tools if item.tokens > _NAME_TOKENS)
    can_load = deferral.loader in sent and deferral.is_in(offer.version)
    if names or not can_load or not works(ctx):
        state = ctx.load(_STATE)
        outcomes = sorted({*state.outcomes, (session.started, can_load and not whole)})
        ctx.save(_STATE, evolve(state, outcomes=tuple(outcomes[-_SESSIONS_JUDGED:])))
    if names and (whole or not can_load):
        ctx.save(DEFERRED, Pruned())
        starts.correct(ctx, KEY, None)
        if can_load and not works(ctx):
            placements.withdraw(ctx, KEY, f"it still sent {whole[0]} whole")


def correct_credit(ctx: Context) -> None:
    """The session's log may have shown tools that were not known at its start, or loaded some."""
    if names := ctx.load(DEFERRED).names:
        note(ctx, names, evidence.used_in(ctx))
        starts.correct(ctx, KEY, ctx.load(DEFERRED).tokens or None)


def try_again(ctx: Context) -> None:
    ctx.save(_STATE, evolve(ctx.load(_STATE), outcomes=()))


def _items(ctx: Context, deferral: Deferral) -> policy.Items:
    """The catalog, and at their usual size the rarely used tools that it has not seen whole."""
    items = ctx.load(KNOWN).by_name
    for name, usual in deferral.rarely_used.items():
        if name not in items or items[name].tokens <= _NAME_TOKENS:
            items[name] = CatalogItem(name=name, kind=ItemKind.TOOL, tokens=usual)
    return items


def _with_holders(items: policy.Items, names: set[str]) -> set[str]:
    return names | {items[name].within for name in names if name in items}
