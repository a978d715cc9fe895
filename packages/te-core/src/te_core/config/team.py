"""The settings that a repository commits. Anyone may have written them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path

from te_core.config.keys import all_keys, read_value
from te_core.model import Refusal
from te_core.text import one_line

NAME = ".tokeneconomizer.toml"
MAX_BYTES = 16 * 1024
MAX_WARNINGS = 10
LEAST_BUDGET = 60_000
"""Under a lower one the agent would pay for one summary after another."""

ANY_VALUE = frozenset(
    {
        *("enabled", "profile", "shadow", "holdout", "gauge", "context_limit", "toolprune_protect"),
        *("defer", "toolprune", "cache_lifetime", "wait_for_commands", "fast_tier"),
        *("side_requests", "context_budget", "clear_when_cold", "masking"),
        *("alert_session_usd", "alert_day_usd", "alert_month_usd", "alert_limit_percent"),
    }
)
ONLY_OFF = frozenset(
    {
        *("loopguard", "research", "keep_warm", "subagent_model", "executor_model"),
        *("microskills", "playbooks", "compact", "anchor", "repomap"),
    }
)
"""These name a model, make model calls or store more text. A key in neither set is refused."""


def read(checkout: Path, warnings: list[str]) -> dict[str, object]:
    """The values that count. Each of the others adds a warning."""
    path, values, problems = checkout / NAME, {}, []
    try:
        for key, value in _document(path).items():
            try:
                values[key] = _allowed(key, value)
            except ValueError as error:
                problems.append(f"{path}: {one_line(str(error), 200)}; ignored")
    except Refusal as refusal:
        problems.append(f"{one_line(str(refusal), 400).rstrip('.')}; ignored")
    if values.get("profile") == "frugal":
        values["profile"] = "lean"
        problems.append(f"{path}: only you can choose cheaper models, so frugal counts as lean")
    warnings += problems[:MAX_WARNINGS]
    return values


def under(team: Mapping[str, object], own: Mapping[str, object]) -> dict[str, object]:
    """The person's `own` values over the team's, whose profile turns on only what they could."""
    held = {}
    if "profile" in team and "profile" not in own:
        held = {
            name: key.standard
            for name, key in all_keys().items()
            if name not in ANY_VALUE and key.default(str(team["profile"])) != key.standard
        }
    older = {name for name in team if all_keys()[name].formerly in own}
    return {**held, **{name: team[name] for name in team.keys() - older}, **own}


def _document(path: Path) -> dict[str, object]:
    with contextlib.suppress(OSError):
        size = path.lstat().st_size
        if path.is_symlink():
            raise Refusal(f"{path} is a link")
        if size > MAX_BYTES:
            raise Refusal(f"{path} is larger than {MAX_BYTES >> 10} kB")
        from te_core import documents

        return documents.load(path, "toml")
    return {}


def _allowed(key: str, written: object) -> object:
    value = read_value(key, written)
    if key not in ANY_VALUE and not (key in ONLY_OFF and value == "off"):
        what = "only turn off" if key in ONLY_OFF else "not set"
        raise ValueError(f"a repository may {what} {key}, which is yours to choose")
    if key == "context_budget" and isinstance(value, int) and value < LEAST_BUDGET:
        raise ValueError(f"a repository may not set {key} under {LEAST_BUDGET:,}")
    return value
