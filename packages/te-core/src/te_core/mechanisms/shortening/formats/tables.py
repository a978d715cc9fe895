"""Arrays of like objects as tables, and very long ones as a summary with their unusual rows."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, repeat
from typing import Any

from attrs import frozen

from te_core.mechanisms.shortening.detection import is_trouble
from te_core.mechanisms.shortening.formats.unusual import far_values, rare_values
from te_core.mechanisms.shortening.records import counted
from te_core.text import compiled

MIN_ROWS = 3
WHOLE_ROWS, WHOLE_CHARS = 100, 8000
"""A table within either limit is shown whole."""
MAX_COLUMNS = 80
MAX_UNUSUAL = 80
MAX_LISTED = 12
FIRST_ROWS, LAST_ROWS = 3, 2

_NUMBERS = (int, Decimal)
_NO_DIGITS = str.maketrans("", "", "0123456789")
# What would be read as another type, or would blur a boundary, keeps its quotes.
_AMBIGUOUS = (
    r'[|\x00-\x1f\ud800-\udfff]|^(?:$|[\s"\[{]|(?:true|false|null|-?[\d.]+(?:[eE][-+]?\d+)?)$)|\s$'
)


class _Absent:
    """The value of a key that a row lacks."""


_ABSENT = _Absent()
_Column = list[Any]


@frozen
class Table:
    lines: list[str]
    left_out: int = 0


def cell(value: Any) -> str:
    if isinstance(value, str):
        return _quoted(value) if compiled(_AMBIGUOUS).search(value) else value
    if isinstance(value, list):
        return f"[{', '.join(map(_element, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name(k)}: {_element(v)}" for k, v in value.items()) + "}"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return "" if value is _ABSENT else str(value)


def name(key: str) -> str:
    return _quoted(key) if ": " in key else cell(key)


def table(value: list[Any] | dict[str, Any], sampling: bool) -> Table | None:
    """None unless `value` holds objects with much the same keys."""
    rows = list(value.values()) if isinstance(value, dict) else value
    if len(rows) < MIN_ROWS or set(map(type, rows)) != {dict}:
        return None
    columns = _columns(rows, "")
    if not columns or len(columns) > MAX_COLUMNS:
        return None
    if isinstance(value, dict):
        columns = {"(key)": list(value), **columns}
    heading = " | ".join(map(name, columns))

    def line(at: int) -> str:
        return " | ".join(cell(column[at]) for column in columns.values())

    size = len(rows)
    long = size > WHOLE_ROWS and sum(len(line(at)) for at in range(20)) * size / 20 > WHOLE_CHARS
    if not (sampling and long):
        return Table([f"({counted(size, 'row')})", heading, *map(line, range(size))])
    profiles = {key: _Profile(column) for key, column in columns.items()}
    odd = sorted((rows for profile in profiles.values() for rows in profile.odd_rows()), key=len)
    unusual = list(dict.fromkeys(at for holders in odd for at in holders))
    shown = {*range(FIRST_ROWS), *unusual[:MAX_UNUSUAL], *range(size - LAST_ROWS, size)}
    which = f"the first {FIRST_ROWS}, the last {LAST_ROWS}"
    which += f", {min(len(unusual), MAX_UNUSUAL)} of {len(unusual)} unusual"
    return Table(
        [
            f"({counted(size, 'row')}; shown: {which})",
            *(f"{name(key)}: {profile.summary()}" for key, profile in profiles.items()),
            f"# | {heading}",
            *(f"{at} | {line(at)}" for at in sorted(shown)),
        ],
        size - len(shown),
    )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _element(value: Any) -> str:
    return _quoted(value) if isinstance(value, str) and "," in value else cell(value)


def _columns(rows: list[Any], prefix: str) -> dict[str, _Column] | None:
    """Objects that every row has become columns of their own: `user.name`."""
    keys = Counter(chain.from_iterable(rows))
    if len(keys) > MAX_COLUMNS or keys.total() < 0.4 * len(keys) * len(rows):
        return None
    columns: dict[str, _Column] = {}
    for key in keys:
        column = list(map(dict.get, rows, repeat(key), repeat(_ABSENT)))
        nested = prefix.count(".") < 3 and all(v and isinstance(v, dict) for v in column)
        found = (_columns(column, f"{prefix}{key}.") if nested else None) or {prefix + key: column}
        if not columns.keys().isdisjoint(found):
            return None
        columns |= found
    return columns


class _Profile:
    """One column of a long table."""

    def __init__(self, column: _Column) -> None:
        self.column = column
        self.types = Counter(map(type, column))
        plain = self.types.keys().isdisjoint((list, dict, bool))
        self.values = column if plain else [cell(value) for value in column]
        self.counts = Counter(self.values)
        numeric = not self.types.keys().isdisjoint(_NUMBERS)
        self.numbers = [v for v in column if type(v) in _NUMBERS] if numeric else []

    def summary(self) -> str:
        show = cell if self.values is self.column else str
        if len(self.counts) <= MAX_LISTED:
            pairs = self.counts.most_common()
            return ", ".join(f"{show(value)[:80] or '(absent)'} ×{n}" for value, n in pairs)
        if self.numbers:
            return f"{min(self.numbers)} to {max(self.numbers)}"
        common, count = self.counts.most_common(1)[0]
        mostly = f", {show(common)[:80] or '(absent)'} ×{count}" if count > MAX_LISTED else ""
        return counted(len(self.counts), "value") + mostly

    def odd_rows(self) -> Iterator[list[int]]:
        """For each way of standing out, the rows that do."""
        size = len(self.column)
        common, count = self.counts.most_common(1)[0]
        odd = rare_values(self.counts)
        if count >= 0.9 * size:
            odd = self.counts.keys() - {common}
        odd |= far_values(self.numbers)
        odd |= self._odd_texts()
        holders: dict[object, list[int]] = defaultdict(list)
        for at, value in enumerate(self.values) if odd else ():
            if value in odd:
                holders[value].append(at)
        yield from holders.values()
        for kind in rare_values(self.types) if len(self.types) > 1 else ():
            yield [at for at, value in enumerate(self.column) if type(value) is kind]

    def _odd_texts(self) -> set[Any]:
        """Texts of a rare shape, digits aside, and those that speak of trouble."""
        texts = [value for value in self.counts if isinstance(value, str)]
        flat = "\0".join(texts).translate(_NO_DIGITS).split("\0")
        if len(flat) != len(texts) or (len(set(flat)) == 1 and len(texts) > MAX_LISTED):
            return set()
        shapes: Counter[str] = Counter()
        for text, shape in zip(texts, flat, strict=True):
            shapes[shape] += self.counts[text]
        few = len(self.column) / 2
        odd = rare_values(shapes) | {s for s, n in shapes.items() if n < few and is_trouble(s)}
        return {text for text, shape in zip(texts, flat, strict=True) if shape in odd}
