"""What a call says about its result: whether it shows files, and what it set out to do."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from te_core import shell
from te_core.compaction.signs import compiled
from te_core.compaction.tracked import is_tracked
from te_core.model import Call, ToolKind
from te_core.shell import Intent, Piece, Role

# A file of any other name is taken for source, tracked or not.
_OUTPUT_NAME = r".*\.(?:log(?:\.[\w-]+)*|txt|out|output|err|stdout|stderr|tap|jsonl?|ndjson|har)$"
_SYSTEM_LOG = r"/var/log/|.*/(?:syslog|[\w-]+_log)$"
_EDITED_NAME = (
    r"\.|(?:package|composer|deno|manifest|cmakelists|requirements)|.*(?:config|settings)"
)
_FILE_KEY = r"(?i).*(?:path|file|filename|uri)s?$"
_CHECKS = (Intent.TESTS, Intent.BUILD, Intent.PACKAGE)


@frozen(kw_only=True)
class Origin:
    protected: bool = False
    """It shows source, a diff, a tracked file or our own output."""
    known: bool = False
    """There is a command to go by."""
    checking: bool = False
    looking: bool = False
    searching: bool = False
    """It shows lines that were picked out of files that may be source."""


def origin_of(call: Call, checkout: Path) -> Origin:
    if call.kind is ToolKind.MCP:
        named = (*call.paths, *_named_files(call.arguments))
        folder = checkout / call.cwd
        return Origin(protected=not all(_is_output(folder / f, checkout) for f in named))
    top = checkout.as_posix()
    pieces = shell.parse(call.command, top, call.cwd)
    roles = [shell.role(piece) for piece in pieces]
    searches = [p for p, role in zip(pieces, roles, strict=True) if role is Role.SEARCH]
    filtered = any(piece.operator == "|" for piece in searches)
    return Origin(
        protected=any(_shows_source(piece, checkout) for piece in pieces),
        known=bool(pieces),
        checking=not filtered and any(p.intent in _CHECKS and not p.dry for p in pieces),
        looking=filtered or (Role.RUN not in roles and Role.LIST in roles),
        searching=any(_searches_source(piece, checkout) for piece in searches),
    )


def _shows_source(piece: Piece, checkout: Path) -> bool:
    if piece.program == "te" or "te_core.cli" in piece.words or shell.prints_diff(piece):
        return True
    if any(redirect.writes for redirect in piece.redirects):
        return False
    runs_on_files = "xargs" in (piece.program, *piece.wrappers) or "-exec" in piece.arguments
    if runs_on_files and _has_reader(piece.words):
        return True
    files = shell.printed_files(piece, checkout.as_posix())
    return not all(_is_output(checkout / os.path.expanduser(file), checkout) for file in files)


def _has_reader(words: Sequence[str]) -> bool:
    pieces = (Piece(text=word, words=(word,), program=word) for word in words)
    return any(shell.role(piece) is Role.READ for piece in pieces)


def _searches_source(piece: Piece, checkout: Path) -> bool:
    if piece.operator == "|" or piece.program in ("test", "[", "[[", "which", "command"):
        return False
    files = [word for word in piece.arguments if not word.startswith("-")][1:]
    folder = checkout / piece.directory
    return not (files and all(_is_output(folder / file, checkout) for file in files))


def _is_output(file: Path, checkout: Path) -> bool:
    """Whether `file` is something that a program wrote, which nobody is going to edit."""
    path, name = file.as_posix(), file.name.lower()
    if len(path) > 1000 or compiled(r"[*?$`{\0]").search(path):
        return False
    saved_page = name.endswith((".html", ".htm")) and not file.is_relative_to(checkout)
    if not (saved_page or re.match(_OUTPUT_NAME, name) or re.match(_SYSTEM_LOG, path)):
        return False
    if name.endswith((".json", ".txt")) and re.match(_EDITED_NAME, name):
        return False
    return not is_tracked(file, checkout)


def _named_files(arguments: str) -> Iterator[str]:
    """The files among a tool's arguments, going by the arguments' names."""
    try:
        pending: list[tuple[str, object]] = [("", json.loads(arguments))]
    except (ValueError, RecursionError):
        return
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((key, item) for item in value)
        elif isinstance(value, str) and value.startswith("file://"):
            yield value.removeprefix("file://")
        elif isinstance(value, str) and "://" not in value and re.match(_FILE_KEY, key[:80]):
            yield value
