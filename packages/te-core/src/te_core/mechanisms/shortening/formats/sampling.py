"""A sample of a text too long for the agent: its ends, errors, rare values and extremes.

An error in a language that `is_trouble` does not know is still a line unlike the others.
"""

from __future__ import annotations

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import TypeVar

from te_core.mechanisms.shortening.detection import sample, troubled
from te_core.mechanisms.shortening.records import Short
from te_core.text import both_ends, compiled, plural

MAX_CHARS = 16_000
LINE_CHARS = 1000
END_LINES = 5
MIN_GROUP = 20
"""So many lines of one shape are repetitive."""
MAX_ERRORS = 300
DETAIL_LINES = 20
MAX_CODES = 12
"""Numbers with more values than this are measurements, which have rare values by nature."""

_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_NUMBER = r"(?m)^((?:[\w\"]{1,40}[=:])?[(\"$€£]?(-?\d{1,15}(?:[.,]\d+)?)[A-Za-zµ%]{0,3}[,)}\"]?)$"
_WORD_BYTES = bytes(c for c in range(256) if c > 127 or chr(c).isalnum() or chr(c) in "_.-")
T = TypeVar("T")
Splitter = Callable[[str], list[str]]


def shorten(lines: list[str], *, numbered: bool) -> Short | None:
    """`numbered` says that these are the original's own lines, which `--lines` can fetch."""
    if len(lines) < MIN_GROUP:
        return None
    kept: set[int] = set()
    room = MAX_CHARS
    for at in _by_importance(lines):
        cost = min(len(lines[at]), LINE_CHARS) + 1 + (0 if {at - 1, at + 1} & kept else 24)
        if at not in kept:
            if (room := room - cost) < 0:
                break
            kept.add(at)
    shown = [*lines]
    for at in kept:
        shown[at] = both_ends(lines[at], LINE_CHARS, " … ")
    left_out = f"{len(lines) - len(kept):,} of {plural(len(lines), 'line')}: this is only a sample"
    return Short("other", with_gaps(shown, sorted(kept), numbered=numbered), left_out)


def with_gaps(lines: list[str], kept: Iterable[int], *, numbered: bool = True) -> str:
    """The `kept` lines, and a line for each gap."""
    shown, start = [], 0
    for at in (*kept, len(lines)):
        if at > start:
            gap = f"lines {start + 1}-{at}" if numbered else plural(at - start, "line")
            shown.append(f"[… {gap}]")
        shown += lines[at : at + 1]
        start = at + 1
    return "\n".join(shown)


def by_shape(lines: list[str]) -> dict[str, list[int]]:
    """The lines that are equal but for their numbers and hashes, which become `#`."""
    zeroed: dict[bytes, list[int]] = defaultdict(list)  # far quicker than a pattern on each line
    for at, line in enumerate("\n".join(lines).encode().translate(_ZEROED).split(b"\n")):
        zeroed[line].append(at)
    shapes: dict[str, list[int]] = defaultdict(list)
    number = compiled(r"\b(?=[a-f]{0,40}0)[0a-f]{6,64}\b|0+(?:[.:,-]0+)*")
    for line, members in zeroed.items():
        shapes[number.sub("#", line.decode()) if b"0" in line else line.decode()] += members
    return {shape: sorted(members) for shape, members in shapes.items()}


def standing_out(lines: list[str], members: list[int], split: Splitter) -> list[list[int]]:
    """The lines with a column's least or greatest value, then those with each rare value."""
    found: list[list[int]] = [[]]
    for column in zip_longest(*map(split, map(lines.__getitem__, members)), fillvalue=""):
        counts = Counter(column)
        if len(counts) == 1:
            continue
        values = "\n".join(counts)  # one search of them all is far quicker than one of each
        figures = compiled(_NUMBER).findall(values) if compiled(r"[0-9]").search(values) else ()
        numbers = {value: float(figure.replace(",", ".")) for value, figure in figures}
        extremes = {pick(numbers, key=numbers.__getitem__) for pick in (min, max) if numbers}
        if not numbers and compiled(r"\"?\d{4}-\d\d-\d\d").match(column[0]):
            extremes = {min(counts), max(counts)}
        found[0] += (members[column.index(value)] for value in sorted(extremes))
        rare = _rare(counts) if len(numbers) <= MAX_CODES else set()
        rare |= _of_rare_form(counts, numbers, values) if len(numbers) < len(counts) else set()
        holders: dict[str, list[int]] = defaultdict(list)
        for at, value in zip(members, column, strict=True) if rare else ():
            if value in rare:
                holders[value].append(at)
        found += holders.values()
    return found


