"""Name the managed settings that stop our plugin, our deny rules or a lever."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from te_claude import paths
from te_claude.settings import te_settings_file
from te_core import Environment, Finding, managed
from te_core.logfiles import as_dict, as_list
from te_core.managed import HOOKS, Policy, setting


def findings(env: Environment, checkout: Path) -> Iterator[Finding]:
    policies = _policies(env)
    for key in ("disableAllHooks", "allowManagedHooksOnly"):
        if (found := setting(policies, key)).value is True:
            yield found.finding(HOOKS)
    if paths.plugin_folder(env).is_dir():
        yield from _against_the_folder(policies)
    if (found := setting(policies, "allowManagedPermissionRulesOnly")).value is True:
        yield found.finding("voids our deny rules, so no tool or subagent can be pruned")
    yield from managed.overridden(policies, te_settings_file(checkout), env, checkout)


def _against_the_folder(policies: list[Policy]) -> Iterator[Finding]:
    """`te setup` puts the plugin among the user's skills, which count as a marketplace."""

    def names_it(sources: object) -> bool:
        return any(as_dict(one).get("source") == "skills-dir" for one in as_list(sources))

    locked = setting(policies, "strictPluginOnlyCustomization")
    allowed = setting(policies, "strictKnownMarketplaces")
    blocked = setting(policies, "blockedMarketplaces")
    enabled = setting(policies, "enabledPlugins", f"{paths.PLUGIN}@skills-dir")
    for found, stops in (
        (
            locked,
            locked.value is True or any(x in ("skills", "hooks") for x in as_list(locked.value)),
        ),
        (allowed, isinstance(allowed.value, list) and not names_it(allowed.value)),
        (blocked, names_it(blocked.value)),
        (enabled, enabled.value is False),
    ):
        if stops:
            yield found.finding(HOOKS)


def _policies(env: Environment) -> list[Policy]:
    folder = managed.folder(
        env,
        linux="/etc/claude-code",
        macos="/Library/Application Support/ClaudeCode",
        windows=("PROGRAMFILES", "ClaudeCode"),
    )
    added = sorted(folder.glob("managed-settings.d/[!.]*.json"), reverse=True)
    registry = managed.in_registry("ClaudeCode")
    return [
        *managed.in_files([paths.config_folder(env) / "remote-settings.json"], "json"),
        *managed.in_preferences("com.anthropic.claudecode"),
        *(Policy(key.source, as_dict(key.settings.get("Settings"))) for key in registry),
        *managed.in_files([*added, folder / "managed-settings.json"], "json"),
    ]
