"""Figures and lines about pruning, for commands to show."""

from __future__ import annotations

from te_core import placements
from te_core.context import Context
from te_core.mechanisms.pruning import deferring, evidence, lists, policy
from te_core.mechanisms.pruning.applying import listed
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import Catalog
from te_core.text import count, tilde


def catalog_of(ctx: Context) -> Catalog:
    known = ctx.load(KNOWN)
    total = sum(item.tokens for item in known.items)
    return Catalog(items=known.items, version=known.version, tokens=total)


def deferred(ctx: Context) -> set[str]:
    """What a new session here sends by name alone."""
    return lists.to_defer(ctx) if deferring.works(ctx) else set()


def catalog_text(ctx: Context) -> str:
    known = ctx.load(KNOWN)
    version = f" ({ctx.host.info.title} {known.version})" if known.version else ""
    return f"{len(known.items)} items{version}" if known.items else "none yet"


def preview_rows(ctx: Context) -> list[tuple[str, str]]:
    """What the sessions read so far would have pruned or deferred. It writes nothing."""
    pruned = lists.still_valid(ctx)
    if ctx.settings.toolprune == "auto" and not ctx.settings.shadow:
        pruned |= lists.proposed(ctx)
    on_demand: set[str] = set()
    if deferring.works(ctx):
        on_demand = deferring.planned(ctx, lists.marks(ctx).kept, pruned, deferring.due(ctx))
    return _rows(ctx, pruned, on_demand, "would prune", "would defer")


def setup_rows(ctx: Context) -> list[tuple[str, str]]:
    rows = _rows(ctx, lists.applied(ctx), deferred(ctx), "pruned", "on demand")
    if (file := lists.settings_file(ctx)) and lists.written(ctx):
        rows.append(("wrote", tilde(file.path, ctx.env.home)))
    if why := ctx.load(KNOWN).unprobed:
        rows.append(("note", f"{why}; only the logs are used"))
    return rows + [("warning", text) for text in warnings(ctx)]


def _rows(
    ctx: Context, pruned: set[str], on_demand: set[str], *headings: str
) -> list[tuple[str, str]]:
    items, settings, defers = ctx.load(KNOWN).by_name, ctx.settings, deferring.works(ctx)
    staying = evidence.observed(ctx).used | set(lists.marks(ctx).kept)
    later = policy.prunable(items, staying, settings, defers) - pruned
    later = {name for name in later if lists.can_prune(ctx, items[name])}
    groups = (
        (headings[0], pruned, policy.size(items, pruned)),
        (headings[1], on_demand, deferring.expected_size(ctx, on_demand)),
        ("if unused", later, policy.size(items, pruned | later) - policy.size(items, pruned)),
    )
    rows = [
        (heading, f"{listed(names)} (about {count(size)} tokens a request)")
        for heading, names, size in groups
        if names
    ]
    if not rows and settings.toolprune != "off":
        needed = settings.toolprune_sessions
        rows.append(
            (headings[0], f"nothing yet: an item goes once {needed} sessions left it unused")
        )
    return rows


def warnings(ctx: Context) -> list[str]:
    found = [problem] if (problem := placements.problem(ctx, lists.PURPOSE)) else []
    distrust = lists.settings_file(ctx) and ctx.host.distrust(ctx.env, ctx.repo.checkout)
    if distrust and distrust not in problem:
        found.append(distrust)
    items = ctx.load(KNOWN).by_name
    if launch := {n for n in lists.applied(ctx) if n in items and items[n].launch_only}:
        found.append(f"{len(launch)} of these go only under `te run {ctx.host.name}`")
    return found
