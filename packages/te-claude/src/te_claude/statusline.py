"""Set up the status line, and read the figures that Claude Code sends to it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from te_claude import limits, paths
from te_claude.usage import dollars
from te_core import (
    Entry,
    Environment,
    Launchers,
    Ownership,
    Refusal,
    SettingsFile,
    Vitals,
    documents,
    hookimpl,
)
from te_core.logfiles import as_count, as_dict, as_text, seconds

_SCHEMA = {"type": "object"}
_WORDS = "statusline --host claude 2>/dev/null || true"
_OURS = re.compile(rf"""(?:\S*/bin/te|'(?:[^']|'"'"')*/bin/te') {re.escape(_WORDS)}""")


@hookimpl
def te_status_line_setting(env: Environment, launchers: Launchers) -> tuple[SettingsFile, Entry]:
    """In the user's file, which a project's own status line overrides."""
    path = paths.config_folder(env) / "settings.json"
    command = f"{shlex.quote(launchers.te.as_posix())} {_WORDS}"
    entry = Entry(("statusLine",), {"type": "command", "command": command})
    return SettingsFile(path=path, format="json", schema=_SCHEMA), entry


def recognise(env: Environment, launchers: Launchers, ownership: Ownership) -> None:
    """Ours is known by its command, under whichever state root it was written."""
    file, _ = te_status_line_setting(env, launchers)
    with suppress(Refusal):
        found = as_dict(documents.load(file.path, file.format).get("statusLine"))
        if _OURS.fullmatch(as_text(found.get("command"))):
            entry = Entry(("statusLine",), found)
            ownership.recognise(file, entry, host="claude", purpose="statusline")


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
