"""Name the managed settings that stop our hooks."""

from __future__ import annotations

from collections.abc import Iterator

from te_copilot import paths
from te_core import Environment, Finding, managed
from te_core.logfiles import as_list
from te_core.managed import HOOKS, setting


def findings(env: Environment) -> Iterator[Finding]:
    folder = managed.folder(
        env,
        linux="/etc/github-copilot",
        macos="/Library/Application Support/GitHubCopilot",
        windows=("PROGRAMFILES", "GitHubCopilot"),
    )
    policies = [
        *managed.in_preferences("com.github.copilot"),
        *managed.in_registry("GitHubCopilot"),
        *managed.in_files([folder / "managed-settings.json"], "json"),
    ]
    if (found := setting(policies, "allowManagedHooksOnly")).value:
        yield found.finding(HOOKS)
    found = setting(policies, "strictPluginOnlyCustomization")
    is_locked = found.value is True or "hooks" in as_list(found.value)
    if is_locked and (paths.home(env) / paths.HOOKS).exists():  # a plugin's hooks still run
        yield found.finding(HOOKS)
