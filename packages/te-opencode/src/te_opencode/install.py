"""Install, remove and check the bridge: one file among the user's plugins."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from te_core import Environment, Finding, Launchers, Ownership, hookimpl
from te_core.bridge import lever_scripts
from te_core.safe_files import remove_own_file
from te_core.text import tilde
from te_opencode import paths, policy

HOST = "opencode"


def script(name: str) -> str:
    return (files("te_opencode") / "bridge" / name).read_text("utf-8")


def bridge_text(setup: Mapping[str, object]) -> str:
    """The bridge's parts and levers as one module that imports nothing of ours."""
    parts = (script(name) for name in ("shared.js", "v1.js", "v2.js"))
    levers = lever_scripts(Path(__file__).with_name("bridge") / "levers")
    return ("\n".join(parts) + levers).replace("__SETUP__", json.dumps(setup), 1)


@hookimpl
def te_install(env: Environment, launchers: Launchers, ownership: Ownership) -> list[Path]:
    path = paths.bridge_file(env)
    ownership.apply_files({path: _text(launchers)}, host=HOST, purpose="install", checkout=None)
    return [path]


@hookimpl
def te_uninstall(env: Environment, ownership: Ownership) -> list[Path]:
    changed = ownership.release(HOST, "install")
    # The journal goes with the state root, and the bridge may have outlived it.
    path = paths.bridge_file(env)
    return [*changed, path] if remove_own_file(path) else changed


@hookimpl
def te_doctor(env: Environment, launchers: Launchers) -> list[Finding]:
    return [*_registration(env, launchers), *policy.findings(env)]


def _registration(env: Environment, launchers: Launchers) -> list[Finding]:
    path = paths.bridge_file(env)
    shown = tilde(path, env.home)
    if not path.is_file():
        problem = f"{shown} is missing"
    elif path.read_bytes() != _text(launchers).encode():
        problem = f"{shown} is not this installation's"
    elif not os.access(launchers.hook, os.X_OK):
        problem = f"{tilde(launchers.hook, env.home)} cannot be run"
    elif env.get("OPENCODE_PURE") in ("1", "true"):
        return [Finding(topic="hooks", text="OPENCODE_PURE turns all plugins off", ok=False)]
    else:
        return [Finding(topic="hooks", text=f"registered in {shown}")]
    return [Finding(topic="hooks", text=f"{problem}; run `te setup --host opencode`", ok=False)]


def _text(launchers: Launchers) -> str:
    *via, hook = launchers.hook_argv
    return bridge_text({"id": "te", "hook": hook, "via": via})
