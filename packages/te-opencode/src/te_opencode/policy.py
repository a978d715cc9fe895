"""Name the managed policy that keeps opencode 2 from loading the bridge."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from te_core import Environment, Finding, managed
from te_core.logfiles import as_dict, as_list, as_text
from te_core.managed import HOOKS, Setting
from te_opencode import paths

_EFFECT = f"{HOOKS} of opencode 2"


def findings(env: Environment) -> Iterator[Finding]:
    folder = managed.folder(
        env,
        linux="/etc/opencode",
        macos="/Library/Application Support/opencode",
        windows=("PROGRAMDATA", "opencode"),
    )
    files = managed.in_files([folder / "opencode.jsonc", folder / "opencode.json"], "jsonc")
    for policy in (*managed.in_preferences("ai.opencode.managed"), *files):
        for entry in map(as_text, as_list(policy.settings.get("plugins"))):
            if entry in ("-te", "-*"):
                yield Setting(f"plugins ({entry})", policy.source).finding(_EFFECT)
        older = as_dict(policy.settings.get("experimental")).get("policies")
        rules = map(as_dict, as_list(older) + as_list(policy.settings.get("policies")))
        for rule in reversed(list(rules)):  # the last that matches decides
            if _covers(rule, paths.bridge_file(env).as_posix()):
                if rule.get("effect") == "deny":
                    yield Setting(f"policies ({rule['action']})", policy.source).finding(_EFFECT)
                return


def _covers(rule: dict[str, object], bridge: str) -> bool:
    pattern = as_text(rule.get("resource")).replace("\\", "/").replace("[", "[[]")
    if rule.get("action") == "integration.use" and pattern.startswith("plugin:"):
        return fnmatchcase(f"plugin:{bridge}", pattern)
    return rule.get("action") == "plugin.use" and fnmatchcase(bridge, pattern)
