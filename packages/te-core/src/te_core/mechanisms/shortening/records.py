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
    listing: bool = False
    """It is a search, a listing, a status or a dry run, which passes at any size."""
    selected: bool = False
    """It reads or queries, so that every line was asked for."""
    checking: bool = False
    """It runs tests, a build, a linter or an install."""
    names_tests: bool = False
    """It may pick tests to run, so that the passes say which ones did."""
    own_program: bool = False
    """It runs a program of the project's, whose log is a by-product."""
    option_values: tuple[str, ...] = ()
    """The `587` of `--customer 587`. Lines that hold one may have been picked by it."""


@frozen
class Short:
    format: str
    text: str
    left_out: str
    """For the last line: `212 similar lines`."""
