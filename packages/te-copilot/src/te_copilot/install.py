"""Install, remove and check our hook file and command skills in Copilot's home folder."""

from __future__ import annotations

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path

from te_copilot import commands, events, extension, paths, policy
from te_copilot.paths import HOST
from te_core import Environment, Finding, Launchers, Ownership, documents, hookimpl
from te_core.adapting import COMMANDS, powershell_command
from te_core.safe_files import is_ours, remove_own_file
from te_core.text import tilde

_PURPOSE = "install"


@hookimpl
def te_install(env: Environment, launchers: Launchers, ownership: Ownership) -> list[Path]:
    # A skill of the user's with one of our names stays, at the price of that one command.
    files = {path: text for path, text in _skills(env).items() if not _is_foreign(path)}
    files = {paths.home(env) / paths.HOOKS: hook_file(launchers)} | files
    files[extension.path(env)] = extension.text(launchers)
    ownership.apply_files(files, host=HOST, purpose=_PURPOSE, checkout=None)
    return list(files)


@hookimpl
def te_uninstall(env: Environment, ownership: Ownership) -> list[Path]:
    extension.recognise_flag(env, ownership)
    remove_own_file(extension.limit_path(env))  # first, so that its folder can go
    changed = ownership.release(HOST, extension.PURPOSE) + ownership.release(HOST, _PURPOSE)
    # The journal may have gone with the state root, but the files still say whose they are.
    inside = (extension.note_path(env), extension.path(env))
    for path in (paths.home(env) / paths.HOOKS, *inside, *_skills(env)):
        if remove_own_file(path):
            changed.append(path)
            with suppress(OSError):
                path.parent.rmdir()
    return changed


def hook_file(launchers: Launchers) -> str:
    program = shlex.quote(str(launchers.hook))
    # With `exec` the hook's parent is Copilot itself, by which a session is known to be running.
    # With `execfail`, a hook that has been removed still ends in success.
    run = f"shopt -s execfail; exec {program} {HOST}"
    hooks = {
        name: [
            {
                "type": "command",
                "bash": f"{run} {name} 2>/dev/null; true # TokenEconomizer",
                "timeoutSec": 60 if name == events.PROMPT else 15,
            }
        ]
        for name in events.HOOKED
    }
    # No `exec` here: however the hook fails, the shell must be left to end in success.
    safely = f"{program} {HOST} {events.BEFORE} 2>/dev/null || true # TokenEconomizer"
    hooks[events.BEFORE][0] |= {"bash": safely, "matcher": "bash"}
    if launchers.interpreter:
        for name, (handler,) in hooks.items():
            handler["powershell"] = powershell_command(*launchers.hook_argv, HOST, name)
    return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"


@hookimpl
def te_doctor(env: Environment, launchers: Launchers, checkout: Path) -> list[Finding]:
    problem = _hook_problem(env, launchers, checkout)
    installed = f"installed in {tilde(paths.home(env) / paths.HOOKS, env.home)}"
    findings = [Finding(topic="hooks", text=problem or installed, ok=not problem)]
    findings += policy.findings(env)
    for path in filter(_is_foreign, _skills(env)):
        text = f"/{path.parent.name} is a skill of yours, so use that command in a terminal"
        findings.append(Finding(topic="commands", text=text, ok=False))
    if env.get("COPILOT_PROVIDER_BASE_URL"):
        text = (
            "Copilot CLI hides your own provider's key (COPILOT_PROVIDER_*) from hooks, so only "
            "the free rules run: no judge and no proposer"
        )
        findings.append(Finding(topic="model calls", text=text))
    return findings


def _hook_problem(env: Environment, launchers: Launchers, checkout: Path) -> str:
    file = paths.home(env) / paths.HOOKS
    if not os.path.isfile(file):
        return "not installed: run `te setup`"
    if paths.read_json(file) != json.loads(hook_file(launchers)):
        return f"{tilde(file, env.home)} is changed or out of date: run `te setup`"
    if documents.read(extension.path(env)) != extension.text(launchers).encode():
        return f"{tilde(extension.path(env), env.home)} is missing or out of date: run `te setup`"
    if not os.access(launchers.hook, os.X_OK):
        return f"{tilde(launchers.hook, env.home)} is missing: run `te setup`"
    layers = [paths.home(env) / "config.json", paths.home(env) / "settings.json"]
    if paths.is_trusted(env, checkout):
        layers += [checkout / paths.SHARED_SETTINGS, checkout / paths.LOCAL_SETTINGS]
    for path in reversed(layers):
        if (disabled := paths.read_json(path).get("disableAllHooks")) is not None:
            return f"switched off by disableAllHooks in {tilde(path, env.home)}" if disabled else ""
    return ""


def _skills(env: Environment) -> dict[Path, str]:
    folder = paths.home(env) / "skills"
    return {
        folder / f"{commands.PREFIX}{command}" / "SKILL.md": commands.skill(command)
        for command in COMMANDS
    }


def _is_foreign(path: Path) -> bool:
    content = documents.read(path)
    return content is not None and not is_ours(content)
