"""What a shell command says about its output."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from te_core import shell
from te_core.mechanisms.shortening.files import is_output
from te_core.mechanisms.shortening.records import Origin
from te_core.model import Call
from te_core.shell import Intent, Piece, Role

_CHECKS = (Intent.TESTS, Intent.BUILD, Intent.PACKAGE)


def origin_of(call: Call, checkout: Path) -> Origin:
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
    return not all(is_output(checkout / os.path.expanduser(file), checkout) for file in files)


def _has_reader(words: Sequence[str]) -> bool:
    pieces = (Piece(text=word, words=(word,), program=word) for word in words)
    return any(shell.role(piece) is Role.READ for piece in pieces)


def _searches_source(piece: Piece, checkout: Path) -> bool:
    if piece.operator == "|" or piece.program in ("test", "[", "[[", "which", "command"):
        return False
    files = [word for word in piece.arguments if not word.startswith("-")][1:]
    folder = checkout / piece.directory
    return not (files and all(is_output(folder / file, checkout) for file in files))
