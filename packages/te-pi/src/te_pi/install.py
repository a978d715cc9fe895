"""Install, remove and check the bridge: one file among the user's extensions."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path

from te_core import Environment, Finding, Launchers, hookimpl
from te_core.bridge import lever_scripts
from te_core.logfiles import as_dict, as_list
from te_core.safe_files import remove_own_file, write_own_file
from te_core.text import tilde
from te_pi.paths import bridge_file, user_settings


def script(name: str) -> str:
    """One of the JavaScript files that come with this package."""
    return Path(__file__).with_name(name).read_text("utf-8")


def _bridge(launchers: Launchers) -> str:
    text = script("bridge.js") + lever_scripts(Path(__file__).with_name("levers"))
    return text.replace('["@HOOK@"]', json.dumps(launchers.hook_argv))


@hookimpl
def te_install(env: Environment, launchers: Launchers) -> list[Path]:
    write_own_file(bridge_file(env), _bridge(launchers))
    return [bridge_file(env)]


@hookimpl
def te_uninstall(env: Environment) -> list[Path]:
    path = bridge_file(env)
    if not remove_own_file(path):
        return []
    with suppress(OSError):  # it holds other extensions
        path.parent.rmdir()
    return [path]


@hookimpl
def te_doctor(env: Environment, launchers: Launchers) -> list[Finding]:
    problem = _problem(env, launchers)
    text = f"{tilde(bridge_file(env), env.home)} {problem or 'is installed'}"
    findings = [Finding(topic="hooks", text=text, ok=not problem)]
    if as_dict(user_settings(env).get("compaction")).get("enabled") is False:
        note = "switched off in Pi's settings, so `context_budget` has no effect"
        findings.append(Finding(topic="compaction", text=note))
    return findings


def _problem(env: Environment, launchers: Launchers) -> str:
    try:
        installed = bridge_file(env).read_bytes()
    except OSError:
        return "is missing: run `te setup`"
    if installed != _bridge(launchers).encode():
        return "is out of date: run `te setup`"
    if not os.access(launchers.hook, os.X_OK):
        return f"cannot run {launchers.hook}: run `te setup`"
    for entry in map(str, as_list(user_settings(env).get("extensions"))):
        if entry.startswith(("-", "!")) and entry.endswith(bridge_file(env).name):
            return "is switched off: turn it on with `pi config`"
    return ""
