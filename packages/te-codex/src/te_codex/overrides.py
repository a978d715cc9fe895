"""Pass settings to one run of Codex, as command-line arguments."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

# A run of ours fires no hook and no notifier, and teaches Codex's memory nothing.
QUIET: Mapping[str, object] = {"features.hooks": False, "features.memories": False, "notify": []}
ONE_RUN = ("exec", "--ephemeral", "--json", "--skip-git-repo-check", "--sandbox", "read-only")


def flags(settings: Mapping[str, object]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]


def without_servers(names: Iterable[str]) -> dict[str, object]:
    """Name only servers that Codex knows: it refuses to start over any other."""
    servers = {name: {"enabled": False} for name in names}
    return {"mcp_servers": servers} if servers else {}


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
