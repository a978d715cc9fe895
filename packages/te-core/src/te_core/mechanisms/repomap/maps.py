"""A repository's cached map, shared by its hosts, and making a new one."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from te_core import text
from te_core.context import Context
from te_core.mechanisms.repomap import aider, sources
from te_core.model import Refusal
from te_core.safe_files import locked
from te_core.secrets import mask
from te_core.store import Scope, StoredValue

BUILD_SECONDS = 900
HEADER = "# repository map: the main files and signatures, ranked and not complete\n"


@frozen
class Map:
    text: str = ""
    commit: str = ""
    size: int = 0
    """The value of `repomap_tokens` that it was made for."""
    python: str = ""


MAP = StoredValue("repomap", Map, Scope.REPO)


def is_stale(ctx: Context, cached: Map) -> bool:
    return (cached.commit, cached.size) != (sources.commit(ctx), ctx.settings.repomap_tokens)


def rebuild(ctx: Context, *, force: bool = False, wait: float = 0) -> None:
    """A failure keeps the old map. Raises `TimeoutError` if another rebuild holds the lock."""
    with locked(_folder(ctx) / "build.lock", wait):
        if force or is_stale(ctx, ctx.load(MAP)):
            python, commit = aider.interpreter(ctx), sources.commit(ctx)
            try:
                drawn = draw(ctx, python, (), BUILD_SECONDS)
            except TimeoutError as error:
                raise Refusal(str(error)) from error
            ctx.save(MAP, Map(drawn, commit, ctx.settings.repomap_tokens, python))


def draw(ctx: Context, python: str, identifiers: Sequence[str], timeout: float) -> str:
    limit = ctx.settings.repomap_tokens
    room = limit - text.tokens(HEADER)
    files, cache = sources.files(ctx), _folder(ctx)
    body = aider.draw(ctx, python, files, identifiers, tokens=room, cache=cache, timeout=timeout)
    return within(HEADER + mask(body).strip("\n"), limit) if body.strip() else ""


def within(drawn: str, tokens: int) -> str:
    """As many whole lines as fit."""
    limit = tokens * text.CHARS_PER_TOKEN
    return drawn if len(drawn) <= limit else drawn[: limit + 1].rpartition("\n")[0]


def _folder(ctx: Context) -> Path:
    return ctx.root.folder(ctx.root.repo(ctx.repo.key) / "map")
