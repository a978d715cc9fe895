"""Tests, builds, installs and downloads: all stays but the lines known to be noise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from te_core.mechanisms.shortening.detection import GLANCE, mostly, names_place
from te_core.mechanisms.shortening.formats import noise
from te_core.mechanisms.shortening.records import Origin, Short
from te_core.text import compiled, plural

_PASS, _PROGRESS, _FRAME, _START, _KEEP = "passing line", "progress line", "runner frame", "?", ""
_NEVER = "(?!)"
_LONG = ("....", "Installing collected")
_REPORTS = r"=+ (?:FAILURES|ERRORS) =|---- \S+ stdout ----$"
_AFTER_REPORTS = r"=+ (?:short test summary info|test session starts) =|test result: "


def has_totals(lines: list[str]) -> bool:
    """Whether `lines` end as a test run or a build does."""
    last = _without_prefix(lines[-60:])
    return any(compiled(noise.TOTALS).match(line, 0, GLANCE) for line in last if line)


def shorten(lines: list[str], origin: Origin) -> Short | None:
    bare = _without_prefix(lines)
    totals = has_totals(lines)
    kinds = list(_kinds(bare, in_run=totals or origin.checking, passes=not origin.names_tests))
    firsts = _settle_commands(bare, kinds)
    _settle_starts(bare, kinds)
    for at in firsts:
        kinds[at] = _KEEP
    if not totals:
        kinds[-1] = _KEEP  # it was cut off or it crashed, and this is how far it got
    parts = [plural(n, kind) for kind, n in sorted(Counter(kinds).items()) if kind != _KEEP]
    if not (parts or totals):
        return None
    kept = _tidied(line for line, kind in zip(lines, kinds, strict=True) if kind == _KEEP)
    return Short("checks", "\n".join(kept), ", ".join(parts) or "colour and spacing")


def _without_prefix(lines: list[str]) -> list[str]:
    if not mostly(lines, noise.PREFIX, 0.2):
        return lines
    match = compiled(noise.PREFIX).match
    return [line[found.end() :] if (found := match(line)) else line for line in lines]


def _kinds(lines: list[str], *, in_run: bool, passes: bool) -> Iterator[str]:
    """Outside a test run or a build, a tick or a stack frame may be the answer."""
    tap = any(line.startswith(("TAP version", "1..")) for line in (*lines[:30], *lines[-30:]))
    passed = noise.PASSED + (f"|{noise.TAP_PASSED}" if tap else "")
    sorts = (
        passed if in_run and passes else _NEVER,
        f"{noise.PROGRESS}|{noise.GUTTER if in_run else _NEVER}",
        noise.RUNNER_FRAME if in_run else _NEVER,
        noise.STARTED,
        _REPORTS,
        _AFTER_REPORTS,
    )
    match = compiled("|".join(f"({pattern})" for pattern in sorts)).match
    in_report = False  # a failure's own output, where anything may be what the test printed
    block_end = ""  # the line that closes the details of a passing TAP test
    previous = _KEEP
    for line in lines:
        found = match(line) if len(line) <= GLANCE or line.startswith(_LONG) else None
        sort = found.lastindex if found else None
        if sort in (5, 6):
            in_report = sort == 5
        if block_end and (line.startswith(block_end[:-3]) or not line):
            kind, block_end = _PROGRESS, "" if line == block_end else block_end
        elif tap and previous == _PASS and line.strip() == "---":
            kind, block_end = _PROGRESS, line.replace("---", "...")
        elif sort is None or sort > 4 or in_report:
            kind, block_end = _KEEP, ""
        else:
            kind, block_end = (_PASS, _PROGRESS, _FRAME, _START)[sort - 1], ""
        yield kind
        previous = kind


def _settle_commands(lines: list[str], kinds: list[str]) -> list[int]:
    """Mark a compiler's commands as steps, and return the first with each set of flags."""
    firsts: dict[tuple[str, ...], int] = {}
    for at, line in enumerate(lines):
        if " -c" in line and compiled(noise.COMPILING).match(line, 0, 10_000):
            firsts.setdefault(tuple(word for word in line.split() if word.startswith("-")), at)
            kinds[at] = _START
    return list(firsts.values())


def _settle_starts(lines: list[str], kinds: list[str]) -> None:
    """Keep the line that names a test or a step if output follows, and a trace's first frame."""
    for at, kind in enumerate(kinds):
        if kind == _START:
            follows = at + 1 == len(kinds) or (kinds[at + 1] == _KEEP and lines[at + 1] != "")
            kinds[at] = _KEEP if follows else _PROGRESS
    for at in range(len(kinds) - 1, 0, -1):
        if kinds[at] == _FRAME and kinds[at - 1] == _KEEP and not names_place(lines[at - 1]):
            kinds[at] = _KEEP


def _tidied(lines: Iterator[str]) -> list[str]:
    """Without long rulers and runs of empty lines."""
    kept: list[str] = []
    for line in lines:
        if line.startswith("_ " * 10) and not line.strip("_ "):
            line = "_ _ _"
        elif line.startswith(("=" * 6, "_" * 6, "⎯" * 6)) and line.endswith(line[:6]):
            title, edge = line.strip(line[0]), line[:3]
            line = edge + title + edge if title.startswith(" ") and title.endswith(" ") else line
        if line or (kept and kept[-1]):
            kept.append(line)
    return kept
