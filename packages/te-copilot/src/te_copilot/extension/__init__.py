"""The extension that sets levers from inside Copilot, and the feature flag that loads it."""

from __future__ import annotations

import json
from pathlib import Path

from te_copilot import paths
from te_core import Entry, Environment, Launchers, Ownership, Refusal, SettingsFile, hookimpl
from te_core.bridge import lever_scripts
from te_core.logfiles import as_dict

PURPOSE = "extensions"
LEVERS = frozenset({"context_budget"})
"""Each has a file in `levers/`."""
_FLAGS, _FLAG = "enabledFeatureFlags", "EXTENSIONS"
_SCHEMA = {"type": "object", "properties": {_FLAGS: {"type": "object"}}}
_NOTE = "TokenEconomizer turned extensions on, and hides the tools that come with them.\n"


def path(env: Environment) -> Path:
    return paths.home(env) / "extensions/tokeneconomizer/extension.mjs"


def note_path(env: Environment) -> Path:
    """This file tells the extension that the flag is ours."""
    return path(env).with_name("flag.txt")


def limit_path(env: Environment) -> Path:
    """Here the extension keeps the smallest limit of any model that it has seen."""
    return path(env).with_name("limit.txt")


def text(launchers: Launchers) -> str:
    """Its parts, joined into one module."""
    own = Path(__file__).parent
    joined = "\n".join((own / name).read_text("utf-8") for name in ("main.js", "flag.js"))
    joined += lever_scripts(own / "levers")
    return joined.replace("__HOOK__", json.dumps(launchers.hook_argv), 1) + "\nawait safe(main)()\n"


@hookimpl
def te_consent(env: Environment) -> str | None:
    if _flag(env) is not None:
        return None
    return (
        "A context budget needs Copilot CLI's extensions, which are off. Turning them on also "
        "loads any others that you have, and those in a repository's .github/extensions. "
        "Turn them on?"
    )


@hookimpl
def te_grant(env: Environment, ownership: Ownership) -> list[Path]:
    file = _settings(env)
    flag = {PURPOSE: [Entry((_FLAGS, _FLAG), True)]}
    ownership.apply(file, flag, host=paths.HOST, purpose=PURPOSE)
    ownership.apply_files({note_path(env): _NOTE}, host=paths.HOST, purpose=PURPOSE, checkout=None)
    return [file.path]


def recognise_flag(env: Environment, ownership: Ownership) -> None:
    """The note outlives a state root, and with it the knowledge that the flag is ours."""
    if note_path(env).is_file():
        entry = Entry((_FLAGS, _FLAG), True)
        ownership.recognise(_settings(env), entry, host=paths.HOST, purpose=PURPOSE)


@hookimpl
def te_setting(lever: str, env: Environment) -> None:
    if lever in LEVERS and _flag(env) is False:
        raise Refusal(f"your {_FLAGS}.{_FLAG} keeps Copilot CLI's extensions off.")
    if lever in LEVERS and not (_flag(env) and path(env).is_file()):
        raise Refusal("it needs our Copilot CLI extension: run `te setup`, and agree to it.")


def _settings(env: Environment) -> SettingsFile:
    return SettingsFile(path=paths.home(env) / "settings.json", format="jsonc", schema=_SCHEMA)


def _flag(env: Environment) -> bool | None:
    """Whether extensions are on. None if the person has not said."""
    own = paths.configuration(env)
    flag = as_dict(own.get(_FLAGS)).get(_FLAG)
    return bool(flag) if flag is not None else own.get("experimental") is True or None
