"""Set up the status line, and read the figures that Claude Code sends to it."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Any

from te_claude import limits, paths
from te_claude.usage import dollars
from te_core import Entry, Environment, Launchers, SettingsFile, Vitals, hookimpl
from te_core.logfiles import as_count, as_dict, seconds

_SCHEMA = {"type": "object"}


@hookimpl
def te_status_line_setting(env: Environment, launchers: Launchers) -> tuple[SettingsFile, Entry]:
    """In the user's file, which a project's own status line overrides."""
    path = paths.config_folder(env) / "settings.json"
    command = f"{shlex.quote(launchers.te.as_posix())} statusline --host claude 2>/dev/null || true"
    entry = Entry(("statusLine",), {"type": "command", "command": command})
    return SettingsFile(path=path, format="json", schema=_SCHEMA), entry


@hookimpl
def te_vitals(payload: Mapping[str, Any]) -> Vitals:
    # Older versions give sums over the session as the window's totals, so those are not used.
    usage = as_dict(as_dict(payload.get("context_window")).get("current_usage"))
    kinds = ("input", "cache_read_input", "cache_creation_input", "output")
    cost = as_dict(payload.get("cost")).get("total_cost_usd")
    return Vitals(
        context_tokens=sum(as_count(usage.get(f"{kind}_tokens")) for kind in kinds),
        cost_usd=dollars(cost),
        cache_expires=seconds(as_dict(payload.get("prompt_cache")).get("expires_at")),
        limits=limits.from_status_line(payload.get("rate_limits")),
    )
