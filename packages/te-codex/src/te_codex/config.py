"""Read Codex's configuration files, and edit the entries in them that `Ownership` does not hold."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from te_codex import paths
from te_core import Entry, Environment, Refusal, SettingsFile, documents
from te_core.documents import Scaffold
from te_core.logfiles import Row, as_dict
from te_core.safe_files import write_atomic


def load(path: Path) -> Row:
    """A configuration file's data. One that Codex could not read either holds nothing."""
    try:
        return documents.load(path, "toml")
    except Refusal:
        return {}


def of_user(env: Environment) -> Row:
    return load(paths.user_config(env))


def remove(file: SettingsFile, entries: Sequence[Entry], scaffold: Scaffold) -> None:
    """Take `entries` out of a file, with the tables of `scaffold` that this leaves empty."""
    if entries:
        content = documents.read(file.path) or b""
        edited = documents.edit(content, file.format, file.path, remove=entries, scaffold=scaffold)
        rewrite(file.path, content, edited.content)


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
        for path, project in as_dict(of_user(env).get("projects")).items()
    }
    level = levels.get(os.path.realpath(checkout)) or levels.get(_main_checkout(checkout))
    return bool(level == "trusted")


def _main_checkout(checkout: Path) -> str:
    """As Codex finds it. Unlike `repos.main_checkout`, this takes a bare repository's parent."""
    try:
        pointer = (checkout / ".git").read_text("utf-8", "replace")
    except OSError:
        return ""
    git_folder = Path(os.path.realpath(checkout / pointer.removeprefix("gitdir:").strip()))
    return str(git_folder.parent.parent.parent) if git_folder.parent.name == "worktrees" else ""
