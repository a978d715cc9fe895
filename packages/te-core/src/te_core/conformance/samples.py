"""What an adapter's author gives the suite: things that the real agent wrote, and their meaning."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from te_core.model import EventKind, Finished, Usage


@frozen
class LogSample:
    """A file or folder for `te_logs_at`. Totals include subagents, and count each id once."""

    path: Path
    requests: int
    usage: Usage
    """`cache_write_1h` is compared only if it is given."""
    prompts: int | None = None
    calls: int | None = None
    failed_calls: int | None = None
    session_id: str = ""
    """The session that is meant, if `path` holds others too."""

    @property
    def label(self) -> str:
        return "-".join(filter(None, [self.path.name, self.session_id]))


@frozen
class HookSample:
    """One hook call: `te-hook HOST NAME` with `payload` on stdin."""

    name: str
    payload: Mapping[str, Any]
    kinds: tuple[EventKind, ...] | None = None
    """The events that it holds, in order. None leaves that unchecked."""

    @property
    def label(self) -> str:
        return self.name


@frozen
class ReplySample:
    """What the command of `te_question` left behind."""

    finished: Finished
    text: str
    usage: Usage | None = None

    @property
    def label(self) -> str:
        return "reply"
