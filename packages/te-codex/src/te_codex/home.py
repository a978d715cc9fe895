"""Where Codex keeps its files, and what the user's own configuration says."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from te_core import documents
from te_core.api import Environment, Refusal
from te_core.logfiles import Row, as_dict
from te_core.safe_files import write_atomic

HOST = "codex"


def folder(env: Environment) -> Path:
    """Spelled as Codex spells it in trust keys: links are resolved only in `CODEX_HOME`."""
    path = env.folder("CODEX_HOME", ".codex")
    return Path(os.path.realpath(path)) if env.get("CODEX_HOME") else path


def config_path(env: Environment) -> Path:
    return folder(env) / "config.toml"


def project_path(checkout: Path) -> Path:
    return checkout / ".codex" / "config.toml"


def config(path: Path) -> Row:
    """A configuration file's data. One that Codex could not read either holds nothing."""
    try:
        return documents.load(path, "toml")
    except Refusal:
        return {}


def user_config(env: Environment) -> Row:
    return config(config_path(env))


def rewrite(path: Path, old: bytes, new: bytes) -> None:
    """Replace one of the user's files, unless it is read-only or has been saved since `old`."""

    def check() -> None:
        if documents.read(path) != old:
            raise Refusal(f"{path} was saved by another program meanwhile. Try again.")

    if not os.access(path, os.W_OK):
        raise Refusal(f"{path} is read-only, so it is left alone.")
    write_atomic(path, new, check=check)


def lookup(data: Mapping[str, Any], *path: str) -> Any:
    value: Any = dict(data)
    for key in path:
        value = as_dict(value).get(key)
    return value


def is_trusted(env: Environment, checkout: Path) -> bool:
    """Whether Codex reads the checkout's `.codex`. A worktree inherits its owner's trust."""
    levels = {
        os.path.realpath(path): lookup(as_dict(project), "trust_level")
        for path, project in as_dict(user_config(env).get("projects")).items()
    }
    level = levels.get(os.path.realpath(checkout)) or levels.get(_main_checkout(checkout))
    return bool(level == "trusted")


def _main_checkout(checkout: Path) -> str:
    try:
        pointer = (checkout / ".git").read_text("utf-8", "replace")
    except OSError:
        return ""
    git_folder = Path(os.path.realpath(checkout / pointer.removeprefix("gitdir:").strip()))
    return str(git_folder.parent.parent.parent) if git_folder.parent.name == "worktrees" else ""
