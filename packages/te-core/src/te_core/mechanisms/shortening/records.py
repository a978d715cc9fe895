"""Define what a format is given, and what it returns."""

from __future__ import annotations

from attrs import frozen


@frozen(kw_only=True)
class View:
    """How much of an accessibility tree is wanted."""

    interactive: bool = False
    max_depth: int | None = None


@frozen(kw_only=True)
class Origin:
    """What a call says about its result."""

    protected: bool = False
    """It shows source, a diff, a tracked file or our own output."""
    known: bool = False
    """There is a command to go by."""
    checking: bool = False
    looking: bool = False
    searching: bool = False
    """It shows lines that were picked out of files that may be source."""


@frozen(kw_only=True)
class Subject:
    """A result, as a format is given it."""

    text: str
    """As a terminal would show it: without colour or overwritten progress. No line is missing."""
    lines: list[str]
    checking: bool = False
    """The command runs tests, a build, a linter or an install."""
    looking: bool = False
    """The command only lists or searches, so that each line is part of the answer."""
    view: View = View()


@frozen
class Short:
    format: str
    text: str
    left_out: str
    """For the last line: `212 similar lines`."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
