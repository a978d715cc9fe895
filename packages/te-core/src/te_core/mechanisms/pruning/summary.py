"""Figures and lines about pruning, for commands to show."""

from __future__ import annotations

from collections.abc import Collection

from te_core import placements
from te_core.config import Settings
from te_core.context import Context
from te_core.mechanisms.pruning import evidence, lists, policy
from te_core.mechanisms.pruning.applying import listed
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import Catalog
from te_core.text import count, tilde


def catalog_of(ctx: Context) -> Catalog:
    known = ctx.load(KNOWN)
    total = sum(item.tokens for item in known.items)
    return Catalog(items=known.items, version=known.version, tokens=total)


def prunable_tokens(catalog: Catalog, used: Collection[str], settings: Settings) -> int:
    """What pruning would take off each request once the evidence was in."""
    items = {item.name: item for item in catalog.items}
    return policy.size(items, _prunable(items, used, settings))


def expected_tokens(ctx: Context) -> int | None:
    """The same for this repository, from all its sessions so far. None if no size is known."""
    if not catalog_of(ctx).tokens:
        return None
    seen = evidence.observed(ctx)
    used = {name for name, item in seen.items.items() if item.used}
    return prunable_tokens(catalog_of(ctx), used | set(lists.marks(ctx).kept), ctx.settings)


def catalog_text(ctx: Context) -> str:
    known = ctx.load(KNOWN)
    version = f" ({ctx.host.info.title} {known.version})" if known.version else ""
    return f"{len(known.items)} items{version}" if known.items else "none yet"


def setup_rows(ctx: Context) -> list[tuple[str, str]]:
    items, applied = ctx.load(KNOWN).by_name, lists.applied(ctx)
    seen = evidence.observed(ctx)
    used = {name for name, item in seen.items.items() if item.used}
    later = _prunable(items, used | set(lists.marks(ctx).kept), ctx.settings) - applied
    later = {name for name in later if lists.can_prune(ctx, items[name])}
    rows = []
    for heading, names in (("pruned", applied), ("if unused", later)):
        if names:
            size = count(policy.size(items, applied | names) - policy.size(items, applied - names))
            rows.append((heading, f"{listed(names)} (about {size} tokens a request)"))
    if (file := lists.settings_file(ctx)) and lists.written(ctx):
        rows.append(("wrote", tilde(file.path, ctx.env.home)))
    if not rows and ctx.settings.toolprune != "off":
        needed = ctx.settings.toolprune_sessions
        rows.append(("pruned", f"nothing yet: an item goes once {needed} sessions left it unused"))
    return rows + [("warning", text) for text in warnings(ctx)]


def warnings(ctx: Context) -> list[str]:
    found = [problem] if (problem := placements.problem(ctx, lists.PURPOSE)) else []
    distrust = lists.settings_file(ctx) and ctx.host.distrust(ctx.env, ctx.repo.checkout)
    if distrust and distrust not in problem:
        found.append(distrust)
    items = ctx.load(KNOWN).by_name
    if launch := {n for n in lists.applied(ctx) if n in items and items[n].launch_only}:
        found.append(f"{len(launch)} of these go only under `te run {ctx.host.name}`")
    return found


def _prunable(items: policy.Items, used: Collection[str], settings: Settings) -> set[str]:
    if settings.toolprune == "off":
        return set()
    names = policy.allowed(items, settings) & policy.paying(items, settings)
    return policy.closed(items, names - set(used))
