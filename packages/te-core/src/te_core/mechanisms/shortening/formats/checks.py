"""Test, build, lint and type-check output: all stays but what is known to be noise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from te_core.mechanisms.shortening.detection import GLANCE, mostly, names_place, sample
from te_core.mechanisms.shortening.formats import logs, noise
from te_core.mechanisms.shortening.records import Short, Subject, counted
from te_core.text import compiled

_PASS, _PROGRESS, _FRAME, _START, _KEEP = "passing line", "progress line", "runner frame", "?", ""
_REPORTS = r"=+ (?:FAILURES|ERRORS) =|---- \S+ stdout ----$"
_AFTER_REPORTS = r"=+ (?:short test summary info|test session starts) =|test result: "


def has_totals(lines: list[str]) -> bool:
    return any(compiled(noise.TOTALS).match(line, 0, GLANCE) for line in lines if line)


def is_run(lines: list[str]) -> bool:
    """Whether a runner or a compiler wrote `lines`, going by both ends and a sample."""
    some = _without_prefix([*lines[-60:], *lines[:30], *sample(lines, 100)])
    diagnostic = compiled(noise.DIAGNOSTIC)
    return has_totals(some) or any(diagnostic.match(line, 0, GLANCE) for line in some)


def shorten(subject: Subject) -> Short | None:
    if not (subject.checking or is_run(subject.lines)):
        return None
    if subject.looking:  # somebody has picked these lines already
        return Short("checks", subject.text, "colour")
    lines = subject.lines
    bare = _without_prefix(lines)
    if not subject.checking and mostly(bare, r"\W{0,3}\d[\d/-]{7,9}[ T]\d\d:\d\d", 0.51):
        return None  # a log in which a build is mentioned
    kinds = list(_kinds(bare))
    _settle_starts(bare, kinds)
    if not has_totals(bare[-60:]):
        kinds[-1] = _KEEP  # it was cut off or it crashed, and this is how far it got
    kept = _tidied(line for line, kind in zip(lines, kinds, strict=True) if kind == _KEEP)
    parts = [counted(n, kind) for kind, n in sorted(Counter(kinds).items()) if kind != _KEEP]
    text = "\n".join(kept)
    if folded := logs.fold(kept, in_run=True):
        text, parts = folded.text, [*parts, folded.left_out]
    return Short("checks", text, ", ".join(parts) or "colour and spacing")


def _without_prefix(lines: list[str]) -> list[str]:
    if not mostly(lines, noise.PREFIX, 0.5):
        return lines
    match = compiled(noise.PREFIX).match
    return [line[found.end() :] if (found := match(line)) else line for line in lines]


def _kinds(lines: list[str]) -> Iterator[str]:
    tap = any(line.startswith(("TAP version", "1..")) for line in (*lines[:30], *lines[-30:]))
    passed = noise.PASSED + (f"|{noise.TAP_PASSED}" if tap else "")
    sorts = (
        passed,
        f"{noise.PROGRESS}|{noise.GUTTER}",
        noise.RUNNER_FRAME,
        noise.STARTED,
        _REPORTS,
        _AFTER_REPORTS,
    )
    match = compiled("|".join(f"({pattern})" for pattern in sorts)).match
    in_report = False  # a failure's own output, where anything may be what the test printed
    block_end = ""  # the line that closes the details of a passing TAP test
    previous = _KEEP
    for line in lines:
        found = match(line) if len(line) <= GLANCE or line.startswith("....") else None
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


def _settle_starts(lines: list[str], kinds: list[str]) -> None:
    """Keep the line that names a test if output follows, and a trace's first frame."""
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
