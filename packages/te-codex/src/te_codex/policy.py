"""Name the requirements and managed defaults that stop our hooks, pruning or a lever."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from te_codex import paths
from te_codex.settings import te_settings_file
from te_core import Environment, Finding, Refusal, documents, managed
from te_core.logfiles import as_text
from te_core.managed import HOOKS, Policy, setting


def findings(env: Environment, checkout: Path) -> Iterator[Finding]:
    folder = managed.folder(
        env, linux="/etc/codex", macos="/etc/codex", windows=("PROGRAMDATA", "OpenAI/Codex")
    )
    required = _policies("requirements", folder / "requirements.toml")
    # These outrank the user's own configuration, unlike the system's `config.toml`.
    forced = required + _policies("config", folder / "managed_config.toml")
    own = managed.in_files([paths.user_config(env)], "toml")
    system = list(managed.in_files([folder / "config.toml"], "toml"))
    if (found := setting(required, "allow_managed_hooks_only")).value is True:
        yield found.finding(HOOKS)
    layers = [*forced, *own, *system]
    for name in ("hooks", "codex_hooks"):
        found = setting(layers, "features", name)
        if found.value is False and found.source != str(paths.user_config(env)):
            yield found.finding(HOOKS)
    if file := te_settings_file(env, checkout):
        yield from managed.overridden(forced, file, env, checkout)


def _policies(kind: str, file: Path) -> list[Policy]:
    found = []
    for preferences in managed.in_preferences("com.openai.codex"):
        with suppress(ValueError, Refusal):
            content = base64.b64decode(as_text(preferences.settings.get(f"{kind}_toml_base64")))
            found.append(Policy(preferences.source, documents.parse(content, "toml", file)))
    return [*found, *managed.in_files([file], "toml")]
