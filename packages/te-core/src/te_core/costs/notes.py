"""The slow readings of calls, which are made before any lock is taken."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from te_core.costs.meter import CallNote
from te_core.model import Call, ToolKind
from te_core.shell import may_poll, parse, polls, printed_files, relative_path

SavedChars = Callable[[Call, Path], int]
MIN_SHORTENED_CHARS = 2000
# A longer command is a script: slow to read, and neither a wait nor a plain reading of files.
MAX_COMMAND_CHARS = 400
_NOTHING = CallNote()


def guarded(saved_chars: SavedChars, on_error: Callable[[Exception], None]) -> SavedChars:
    """An estimate must not cost anyone their totals. Its first failure is passed on."""
    failed = False

    def estimate(call: Call, checkout: Path) -> int:
        nonlocal failed
        try:
            return saved_chars(call, checkout)
        except Exception as error:
            if not failed:
                on_error(error)
            failed = True
            return 0

    return estimate


def note_call(
    call: Call, checkout: Path, saved_chars: SavedChars | None, *, files: bool = True
) -> CallNote:
    """Without `files`, the files that it read may be left out, which spares most parsing."""
    kind, saved = call.kind, 0
    if saved_chars and call.output_chars >= MIN_SHORTENED_CHARS:
        saved = saved_chars(call, checkout)
    is_command = kind is ToolKind.SHELL and len(call.command) <= MAX_COMMAND_CHARS
    if is_command and (files or may_poll(call.command)):
        top = checkout.as_posix()
        pieces = parse(call.command, top, call.cwd)
        printed = tuple(file for piece in pieces for file in printed_files(piece, top))
        return CallNote(saved, polls(pieces), printed)
    if files and kind is ToolKind.READ:
        top = checkout.as_posix()
        return CallNote(saved, False, tuple(relative_path(p, top, call.cwd) for p in call.paths))
    return CallNote(saved, kind is ToolKind.POLL) if saved or kind is ToolKind.POLL else _NOTHING
