"""Reduce a finished call to what the guard may keep and a judge may see."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection

from attrs import frozen

from te_core.calls import Reading, read_call
from te_core.harmless import Keeper
from te_core.model import Call, ToolKind
from te_core.secrets import mask
from te_core.shell import relative_path
from te_core.text import one_line

ACTION_CHARS = 90
_MAX_PATH = 200
_MAX_EDITS = 100
# Masking comes before the cut, which could leave a secret too short to be recognised.
_MASKED_CHARS = 600
_CAUSE = re.compile(
    r"\b[A-Z][A-Za-z]{0,30}(?:Error|Exception)\b|\b(?:TS|E)\d{4}\b"
    r"|(?i:not found|no such file|permission denied|timed out|connection refused|syntax error)"
)


@frozen(kw_only=True)
class ObservedCall:
    """A call as the guard keeps it: with no secret, and nothing from a file or a result."""

    identity: str = ""
    """A hash that is equal for equal calls."""
    action: str = ""
    """The command, or the tool with its pattern and files. Unknown values have stand-ins."""
    signature: str = ""
    """A hash that is equal for equal failures. Empty for a success, and for any wait."""
    cause: str = ""
    """The failure's class, if it has a well-known one: `TypeError`, `not found`."""
    edits: tuple[str, ...] = ()
    changed: bool = False
    check: bool = False
    passed: bool | None = None
    edited_after_check: bool = False
    polling: bool = False
    ran: bool = True
    """False where it was refused, or is still running."""


def observe(call: Call, top: str, edited: Collection[str] = ()) -> ObservedCall:
    """Read a call made in the checkout at `top`, in a turn that has so far edited `edited`."""
    reading = read_call(call, top, edited)
    failed = reading.failed and not reading.polling
    cause = _CAUSE.search(reading.error_line) if failed else None
    # A shell tool's other arguments, such as a time-out, do not make it another command.
    given = call.command.strip() if call.kind is ToolKind.SHELL else call.arguments
    return ObservedCall(
        identity=_digest(call.tool, call.cwd, given or call.command, *call.paths),
        action=one_line(mask(_action(call, reading, top)[:_MASKED_CHARS]), ACTION_CHARS),
        signature=_digest(reading.signature) if failed else "",
        cause=cause[0] if cause else "",
        edits=tuple(
            mask(path[-_MASKED_CHARS:])[-_MAX_PATH:] for path in reading.edits[:_MAX_EDITS]
        ),
        changed=reading.changed,
        check=reading.check,
        passed=reading.passed,
        edited_after_check=reading.edited_after_check,
        polling=reading.polling,
        ran=not (call.refused or call.running),
    )


def _digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode("utf-8", "replace"), digest_size=6).hexdigest()


def _action(call: Call, reading: Reading, top: str) -> str:
    keeper = Keeper(top)
    if call.kind is ToolKind.SHELL and reading.pieces:
        # From the commands, which leave out a heredoc's body: that is a file's contents.
        return " ".join(f"{cmd.operator} {keeper.command(cmd)}" for cmd in reading.pieces[:12])
    target = keeper.value(call.command) if call.kind in (ToolKind.SEARCH, ToolKind.FETCH) else ""
    paths = (relative_path(path, top, call.cwd) for path in call.paths[:4])
    return " ".join(filter(None, (call.tool, target, *paths)))
