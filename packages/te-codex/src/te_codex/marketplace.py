"""Recognise the plugin that this agent installs from our repository."""

from __future__ import annotations

from te_codex import config
from te_core import Environment, hookimpl


@hookimpl
def te_plugin_removal(env: Environment) -> list[tuple[str, ...]]:
    if config.lookup(config.of_user(env), "plugins", "te@te") is None:
        return []
    return [
        ("codex", "plugin", "remove", "te@te"),
        ("codex", "plugin", "marketplace", "remove", "te"),
    ]
