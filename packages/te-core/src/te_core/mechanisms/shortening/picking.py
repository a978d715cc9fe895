"""Pick what matches from a line of an original, however long the line is."""

from __future__ import annotations

import re
from bisect import bisect_right

from te_core.text import printable

PART_CHARS = 1500
AROUND = 200


def matching(line: str, pattern: re.Pattern[str]) -> list[str]:
    """The line if it matches. Of a long line of JSON, the object around each match."""
    plain = printable(line)
    if len(plain) <= PART_CHARS or not plain.lstrip("\ufeff ").startswith(("{", "[")):
        return [line] if pattern.search(plain) else []
    objects = _objects(plain)
    parts: list[str] = []
    done = 0
    for found in pattern.finditer(plain.rstrip("\n")):
        if parts and found.end() <= done:
            continue
        at = bisect_right(objects, (found.start(), len(plain))) - 1
        if at >= 0 and found.end() <= objects[at][1]:
            start, done = objects[at]
        else:
            start, done = max(found.start() - AROUND, done), found.end() + AROUND
        parts.append(plain[start:done].rstrip("\n") + "\n")
    return parts


def _objects(line: str) -> list[tuple[int, int]]:
    """Where the outermost objects and arrays of at most `PART_CHARS` lie."""
    spans: list[tuple[int, int]] = []
    opened = []
    for token in re.finditer(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[][{}]', line):
        if token[0] in "[{":
            opened.append(token.start())
        elif token[0] in "]}" and opened and token.end() - (start := opened.pop()) <= PART_CHARS:
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, token.end()))
    return spans
