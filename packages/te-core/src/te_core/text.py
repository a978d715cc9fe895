"""Measure, cut and clean text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

compiled = cache(re.compile)
"""Compile a pattern when it is first used: most calls and results need few of them."""

CHARS_PER_TOKEN = 4
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-9A-B])")


def tokens(text: str) -> int:
    """Estimate how many tokens `text` takes, rounded up."""
    return -(-len(text) // CHARS_PER_TOKEN)


def count(number: float) -> str:
    """Format a number for people: `512`, `340.0k`, `1.2M`, `1.0B`."""
    if abs(round(number)) < 1000:
        return str(round(number))
    for unit, size in (("k", 1e3), ("M", 1e6)):
        if abs(number) < 999.95 * size:
            return f"{number / size:.1f}{unit}"
    return f"{number / 1e9:.1f}B"


def percent(share: float) -> str:
    return f"{round(share * 100, 1) + 0.0:.1f}%"  # adding 0.0 turns -0.0 into 0.0


def dollars(amount: float | None) -> str:
    return "-" if amount is None else f"{'-' if amount <= -0.005 else ''}${abs(amount):,.2f}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def said_once(notes: Iterable[tuple[str, str]]) -> list[str]:
    """Each note comes with the name that it is about. Those that differ only in that become one.

    Notes with figures stay apart, since a shared figure would read as a sum.
    """
    names: dict[tuple[str, ...], dict[str, None]] = {}
    for name, note in notes:
        is_general = name and not any(map(str.isdigit, note))
        around = re.split(rf"\b{re.escape(name)}\b", note) if is_general else [note]
        names.setdefault(tuple(around), {})[name] = None
    return [_listed(list(own)).join(around) for around, own in names.items()]


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def duration(seconds: float) -> str:
    """Format a span for people: `40 s`, `12 min`, `3 h 5 min`, `2 d 4 h`."""
    hours, minutes = divmod(round(seconds / 60), 60)
    if seconds < 60:
        return f"{max(round(seconds), 0)} s"
    if hours >= 24:
        return f"{hours // 24} d {hours % 24} h".removesuffix(" 0 h")
    return f"{hours} h {minutes} min".removeprefix("0 h ").removesuffix(" 0 min")


def both_ends(text: str, limit: int, marker: str = "\n…\n") -> str:
    """`text` in at most `limit` characters, with the middle left out."""
    if len(text) <= limit:
        return text
    half = max(limit - len(marker), 0) // 2
    return text[:half] + marker + text[len(text) - half :]


def strip_ansi(text: str) -> str:
    return _ANSI.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """`text` without anything that a terminal would obey. Tabs and line breaks stay."""
    return _CONTROL.sub("", strip_ansi(text))


def one_line(text: str, limit: int) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def tilde(path: Path | str, home: Path) -> str:
    """A path as people write it, with `~` for the home folder."""
    path = Path(path)
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else str(path)
