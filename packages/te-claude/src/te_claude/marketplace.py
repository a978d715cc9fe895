"""Recognise the plugin that this agent installs from our repository."""

from __future__ import annotations

from te_claude import paths
from te_core import Environment, documents, hookimpl
from te_core.logfiles import as_dict, as_list, as_text


@hookimpl
def te_plugin_removal(env: Environment) -> list[tuple[str, ...]]:
    known = documents.load(paths.config_folder(env) / "plugins/installed_plugins.json", "json")
    installs = map(as_dict, as_list(as_dict(known.get("plugins")).get("te@te")))
    scopes = dict.fromkeys(as_text(install.get("scope")) or "user" for install in installs)
    removals = [("claude", "plugin", "uninstall", "te@te", "--scope", scope) for scope in scopes]
    return [*removals, ("claude", "plugin", "marketplace", "remove", "te")] if scopes else []
