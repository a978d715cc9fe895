"""The part of a result that is inspected, and a quick way to search its lines."""

from __future__ import annotations

import re
from functools import cache

from te_core.text import strip_ansi

MAX_OUTPUT = 20_000
MAX_LINE = 400

compiled = cache(re.compile)
"""Patterns are compiled when first used: most calls need few of them."""


def inspected(output: str) -> str:
    """Both ends of `output`, without colour, and with a line break before and after every line.

    A pattern that opens with `\\n` is searched many times faster than one that opens with `^`.
    """
    if len(output) > MAX_OUTPUT:
        half = MAX_OUTPUT // 2
        head, tail = output[:half], output[-half:]
        # Half a line can look like anything.
        output = (head.rpartition("\n")[0] or head) + "\n" + (tail.partition("\n")[2] or tail)
    return "\n" + strip_ansi(output).replace("\r\n", "\n").replace("\r", "\n") + "\n"


def lines_with(text: str, *needles: str) -> list[str]:
    """The lines of an inspected text that hold one of `needles`, in order, cut to `MAX_LINE`."""
    ends: dict[int, int] = {}
    for needle in needles:
        at = text.find(needle)
        while at >= 0:
            end = ends[text.rfind("\n", 0, at) + 1] = text.index("\n", at)
            at = text.find(needle, end)
    return [text[start : min(ends[start], start + MAX_LINE)] for start in sorted(ends)]
