"""The mechanisms, in the order in which they answer, and what they borrow from each other."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from pathlib import Path

from te_core.context import Context
from te_core.mechanism import Mechanism
from te_core.model import Call, Plan

NEED_NO_CHECKOUT = ("microskills",)
"""These also reconcile once a session's worktree is gone. The others read or write its files."""


def saved_chars(call: Call, checkout: Path) -> int:
    """What shortening would take off a result. The ledger stores it, for the simulator."""
    from te_core.mechanisms.shortening.estimate import saved_chars

    return saved_chars(call, checkout)


def governed(ctx: Context) -> Plan:
    """What the governor has in force for a session that starts now. Savings are counted by it."""
    from te_core.mechanisms.context.in_force import in_force

    return in_force(ctx)


def mechanisms(on_error: Callable[[str, BaseException], None]) -> list[Mechanism]:
    """A mechanism that cannot be loaded is reported and left out."""
    found: list[Mechanism] = []
    for package, name, arguments in (
        ("costs", "Ledger", (saved_chars,)),
        ("mechanisms.facts", "MicroSkills", ()),
        ("mechanisms.pruning", "Pruner", ()),
        ("mechanisms.loopguard", "LoopGuard", ()),
        ("mechanisms.context", "Governor", (_advice,)),
        ("mechanisms.shortening", "Shortener", ()),
        ("mechanisms.playbooks", "Playbooks", ()),
        ("mechanisms.repomap", "RepoMap", ()),
        ("costs", "Savings", (governed,)),
    ):
        module = f"te_core.{package}.mechanism"
        try:
            found.append(getattr(importlib.import_module(module), name)(*arguments))
        except Exception as error:
            on_error(module, error)
    return found


def _advice() -> object:
    return importlib.import_module("te_core.costs.advice")
