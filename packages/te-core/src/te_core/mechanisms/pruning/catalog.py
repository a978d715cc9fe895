"""The catalog of a repository and host, kept current from logs, events and probes."""

from __future__ import annotations

from collections.abc import Collection

from attrs import evolve, field, frozen

from te_core.context import Context
from te_core.model import Catalog, CatalogItem, ItemKind
from te_core.store import Scope, StoredValue

_FORGET_SECONDS = 30 * 86400


@frozen
class Known:
    items: tuple[CatalogItem, ...] = ()
    version: str = ""
    seen: dict[str, float] = field(factory=dict)
    """When each item was last on offer."""
    probed: tuple[str, ...] = ()
    """The items of the last probe."""
    sources: str = ""
    """The version and the files' times that the last probe, good or failed, was made for."""
    failed_at: float = 0
    unprobed: str = ""
    """Why the last probe was not run."""

    @property
    def by_name(self) -> dict[str, CatalogItem]:
        return {item.name: item for item in self.items}


KNOWN = StoredValue("catalog", Known, Scope.REPO_HOST)


def updated(known: Known, new: Catalog, at: float, pruned: Collection[str]) -> Known:
    """`known` after seeing `new` at time `at`. Pruned items stay, though no session shows them."""
    newest = max(known.seen.values(), default=0)
    other_version = bool(new.version and known.version and new.version != known.version)
    if other_version and at < newest:
        return known
    items = {
        name: item
        for name, item in known.by_name.items()
        if name in pruned
        or item.within in pruned
        or (
            at - known.seen.get(name, at) < _FORGET_SECONDS
            # A server is the user's own, and outlives the agent's version.
            and (not other_version or item.kind is ItemKind.MCP_SERVER)
        )
    }
    seen = {name: known.seen.get(name, at) for name in items}
    for item in new.items:
        old = known.by_name.get(item.name) if not item.tokens else None
        if item.name not in items or at >= seen[item.name]:
            items[item.name] = evolve(item, tokens=old.tokens) if old else item
            seen[item.name] = at
    version = new.version or known.version
    return evolve(known, items=tuple(items.values()), version=version, seen=seen)


def note(ctx: Context, new: Catalog, at: float, pruned: Collection[str]) -> None:
    with ctx.store.transaction():
        ctx.save(KNOWN, updated(ctx.load(KNOWN), new, at, pruned))
