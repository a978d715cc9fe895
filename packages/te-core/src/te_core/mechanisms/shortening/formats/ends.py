"""Any other long text: both ends, and the lines between them that speak of trouble."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate, pairwise

from te_core.mechanisms.shortening.detection import is_trouble, names
from te_core.mechanisms.shortening.records import Short, Subject, counted
from te_core.text import both_ends

MIN_CHARS = 10_000
HEAD_CHARS, TAIL_CHARS, TROUBLE_CHARS = 2000, 3000, 3000
LINE_CHARS = 1000
MAX_HITS = 2000
"""For each of `_STEMS`."""
_STEMS = names(
    "err fail fatal panic exception traceback critical warn denied refused abort killed fault "
    "cannot unable invalid found timed"
)
_CONTEXT_LINES = 6


def shorten(subject: Subject) -> Short | None:
    return cut(subject.lines) if len(subject.text) > MIN_CHARS else None


def cut(lines: list[str], *, numbered: bool = True) -> Short:
    width = LINE_CHARS if len(lines) > 4 else HEAD_CHARS
    lines = [both_ends(line, width, " … ") if len(line) > width else line for line in lines]
    head = _fitting(lines, range(len(lines)), HEAD_CHARS)
    tail = _fitting(lines, range(len(lines) - 1, len(head) - 1, -1), TAIL_CHARS)
    found = _trouble(lines, range(len(head), len(lines) - len(tail)))
    kept = sorted({*head, *_fitting(lines, found, TROUBLE_CHARS), *tail})
    left_out = counted(len(lines) - len(kept), "line") + " from the middle"
    if len(kept) == len(lines):
        left_out = "the middle of long lines"
    elif missed := len(set(found).difference(kept)):
        left_out += f", {missed:,} or more of them about errors or warnings"
    return Short("other", with_gaps(lines, kept, numbered=numbered), left_out)


def with_gaps(lines: list[str], kept: Iterable[int], *, numbered: bool) -> str:
    """The `kept` lines, and a line for each gap. `numbered` gaps say what `--lines` would take."""
    shown, start = [], 0
    for at in (*kept, len(lines)):
        if at - start == 1 and len(lines[start]) < 200:
            shown.append(lines[start])
        elif at > start:
            gap = f"lines {start + 1}-{at}" if numbered else counted(at - start, "line")
            shown.append(f"[… {gap}]")
        shown += lines[at : at + 1]
        start = at + 1
    return "\n".join(shown)


def _fitting(lines: list[str], order: Iterable[int], room: int) -> list[int]:
    taken = []
    for at in order:
        room -= len(lines[at]) + 1
        if room < -1:
            break
        taken.append(at)
    return taken


def _trouble(lines: list[str], middle: range) -> list[int]:
    """Lines about trouble, the gravest first, each with the indented lines under it."""
    first_of: dict[str, int] = {}
    for at in _holding(lines[: middle.stop], _STEMS):
        if at >= middle.start:
            first_of.setdefault(lines[at], at)
    hits = [at for line, at in first_of.items() if is_trouble(line)]
    found: dict[int, None] = {}
    for at in sorted(hits, key=lambda at: not _is_grave(lines[at])):
        found[at] = None
        for below in range(at + 1, min(at + 1 + _CONTEXT_LINES, middle.stop)):
            if not lines[below].startswith((" ", "\t")):
                break
            found[below] = None
    return list(found)


def _holding(lines: list[str], stems: Iterable[str]) -> list[int]:
    """Searching the whole text for each stem is far quicker than a pattern on each line."""
    text = "\n".join(lines).lower() + "\n"
    ends: set[int] = set()
    for stem in stems:
        at = 0
        for _ in range(MAX_HITS):
            if (at := text.find(stem, at)) < 0:
                break
            ends.add(at := text.index("\n", at))
    offsets = sorted(ends)
    return list(accumulate(text.count("\n", a, b) for a, b in pairwise([0, *offsets])))


def _is_grave(line: str) -> bool:
    words = (
        "ERROR",
        "Error",
        "error:",
        "FAIL",
        "FATAL",
        "fatal",
        "panic",
        "Traceback",
        "Exception",
    )
    return any(word in line for word in words)
