"""JSON and JSON Lines, as indented text without the punctuation."""

from __future__ import annotations

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from te_core.mechanisms.shortening import detection
from te_core.mechanisms.shortening.detection import is_stamped
from te_core.mechanisms.shortening.formats import accessibility, tables
from te_core.mechanisms.shortening.records import Short, Subject, counted
from te_core.text import compiled

MAX_DEPTH = 60
# Decimal keeps every digit of a number as it was written.
_decode = json.JSONDecoder(parse_float=Decimal).decode


def shorten(subject: Subject) -> Short | None:
    """None if it does not parse, and then no other format is tried."""
    try:
        try:
            document = _decode(subject.text)
        except json.JSONDecodeError:
            from te_core.mechanisms.shortening.formats import logs

            if is_stamped(subject.lines[0]) and (log := logs.shorten(subject)):
                return log
            document = [_decode(line) for line in subject.lines if line.strip()]
        if nodes := accessibility.nodes_of(document):
            return accessibility.outline(nodes, subject.view)
        if _holds_source(subject.text):
            return None
        writer = _Writer(sampling=not subject.checking)
        text = "\n".join(writer.lines(document, "", 0))
    except (ValueError, ArithmeticError, RecursionError):
        return None
    rows = f"{counted(writer.rows_left_out, 'ordinary row')} and " if writer.rows_left_out else ""
    return Short("json", text, f"{rows}JSON's punctuation")


def _holds_source(text: str) -> bool:
    """Whether its strings carry a file or a patch, as those of a code host's API do."""
    if "\\" not in text or text.count("\\n") < 5:
        return False
    long_lines = (line for line in text.split("\n") if line.count("\\n") >= 5)
    inner = [part for line in long_lines for part in line.replace("\\t", "\t").split("\\n")]
    return bool(compiled(r"@@ -\d+(?:,\d+)? \+\d").search(text)) or detection.is_source(inner)


class _Writer:
    def __init__(self, sampling: bool) -> None:
        self.sampling = sampling
        self.rows_left_out = 0

    def lines(self, value: Any, label: str, depth: int) -> Iterator[str]:
        """`label` is `key:`, `-` for an element, or empty at the top."""
        if depth > MAX_DEPTH:
            raise ValueError("nested too deeply")
        indent = " " * depth
        lead = f"{indent}{label} " if label else ""
        if not (value and isinstance(value, dict | list)):
            yield lead + tables.cell(value)
        elif table := tables.table(value, self.sampling):
            self.rows_left_out += table.left_out
            yield lead + table.lines[0]
            yield from (f"{indent} {line}" for line in table.lines[1:])
        elif isinstance(value, list) and not any(isinstance(v, dict | list) for v in value):
            yield lead + tables.cell(value)
        else:
            if label:
                yield indent + label
            pairs = value.items() if isinstance(value, dict) else ((None, v) for v in value)
            for key, item in pairs:
                inner = "-" if key is None else f"{tables.name(key)}:"
                yield from self.lines(item, inner, depth + bool(label))
