"""The mechanisms, in the order in which they answer, and what they borrow from each other."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from pathlib import Path

from te_core.levers import BY_KEY, LEVERS
from te_core.mechanism import Mechanism
from te_core.model import Call

NEED_NO_CHECKOUT = ("microskills",)
"""These also reconcile once a session's worktree is gone. The others read or write its files."""


def mechanisms(on_error: Callable[[str, BaseException], None]) -> list[Mechanism]:
    """A mechanism that cannot be loaded is reported and left out."""
    found: list[Mechanism] = []
    for module, name, arguments in (
        ("mechanisms.ledger.mechanism", "Ledger", (_saved_chars, _shown)),
        ("mechanisms.facts.mechanism", "MicroSkills", ()),
        ("mechanisms.pruning.mechanism", "Pruner", ()),
        ("mechanisms.loopguard.mechanism", "LoopGuard", ()),
        ("mechanisms.context.mechanism", "Governor", (BY_KEY["context_budget"],)),
        ("mechanisms.limits.mechanism", "Limits", ()),
        ("mechanisms.alerts.mechanism", "Alerts", ()),
        ("runtime.levers", "Levers", ()),
        ("mechanisms.shortening.mechanism", "Shortener", ()),
        ("mechanisms.playbooks.mechanism", "Playbooks", ()),
        ("mechanisms.repomap.mechanism", "RepoMap", ()),
        ("mechanisms.ledger.savings", "Savings", (LEVERS,)),
    ):
        try:
            found.append(getattr(importlib.import_module(f"te_core.{module}"), name)(*arguments))
        except Exception as error:
            on_error(module, error)
    return found


def _saved_chars(call: Call, checkout: Path) -> int:
    from te_core.mechanisms.shortening.estimate import saved_chars  # slow, and no hook needs it

    return saved_chars(call, checkout)


def _shown(call: Call, checkout: Path) -> str | None:
    from te_core.mechanisms.shortening.estimate import shown

    return shown(call, checkout)
