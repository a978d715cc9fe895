"""Build and cache a repository's map, which its hosts share, and choose what goes into it."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from te_core import processes, text
from te_core.context import Context
from te_core.mechanisms.repomap import aider
from te_core.model import Refusal
from te_core.safe_files import locked
from te_core.secrets import mask
from te_core.store import Scope, StoredValue

BUILD_SECONDS = 900
HEADER = "# repository map: the main files and signatures, ranked and not complete\n"
MAX_FILE_BYTES = 256 * 1024
MAX_IDENTIFIERS = 60
_LEFT_OUT = re.compile(
    r"(?:^|/)(?:vendor|vendored|third_party|third-party|node_modules|bower_components|dist)/"
    r"|[.-](?:min|bundle)\.\w+$"
)
_WORD = re.compile(r"[A-Za-z_]\w{2,79}", re.ASCII)


@frozen
class Map:
    text: str = ""
    commit: str = ""
    size: int = 0
    """The value of `repomap_tokens` that it was made for."""
    python: str = ""


MAP = StoredValue("repomap", Map, Scope.REPO)


def is_stale(ctx: Context, cached: Map) -> bool:
    return (cached.commit, cached.size) != (head_commit(ctx), ctx.settings.repomap_tokens)


def rebuild(ctx: Context, *, force: bool = False, wait: float = 0) -> None:
    """Rebuild a stale map; a failure keeps the old. `TimeoutError`: another rebuild is running."""
    with locked(_folder(ctx) / "build.lock", wait):
        if force or is_stale(ctx, ctx.load(MAP)):
            python, commit = aider.interpreter(ctx), head_commit(ctx)
            try:
                drawn = draw(ctx, python, (), BUILD_SECONDS)
            except TimeoutError as error:
                raise Refusal(str(error)) from error
            ctx.save(MAP, Map(drawn, commit, ctx.settings.repomap_tokens, python))


def draw(ctx: Context, python: str, identifiers: Sequence[str], timeout: float) -> str:
    limit = ctx.settings.repomap_tokens
    room = limit - text.tokens(HEADER)
    files, cache = tracked_files(ctx), _folder(ctx)
    body = aider.draw(ctx, python, files, identifiers, tokens=room, cache=cache, timeout=timeout)
    return within(HEADER + mask(body).strip("\n"), limit) if body.strip() else ""


def within(drawn: str, tokens: int) -> str:
    """Cut a map to as many whole lines as fit in `tokens`."""
    limit = tokens * text.CHARS_PER_TOKEN
    return drawn if len(drawn) <= limit else drawn[: limit + 1].rpartition("\n")[0]


def _folder(ctx: Context) -> Path:
    return ctx.root.folder(ctx.root.repo(ctx.repo.key) / "map")


def head_commit(ctx: Context) -> str:
    """The checkout's commit, or nothing if it has none yet."""
    return (_git(ctx, "rev-parse", "--verify", "-q", "HEAD") or "").strip()


def tracked_files(ctx: Context) -> list[str]:
    listed = _git(ctx, "ls-files", "-z")
    if listed is None:
        raise Refusal(f"{ctx.repo.checkout} is not a git checkout, and a map is of tracked files")
    names = (name for name in listed.split("\0") if name and not _LEFT_OUT.search(name))
    return [name for name in names if _is_small_file(ctx.repo.checkout / name)]


def identifiers_in(prompt: str) -> list[str]:
    """The words of a prompt that are backticked, snake_case or CamelCase."""
    found: dict[str, None] = {}
    for index, stretch in enumerate(prompt.split("`")):
        for word in _WORD.findall(stretch):
            humped = word[1:] != word[1:].lower() and not word.isupper()
            if index % 2 or humped or "_" in word.strip("_"):
                found[word] = None
    return list(found)[:MAX_IDENTIFIERS]


def _is_small_file(path: Path) -> bool:
    """Whether `path` is a small regular file. A link could lead out of the checkout."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES


def _git(ctx: Context, *words: str) -> str | None:
    finished = processes.run_git(ctx.env, ctx.repo.checkout, *words, timeout=60)
    return finished.stdout if finished.exit_code == 0 else None
