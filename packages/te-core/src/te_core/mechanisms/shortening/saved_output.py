"""Read the file in which an agent saved the whole of a result that it cut.

The agent names that file in the result's text, where a command could name any other. So it is
read only if it looks like what it is said to be.
"""

from __future__ import annotations

import os
import stat
from pathlib import Path

from te_core.mechanisms.shortening.shortening import MAX_BYTES
from te_core.text import strip_ansi

MAX_AGE = 3600
"""Seconds since it was last written to: a command may fall silent long before it ends."""
MIN_SHARED = 0.3
"""How much of the cut text must be found in it. The rest may be the agent's own words."""
_PROBE = 40


def read(path: str, shown: str, checkout: Path, now: float) -> str | None:
    """The file's text, if `shown` can have been cut from it."""
    try:
        if not os.path.isabs(path) or Path(os.path.realpath(path)).is_relative_to(_work(checkout)):
            return None
        flags = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
        with open(os.open(path, flags | getattr(os, "O_BINARY", 0)), "rb") as file:
            status = os.fstat(file.fileno())
            mine = not hasattr(os, "getuid") or status.st_uid == os.getuid()
            fresh = now - status.st_mtime < MAX_AGE
            if not (stat.S_ISREG(status.st_mode) and mine and fresh):
                return None
            text = file.read(MAX_BYTES + 1).decode(errors="replace")
    except (OSError, ValueError):
        return None
    fits = len(shown) < status.st_size <= MAX_BYTES
    return text if fits and _shared(shown, text) >= MIN_SHARED else None


def _work(checkout: Path) -> Path:
    """The folder whose files are the user's work. Outside git that may be the whole home."""
    return checkout if (checkout / ".git").exists() else checkout / ".git"


def _shared(shown: str, text: str) -> float:
    step = max(len(shown := strip_ansi(shown)) // 20, _PROBE)
    probes = [shown[at : at + _PROBE] for at in range(0, len(shown) - _PROBE, step)]
    text = strip_ansi(text).replace("\r\n", "\n")
    return sum(probe in text for probe in probes) / max(len(probes), 1)
