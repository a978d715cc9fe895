"""A sample of a text too long for the agent: its ends, errors, rare values and extremes.

An error in a language that `is_trouble` does not know is still a line unlike the others.
"""

from __future__ import annotations

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, zip_longest

from te_core.mechanisms.shortening.detection import is_trouble, sample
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
_NUMBER = r"(?:[\w\"]{1,40}[=:])?[(\"$€£]?(-?\d{1,15}(?:[.,]\d+)?)[A-Za-zµ%]{0,3}[,)}\"]?$"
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
    shown = [both_ends(line, LINE_CHARS, " … ") for line in lines]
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


def words(line: str) -> list[str]:
    return line.replace(',"', ', "').split()


def standing_out(lines: list[str], members: list[int], split: Splitter) -> list[list[int]]:
    """The lines with a column's least or greatest value, then those with each rare value."""
    found: list[list[int]] = [[]]
    for column in zip_longest(*(split(lines[at]) for at in members), fillvalue=""):
        counts = Counter(column)
        if len(counts) == 1:
            continue
        match = compiled(_NUMBER).match
        numbers = {v: float(m[1].replace(",", ".")) for v in counts if (m := match(v))}
        extremes = {pick(numbers, key=numbers.__getitem__) for pick in (min, max) if numbers}
        if not numbers and compiled(r"\"?\d{4}-\d\d-\d\d").match(column[0]):
            extremes = {min(counts), max(counts)}
        found[0] += (members[column.index(value)] for value in sorted(extremes))
        # Among values that all differ, one may still be of a rare form: `n/a` among numbers.
        forms = {value: "0" if value in numbers else _form(value) for value in counts}
        rare_forms = _rare(Counter(map(forms.__getitem__, column)))
        rare = {value for value, form in forms.items() if form in rare_forms}
        rare |= _rare(counts) if len(numbers) <= MAX_CODES else set()
        holders: dict[str, list[int]] = defaultdict(list)
        for at, value in zip(members, column, strict=True) if rare else ():
            if value in rare:
                holders[value].append(at)
        found += holders.values()
    return found


def _form(value: str) -> str:
    return str(compiled(r"[\w.-]+").sub("a", value[:200]))


def _rare(counts: Counter[str]) -> set[str]:
    """The seldom values of a column in which nearly every row has a common one."""
    total = counts.total()
    rare = {value for value, count in counts.items() if count <= max(3, total // 50)}
    return rare if sum(counts[value] for value in rare) <= max(3, total // 10) else set()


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
    if split is not words:  # a table's columns are the same in every row
        for members in groups:
            by_width[len(split(lines[members[0]]))] += members
        groups = []
    groups += by_width.values()
    errors = [members for shape, members in shapes.items() if is_trouble(shape)]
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
    if len(shapes) > len(lines) / 2 and split is words:  # nothing repeats, so the ends say most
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
    return words


def _cells(line: str, mark: str) -> list[str]:
    if '"' not in line:
        return line.split(mark)
    return next(csv.reader([line], delimiter=mark, skipinitialspace=True))
