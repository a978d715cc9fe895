"""Recognise the plugin that this agent installs from our repository."""

from __future__ import annotations

from te_copilot import paths
from te_core import Environment, hookimpl
from te_core.logfiles import as_dict


@hookimpl
def te_plugin_removal(env: Environment) -> list[tuple[str, ...]]:
    if not as_dict(paths.configuration(env).get("enabledPlugins")).get("te@te"):
        return []
    return [
        ("copilot", "plugin", "uninstall", "te@te"),
        ("copilot", "plugin", "marketplace", "remove", "te"),
    ]
