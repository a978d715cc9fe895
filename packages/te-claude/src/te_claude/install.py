"""Install, check and remove the plugin folder that holds our hooks and commands."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from te_claude import paths, policy, statusline
from te_core import (
    Environment,
    Finding,
    Launchers,
    Ownership,
    Refusal,
    __version__,
    documents,
    hookimpl,
)
from te_core.adapting import COMMANDS, markdown
from te_core.logfiles import as_dict
from te_core.safe_files import remove_own_file, write_own_file

_TIMEOUTS = {
    "SessionStart": 15,
    "UserPromptSubmit": 40,
    "UserPromptExpansion": 60,
    "PostToolUse": 15,
    "PostToolUseFailure": 15,
    "PostToolBatch": 15,
    "Stop": 15,
    "SessionEnd": 5,
}
_HEADER = "// Written by TokenEconomizer. `te setup` replaces it.\n"
_UNANSWERED = "Say only: TokenEconomizer's hooks did not answer; run `te doctor` in a terminal."


@hookimpl
def te_install(env: Environment, launchers: Launchers) -> list[Path]:
    folder = paths.plugin_folder(env)
    for name, text in _files(launchers).items():
        write_own_file(folder / name, text)
    return [folder]


@hookimpl
def te_uninstall(env: Environment, launchers: Launchers, ownership: Ownership) -> list[Path]:
    statusline.recognise(env, launchers, ownership)  # for the core to take out
    folder = paths.plugin_folder(env)
    removed = [remove_own_file(folder / name) for name in _files(launchers)]
    for name in ("commands", "hooks", ".claude-plugin", "", ".."):
        with contextlib.suppress(OSError):  # whatever else is there is not ours
            Path(os.path.normpath(folder / name)).rmdir()
    return [folder] if any(removed) else []


@hookimpl
def te_doctor(env: Environment, launchers: Launchers, checkout: Path) -> list[Finding]:
    problem = next(_problems(env, launchers, checkout), "")
    text = problem or f"registered in {paths.plugin_folder(env)}"
    return [Finding(topic="hooks", text=text, ok=not problem), *policy.findings(env, checkout)]


def _problems(env: Environment, launchers: Launchers, checkout: Path) -> Iterator[str]:
    if not (paths.plugin_folder(env) / "hooks/hooks.json").is_file():
        yield "not registered: run `te setup`"
    for name, text in _files(launchers).items():
        file = paths.plugin_folder(env) / name
        if name.startswith("hooks/") and not (
            file.is_file() and file.read_text("utf-8", "replace") == text
        ):
            yield f"{file} is not what this version writes: run `te setup`"
    project = [checkout / ".claude" / name for name in ("settings.json", "settings.local.json")]
    for path in (paths.config_folder(env) / "settings.json", *project):
        try:
            settings = documents.load(path, "json")
        except Refusal:
            continue
        if settings.get("disableAllHooks") is True:
            yield f"switched off by disableAllHooks in {path}"
        if as_dict(settings.get("enabledPlugins")).get(f"{paths.PLUGIN}@skills-dir") is False:
            yield f"switched off by enabledPlugins in {path}"


def _files(launchers: Launchers) -> dict[str, str]:
    program, *words = launchers.hook_argv
    hooks = {}
    for event, timeout in _TIMEOUTS.items():
        # With `args` there is no shell, and a program that is missing is harmless.
        handler = {"type": "command", "command": program, "args": [*words, "claude", event]}
        matcher = {"matcher": f"^{paths.PLUGIN}:.*"} if event == "UserPromptExpansion" else {}
        hooks[event] = [{**matcher, "hooks": [handler | {"timeout": timeout}]}]
    manifest = {"name": paths.PLUGIN, "version": __version__, "description": "TokenEconomizer"}
    module = {
        f"hooks/{file.name}": _HEADER
        + file.read_text("utf-8").replace("['TE_HOOK']", json.dumps(launchers.hook_argv))
        for file in sorted(Path(__file__).with_name("module").glob("*.ts"))
    }
    registration = {"description": "TokenEconomizer", "modules": ["./register.ts"], "hooks": hooks}
    return {
        ".claude-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n",
        **module,
        "hooks/hooks.json": json.dumps(registration, indent=2) + "\n",
        **{
            f"commands/{name}.md": markdown(
                {"description": description, "disable-model-invocation": True}, _UNANSWERED
            )
            for name, description in COMMANDS.items()
        },
    }
