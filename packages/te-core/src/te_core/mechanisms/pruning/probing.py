"""Asking the agent itself what a new session would be sent. No model is called."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from attrs import evolve

from te_core.context import Context
from te_core.mechanisms.pruning import catalog, lists
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import Catalog, Plan, Refusal, Trial
from te_core.store import sessions
from te_core.stub import UnsureRoute

_RETRY_SECONDS = 3600
_BARE = Plan()


def probe(
    ctx: Context, without: Collection[str] = (), *, requested: bool = False, plan: Plan = _BARE
) -> Catalog:
    """The first request with nothing of ours pruned, except `without`."""
    items = ctx.load(KNOWN).by_name
    pruned = tuple(items[name] for name in sorted(without))
    settings = {}
    if file := lists.settings_file(ctx):
        wanted = lists.entries(ctx, pruned)
        settings = ctx.ownership.preview(file, wanted, purpose=lists.PURPOSE)
    with tempfile.TemporaryDirectory(prefix="te-probe-", ignore_cleanup_errors=True) as folder:
        trial = Trial(pruned=pruned, settings=settings, folder=Path(folder), requested=requested)
        found = ctx.host.probe(ctx.env, ctx.repo.checkout, evolve(trial, plan=plan))
    if not found.items:
        raise Refusal(f"the probe of {ctx.host.info.title} found no request")
    return evolve(found, tokens=found.tokens or sum(item.tokens for item in found.items))


def refresh(ctx: Context, *, requested: bool = False, plan: Plan = _BARE) -> Catalog:
    """Probe now, and take the result into the catalog."""
    version = ctx.host.version(ctx.env)
    found = probe(ctx, requested=requested, plan=plan)
    found = evolve(found, version=found.version or version)
    pruned = lists.applied(ctx)
    with ctx.store.transaction():
        known = ctx.load(KNOWN)
        # What an earlier probe found, and this one does not, is gone.
        kept = tuple(i for i in known.items if i.name not in known.probed or i.name in pruned)
        at = max([ctx.now, *known.seen.values()])
        known = catalog.updated(evolve(known, items=kept), found, at, pruned)
        names = tuple(item.name for item in found.items)
        known = evolve(known, unprobed="")
        ctx.save(KNOWN, evolve(known, probed=names, sources=_sources(ctx, version), failed_at=0))
    return found


def refresh_after_import(ctx: Context) -> None:
    """History may come from a version whose tools are not today's."""
    if sessions.ingested_count(ctx.store, ctx.repo.key, ctx.host.name):
        known = ctx.load(KNOWN)
        sized = any(item.tokens for item in known.items)
        if not sized or known.version != ctx.host.version(ctx.env):
            refresh_if_stale(ctx)


def refresh_if_stale(ctx: Context) -> None:
    """Probe if the agent or its configuration has changed. A failure is retried after an hour."""
    if not ctx.host.implements("te_probe") or not ctx.host.is_present(ctx.env):
        return
    known = ctx.load(KNOWN)
    sources = _sources(ctx, ctx.host.version(ctx.env))
    retry = known.failed_at and abs(ctx.now - known.failed_at) > _RETRY_SECONDS
    if sources == known.sources and not retry:
        return
    try:
        refresh(ctx)
    except Refusal as refusal:
        why = str(refusal) if isinstance(refusal, UnsureRoute) else ""
        if not why:
            ctx.root.log_error("catalog", refusal)
        with ctx.store.transaction():
            known = evolve(ctx.load(KNOWN), sources=sources, failed_at=ctx.now, unprobed=why)
            ctx.save(KNOWN, known)


def _sources(ctx: Context, version: str) -> str:
    paths = ctx.host.catalog_sources(ctx.env, ctx.repo.checkout)
    times = [os.stat(path).st_mtime_ns if os.path.exists(path) else 0 for path in paths]
    return " ".join(map(str, [version, *times]))
