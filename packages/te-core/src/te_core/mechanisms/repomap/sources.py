"""What goes into a map: a checkout's files, and the names that a prompt points at."""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path

from te_core import processes
from te_core.context import Context
from te_core.model import Refusal

MAX_FILE_BYTES = 256 * 1024
MAX_IDENTIFIERS = 60
_LEFT_OUT = re.compile(
    r"(?:^|/)(?:vendor|vendored|third_party|third-party|node_modules|bower_components|dist)/"
    r"|[.-](?:min|bundle)\.\w+$"
)
_WORD = re.compile(r"[A-Za-z_]\w{2,79}", re.ASCII)


def commit(ctx: Context) -> str:
    """Empty in a repository that has no commit yet."""
    return (_git(ctx, "rev-parse", "--verify", "-q", "HEAD") or "").strip()


def files(ctx: Context) -> list[str]:
    listed = _git(ctx, "ls-files", "-z")
    if listed is None:
        raise Refusal(f"{ctx.repo.checkout} is not a git checkout, and a map is of tracked files")
    names = (name for name in listed.split("\0") if name and not _LEFT_OUT.search(name))
    return [name for name in names if _is_small_file(ctx.repo.checkout / name)]


def identifiers(prompt: str) -> list[str]:
    """Words that are backticked, snake_case or CamelCase."""
    found: dict[str, None] = {}
    for index, piece in enumerate(prompt.split("`")):
        for word in _WORD.findall(piece):
            humped = word[1:] != word[1:].lower() and not word.isupper()
            if index % 2 or humped or "_" in word.strip("_"):
                found[word] = None
    return list(found)[:MAX_IDENTIFIERS]


def _is_small_file(path: Path) -> bool:
    """A link is left out, since it could bring in a file from outside the checkout."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES


def _git(ctx: Context, *words: str) -> str | None:
    finished = processes.run_git(ctx.env, ctx.repo.checkout, *words, timeout=60)
    return finished.stdout if finished.exit_code == 0 else None