def _of_rare_form(counts: Counter[str], numbers: Container[str], joined: str) -> set[str]:
    """Among values that all differ, one may still stand out: `n/a` among numbers."""
    marks = joined.encode().translate(None, _WORD_BYTES).split(b"\n")
    if not numbers and len(set(marks)) == 1:
        return set()
    forms = {v: b"0" if v in numbers else form for v, form in zip(counts, marks, strict=True)}
    rare = _rare(Counter(map(forms.__getitem__, counts.elements())))
    return {value for value, form in forms.items() if form in rare}


def _rare(counts: Counter[T]) -> set[T]:
    """The seldom values of a column in which nearly every row has a common one."""
    total = counts.total()
    seldom, few = max(3, total // 50), max(3, total // 10)
    if len(counts) > few + 50:  # no more than 50 values can be common
        return set()
    rare = {value for value, count in counts.items() if count <= seldom}
    return rare if sum(counts[value] for value in rare) <= few else set()


def _by_importance(lines: list[str]) -> Iterator[int]:
    """Lines worth showing. Each kind has its first turn before any has a second."""
    yield from (*range(END_LINES), *range(len(lines) - END_LINES, len(lines)))
    split = _splitter(lines)
    shapes = by_shape(lines)
    groups = [members for members in shapes.values() if len(members) >= MIN_GROUP]
    by_width: dict[int, list[int]] = defaultdict(list)
    for members in shapes.values():
        if len(members) < MIN_GROUP:
            by_width[len(split(lines[members[0]]))] += members
    if split is not str.split:  # a table's columns are the same in every row
        for members in groups:
            by_width[len(split(lines[members[0]]))] += members
        groups = []
    groups += by_width.values()
    errors = [shapes[shape] for shape in troubled(list(shapes))]
    unlike = [members for members in groups if len(members) < MIN_GROUP]
    large = sorted((members for members in groups if len(members) >= MIN_GROUP), key=len)
    odd = [standing_out(lines, group, split) for group in reversed(large)]
    extremes = [at for found in odd for at in found[0]] + [group[0] for group in large]
    rare = sorted((holders for found in odd for holders in found[1:]), key=len)
    errors.sort(key=len)
    worst = islice(_in_turn(errors), MAX_ERRORS)
    explained = (_with_details(lines, at) for at in worst)
    unlike.sort(key=len)
    yield from _in_turn([chain(*explained), extremes, _in_turn(unlike), _in_turn(rare)])
    if len(shapes) > len(lines) / 2 and split is str.split:  # nothing repeats, so the ends say most
        yield from _in_turn([range(len(lines)), reversed(range(len(lines)))])


def _in_turn(sources: Iterable[Iterable[int]]) -> Iterator[int]:
    pending = [iter(source) for source in sources]
    while pending:
        turn = [(source, next(source, None)) for source in pending]
        yield from (at for _, at in turn if at is not None)
        pending = [source for source, at in turn if at is not None]


def _with_details(lines: list[str], at: int) -> range:
    """An error, the line before it, and the indented lines under it."""
    end = at + 1
    while end < min(len(lines), at + DETAIL_LINES) and _indent(lines[end]) > _indent(lines[at]):
        end += 1
    return range(max(at - 1, 0), end)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _splitter(lines: list[str]) -> Splitter:
    some = sample(lines)
    for mark in "|\t;,":
        if sum(line.count(mark) >= 1 + (mark == ",") for line in some) > 0.8 * len(some):
            return lambda line: [c.strip() for c in _cells(line[:10_000].replace("\r", ""), mark)]
    return str.split


def _cells(line: str, mark: str) -> list[str]:
    if '"' not in line:
        return line.split(mark)
    return next(csv.reader([line], delimiter=mark, skipinitialspace=True))
