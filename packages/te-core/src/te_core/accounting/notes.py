"""Read from each call what the meter needs. That is slow, so it is done before any lock."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from te_core.accounting.causes import POLLING
from te_core.accounting.meter import CallNote
from te_core.accounting.progress import marks_of
from te_core.model import Call, ToolKind
from te_core.shell import may_poll, parse, polls, printed_files, relative_path
from te_core.shell.waiting import longest_wait

SavedChars = Callable[[Call, Path], int]
MIN_SHORTENED_CHARS = 2000
# A longer command is a script: slow to read, and neither a wait nor a plain reading of files.
MAX_COMMAND_CHARS = 400
GAUGE_TOOL = "context_status"
_BY_COMMAND = {
    "expand": "shortening",
    "context": "gauge",
    "checkpoint": "anchor",
    "playbooks": "playbooks",
    "recall": "recall",
}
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
        return CallNote(saved, POLLING if polls(pieces) else "", printed)
    if files and kind is ToolKind.READ:
        top = checkout.as_posix()
        return CallNote(saved, "", tuple(relative_path(p, top, call.cwd) for p in call.paths))
    if kind is ToolKind.POLL:
        return CallNote(saved, POLLING, needless_poll=_is_needless(call))
    return CallNote(saved) if saved else _NOTHING


def _is_needless(poll: Call) -> bool:
    """Whether `wait_for_commands` would still have been waiting for the command."""
    started = poll.polled
    if started is None:
        return False
    output = started.output if started.running else None
    return poll.at - started.at < longest_wait(started.command, output)


def with_marks(note: Callable[..., CallNote], checkout: Path, call: Call, **how: bool) -> CallNote:
    """Add what the call edited and checked, which only a replay needs."""
    from te_core.calls import read_call

    marks = "" if call.agent else marks_of(read_call(call, checkout.as_posix()))
    noted = note(call, **how)
    return evolve(noted, marks=marks) if marks else noted


def asks_te_for(call: Call) -> str:
    """The mechanism for whose sake the model called `te`. Empty for any other call."""
    if call.tool == GAUGE_TOOL:
        return "gauge"
    command = call.command[: 10 * MAX_COMMAND_CHARS]
    if call.kind is not ToolKind.SHELL or not any(word in command for word in _BY_COMMAND):
        return ""
    words = (word for piece in parse(command) if piece.program == "te" for word in piece.words)
    return next((_BY_COMMAND[word] for word in words if word in _BY_COMMAND), "")
