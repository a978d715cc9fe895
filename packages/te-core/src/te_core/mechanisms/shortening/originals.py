"""Keep the originals of shortened results: private, masked, and bounded in size and age."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from pathlib import Path

from te_core.model import Refusal
from te_core.safe_files import write_atomic
from te_core.secrets import mask
from te_core.state_root import StateRoot

ID = "[0-9a-f]{10}"
KEEP_DAYS = 7
MAX_FILES = 500
MAX_BYTES = 100 * 1024 * 1024
"""These two are for each repository. The oldest go first."""


def id_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def keep(root: StateRoot, repo: str, identity: str, text: str, now: float) -> None:
    file = root.folder(root.repo(repo) / "originals") / identity
    write_atomic(file, mask(text).encode(), 0o600)
    os.utime(file, (now, now))
    _trim(file.parent, now, spare=file.name)


def read(root: StateRoot, identity: str) -> str:
    """Read an original of any repository, since the agent's shell may have moved."""
    if not re.fullmatch(ID, identity):
        raise Refusal(f"{identity!r} is no id: take it from the last line of a shortened result")
    for folder in _folders(root):
        with contextlib.suppress(FileNotFoundError):
            return (folder / identity).read_bytes().decode(errors="replace")
    raise Refusal(
        f"no original {identity} is kept; they last {KEEP_DAYS} days at most. "
        "Run the command again."
    )


def tidy(root: StateRoot, now: float) -> None:
    for folder in _folders(root):
        _trim(folder, now)


def _folders(root: StateRoot) -> list[Path]:
    return sorted(root.repo("any").parent.glob("*/originals"))


def _trim(folder: Path, now: float, spare: str = "") -> None:
    files = []
    for name in os.listdir(folder):
        with contextlib.suppress(FileNotFoundError):  # another hook is trimming too
            status = os.stat(os.path.join(folder, name))
            files.append((name == spare, status.st_mtime, status.st_size, name))
    total = 0
    for number, (_, modified, size, name) in enumerate(sorted(files, reverse=True)):
        total += size
        if number >= MAX_FILES or total > MAX_BYTES or now - modified > KEEP_DAYS * 86400:
            (folder / name).unlink(missing_ok=True)
