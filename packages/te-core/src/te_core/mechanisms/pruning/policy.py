"""What may be pruned, and what must come back. Nothing here does I/O."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase

from attrs import frozen

from te_core.config import Settings
from te_core.model import CatalogItem, ItemKind, Tier

Items = Mapping[str, CatalogItem]
_RARE_FACTOR = 3
# `research=on` works through these, whether or not they have been used yet.
_RESEARCH_KINDS = (ItemKind.SKILL, ItemKind.SUBAGENT)
_RESEARCH_NAME = "te-research"
# A tool's name or phrases show what it is for, also before any skill or subagent is known.
_RESEARCH_TOOLS = re.compile("web|skill|subagent", re.IGNORECASE)


@frozen
class Evidence:
    used: bool = False
    unused_sessions: int = 0
    unused_prompts: int = 0


def is_unneeded(item: CatalogItem, evidence: Evidence, settings: Settings) -> bool:
    factor = _RARE_FACTOR if item.rare else 1
    by_prompts = (
        evidence.unused_prompts >= settings.toolprune_evidence * factor
        and evidence.unused_sessions >= settings.toolprune_min_sessions
    )
    by_sessions = evidence.unused_sessions >= settings.toolprune_sessions * factor
    return not evidence.used and (by_prompts or by_sessions)


def protected(items: Items, settings: Settings) -> set[str]:
    """The items that stay, even when the person names them."""
    fixed = {i.name for i in items.values() if i.tier is Tier.NEVER or i.kind is ItemKind.TEXT}
    return fixed | named_protected(items, settings)


def named_protected(items: Items, settings: Settings) -> set[str]:
    """The items that the person's settings keep."""
    globs = [glob for glob in settings.toolprune_protect.split(",") if glob]
    names = {
        item.name
        for item in items.values()
        if any(fnmatchcase(name, glob) for glob in globs for name in spellings(item))
    }
    if settings.research == "on":
        own = [item for item in items.values() if item.kind in _RESEARCH_KINDS]
        names |= {item.name for item in own if _RESEARCH_NAME in item.name}
        names |= {item.within for item in own if item.within}
        tools = [item for item in items.values() if item.kind in (ItemKind.TOOL, ItemKind.PACKAGE)]
        names |= {t.name for t in tools if any(map(_RESEARCH_TOOLS.search, (t.name, *t.mentions)))}
    # Keeping an item is no use if what it lies within goes.
    return names | ({items[name].within for name in names if name in items} - {""})


def allowed(items: Items, settings: Settings, defers: bool) -> set[str]:
    """The items that this profile may propose. Where deferral works, `standard` removes none."""
    lean = settings.profile != "standard"
    names = {i.name for i in items.values() if lean or (i.tier is Tier.STANDARD and not defers)}
    return names - protected(items, settings)


def paying(items: Items, settings: Settings) -> set[str]:
    """The items that save enough, counting what can only go together with each."""
    saved: Counter[str] = Counter()
    for item in items.values():
        for name in {item.name, item.within, *_partners(items, item)}:
            saved[name] += item.tokens
    return {name for name in items if saved[name] >= max(settings.toolprune_min_tokens, 1)}


def prunable(items: Items, staying: Collection[str], settings: Settings, defers: bool) -> set[str]:
    """What goes once the evidence is in for all but `staying`."""
    if settings.toolprune == "off":
        return set()
    names = allowed(items, settings, defers) & paying(items, settings)
    return closed(items, names - set(staying))


def closed(items: Items, names: Iterable[str]) -> set[str]:
    """`names` without those that may only go along with something that is staying."""
    left = set(names)
    while blocked := {n for n in left if n in items and not left.issuperset(items[n].goes_with)}:
        left -= blocked
    return left


def with_companions(items: Items, names: Iterable[str]) -> set[str]:
    """`names`, and all that has to go along with them."""
    found = set(names)
    while more := {c for n in found if n in items for c in items[n].goes_with} - found:
        found |= more
    return found


def returning(items: Items, pruned: Collection[str], wanted: Iterable[str]) -> set[str]:
    """The pruned items that have to come back for `wanted` to work again."""
    names = set(wanted)
    names |= {items[name].within for name in names if name in items}
    return set(pruned) - closed(items, set(pruned) - names) if names & set(pruned) else set()


def size(items: Items, names: Collection[str]) -> int:
    """The tokens that pruning `names` takes off a request."""
    return sum(item.tokens for item in items.values() if is_gone(item, names))


def is_gone(item: CatalogItem, pruned: Collection[str]) -> bool:
    return item.name in pruned or item.within in pruned


def spellings(item: CatalogItem) -> tuple[str, ...]:
    return (item.name, item.name.partition(":")[2] or item.name, *item.aliases)


def _partners(items: Items, item: CatalogItem) -> list[str]:
    return [name for name in item.goes_with if name in items and item.name in items[name].goes_with]
