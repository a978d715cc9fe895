"""Bringing a checkout's list up to date: by itself at a quiet moment, or when told to."""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from collections.abc import Collection, Mapping
from typing import Any

from attrs import evolve

from te_core import config, placements
from te_core.context import Context
from te_core.mechanisms.pruning import lists, policy, quiet
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import Notice, Refusal
from te_core.safe_files import locked
from te_core.text import count

WAITER = "toolprune-waiter"
_NAMES_SHOWN = 4


def reconcile(ctx: Context, *, at_once: bool = False) -> float:
    """Returns the seconds until it is worth calling again, or 0 if nothing is waiting."""
    if ctx.settings.shadow:
        return 0
    with lists.changing(ctx):
        try:
            drop_invalid(ctx)
            return _reconcile_new(ctx, at_once)
        except (Refusal, OSError) as error:
            retry = f"`{ctx.host.spell('toolprune apply')}` tries again."
            placements.refused(ctx, lists.PURPOSE, f"{str(error).rstrip('.')}. {retry}")
            return 0


def drop_invalid(ctx: Context) -> None:
    """Take off the list what no longer belongs there. The caller holds `lists.changing`."""
    valid = lists.still_valid(ctx)
    if valid != lists.applied(ctx) or lists.is_outdated(ctx):
        lists.write(ctx, valid)


def apply(ctx: Context, names: Collection[str] = ()) -> set[str]:
    """Write the named items, or else the proposal, now. Returns what was added."""
    items = ctx.load(KNOWN).by_name
    with lists.changing(ctx):
        placements.try_again(ctx, lists.PURPOSE)
        new = policy.with_companions(items, names) if names else lists.proposed(ctx)
        if spared := new & policy.protected(items, ctx.settings):
            raise Refusal(f"{listed(spared)} is protected, so nothing was changed")
        if unsafe := {n for n in new if n not in items or not lists.can_prune(ctx, items[n])}:
            raise Refusal(f"{listed(unsafe)} cannot be pruned safely here; nothing was changed")
        before = lists.applied(ctx)
        after = lists.write(ctx, before | new)
        marks = evolve(lists.marks(ctx), pending_since=0)
        if names or ctx.settings.toolprune == "off":
            kept = tuple(name for name in marks.kept if name not in new)
            marks = evolve(marks, kept=kept, chosen=tuple(sorted({*marks.chosen, *new})))
        lists.set_marks(ctx, marks)
    return after - before


def wait_for_quiet(ctx: Context, arguments: Mapping[str, Any]) -> None:
    """The detached waiter. A checkout has at most one."""
    digest = hashlib.sha256(os.fsencode(ctx.repo.checkout)).hexdigest()[:16]
    lock = ctx.root.repo(ctx.repo.key) / ctx.host.name / f"waiter-{digest}.lock"
    with contextlib.suppress(TimeoutError), locked(lock, 0):
        pause = float(arguments["pause"])
        while pause:
            time.sleep(max(pause, 1))
            settings = config.in_repository(ctx.root, ctx.repo, ctx.env)
            ctx = evolve(ctx, settings=settings, now=time.time())
            wanted = ctx.settings.enabled and lock.exists() and ctx.repo.checkout.is_dir()
            pause = reconcile(ctx) if wanted else 0


def listed(names: Collection[str]) -> str:
    return ", ".join(sorted(names)) or "-"


def _reconcile_new(ctx: Context, at_once: bool) -> float:
    mode = ctx.settings.toolprune
    new = lists.proposed(ctx) if mode != "off" else set()
    marks = lists.marks(ctx)
    since = (marks.pending_since or ctx.now) if new and mode == "auto" else 0
    announced = tuple(sorted(new)) if mode == "propose" else ()
    if (since, announced) != (marks.pending_since, marks.announced):
        lists.set_marks(ctx, evolve(marks, pending_since=since, announced=announced))
    if set(announced) - set(marks.announced):
        command = ctx.host.spell("toolprune apply")
        _tell(ctx, f"{_described(ctx, new)} could be pruned; `{command}` does it.")
    if not since:
        # An agent that saves its own settings can drop our entries.
        file = lists.settings_file(ctx)
        lost = file and lists.written(ctx).keys() - ctx.ownership.present(file, lists.PURPOSE)
        if not lost or mode != "auto":
            return 0
    if not at_once:
        if not _has_own_session(ctx):
            return 0
        minutes = ctx.settings.toolprune_quiet_minutes
        pending_for = ctx.now - (since or ctx.now)
        if pause := quiet.seconds_to_wait(quiet.activities(ctx), minutes * 60, pending_for):
            return pause
    before = lists.applied(ctx)
    added = lists.write(ctx, before | new) - before
    lists.set_marks(ctx, evolve(lists.marks(ctx), pending_since=0))
    if added:
        undo = ctx.host.spell("toolprune restore")
        _tell(ctx, f"pruned {_described(ctx, added)}. Undo with `{undo}`.")
    return 0


def _has_own_session(ctx: Context) -> bool:
    """Clones share evidence, but none is written to before it has been worked in."""
    sql = "SELECT 1 FROM sessions WHERE repo = ? AND host = ? AND checkout = ? AND folded_at > 0"
    return bool(ctx.store.value(sql, ctx.repo.key, ctx.host.name, str(ctx.repo.checkout)))


def _described(ctx: Context, names: Collection[str]) -> str:
    items = ctx.load(KNOWN).by_name
    largest = sorted(names, key=lambda name: -policy.size(items, [name]))[:_NAMES_SHOWN]
    more = ", …" if len(largest) < len(names) else ""
    launch = any(items[name].launch_only for name in names)
    return (
        f"{len(names)} item(s) never used in {ctx.repo.label} ({', '.join(largest)}{more}), "
        f"about {count(policy.size(items, names))} tokens a request"
        + (f" under `te run {ctx.host.name}`" if launch else "")
    )


def _tell(ctx: Context, text: str) -> None:
    ctx.announce(Notice("toolprune", f"TokenEconomizer: {text}"))
