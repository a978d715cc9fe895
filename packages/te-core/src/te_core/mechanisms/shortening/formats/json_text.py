"""JSON and JSON Lines as indented text, with like objects as a table. No value is lost."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

from te_core.mechanisms.shortening import detection
from te_core.mechanisms.shortening.formats import accessibility
from te_core.mechanisms.shortening.records import Short, View
from te_core.text import compiled, plural

MAX_DEPTH = 60
MIN_ROWS = 3
MAX_COLUMNS = 80

# Decimal keeps every digit of a number as it was written.
_decode = json.JSONDecoder(parse_float=Decimal).decode
# What would be read as another type, or would blur a boundary, keeps its quotes.
_AMBIGUOUS = (
    r'[|\x00-\x1f\ud800-\udfff]|^(?:$|[\s"\[{]|(?:true|false|null|-?[\d.]+(?:[eE][-+]?\d+)?)$)|\s$'
)
_ABSENT = object()


def shorten(text: str, view: View) -> Short | None:
    """None if it does not parse, or carries source."""
    try:
        try:
            document = _decode(text)
        except json.JSONDecodeError:
            document = [_decode(line) for line in text.split("\n") if line.strip()]
        if nodes := accessibility.nodes_of(document):
            return accessibility.outline(nodes, view)
        if _holds_source(text):
            return None
        return Short("json", "\n".join(_lines(document, "", 0)), "JSON's punctuation")
    except (ValueError, ArithmeticError, RecursionError):
        return None


def _holds_source(text: str) -> bool:
    """Whether its strings carry a file or a patch, as those of a code host's API do."""
    if "\\" not in text or text.count("\\n") < 5:
        return False
    long_lines = (line for line in text.split("\n") if line.count("\\n") >= 5)
    inner = [part for line in long_lines for part in line.replace("\\t", "\t").split("\\n")]
    return bool(compiled(r"@@ -\d+(?:,\d+)? \+\d").search(text)) or detection.is_source(inner)


def _lines(value: Any, label: str, depth: int) -> Iterator[str]:
    """`label` is `key:`, `-` for an element, or empty at the top."""
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    indent = " " * depth
    lead = f"{indent}{label} " if label else ""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not inner or (inner is value and not any(isinstance(v, dict | list) for v in value)):
        yield lead + _cell(value)
    elif len(inner) >= MIN_ROWS and (columns := _columns(list(inner), "")):
        if isinstance(value, dict):
            columns = [("(key)", list(value)), *columns]
        yield f"{lead}({plural(len(inner), 'row')})"
        yield f"{indent} {' | '.join(_name(key) for key, _ in columns)}"
        cells = (map(_cell, column) for _, column in columns)
        yield from (f"{indent} {' | '.join(row)}" for row in zip(*cells, strict=True))
    else:
        if label:
            yield indent + label
        for key, item in value.items() if isinstance(value, dict) else ((None, v) for v in value):
            yield from _lines(item, "-" if key is None else f"{_name(key)}:", depth + bool(label))


def _columns(rows: list[Any], prefix: str) -> list[tuple[str, list[Any]]]:
    """The columns of objects with much the same keys. An object in every row adds `user.name`."""
    if not all(isinstance(row, dict) for row in rows):
        return []
    keys = Counter(chain.from_iterable(rows))
    if len(keys) > MAX_COLUMNS or keys.total() < 0.4 * len(keys) * len(rows):
        return []
    columns: list[tuple[str, list[Any]]] = []
    for key in keys:
        column = [row.get(key, _ABSENT) for row in rows]
        nested = _columns(column, f"{prefix}{key}.") if prefix.count(".") < 3 else []
        columns += nested or [(prefix + key, column)]
    return columns


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return _quoted(value) if compiled(_AMBIGUOUS).search(value) else value
    if isinstance(value, list):
        return f"[{', '.join(map(_element, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_name(k)}: {_element(v)}" for k, v in value.items()) + "}"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return "" if value is _ABSENT else str(value)


def _name(key: str) -> str:
    return _quoted(key) if ": " in key else _cell(key)


def _element(value: Any) -> str:
    return _quoted(value) if isinstance(value, str) and "," in value else _cell(value)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()
