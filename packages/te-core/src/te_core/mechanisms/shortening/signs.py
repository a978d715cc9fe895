"""What a single line gives away: trouble, a place in a file, or a log's stamp."""

from __future__ import annotations

import re
from functools import cache

compiled = cache(re.compile)
"""Patterns are compiled when first used: most results need few of them."""

GLANCE = 400
"""Only so much of a line is searched, which bounds every pattern's work."""

# Each alternative opens with a plain letter, which lets `re` skip to the places that can match.
_TROUBLE = (
    r"error|fail|fatal|panic|exception|traceback|critical|severe|emerg|warn|denied|refused|"
    r"reject|declined|timed out|abort|killed|segfault|segmentation|assert|expected|invalid|"
    r"cannot|can't|could not|unable to|not found|no such|out of memory|deadlock|corrupt|conflict|"
    r"missing|✖|✗|✕|×|✘|❌|err(?<!\werr)o?\b|crit(?<!\wcrit)\b|wrn(?<!\wwrn)\b|ftl(?<!\wftl)\b|"
    r"not ok(?<!\wnot ok)\b"
)
_PLACE = r"\w\.[A-Za-z]\w{0,7}(?::\d|\(\d+[,)]|:\[\d|\", line \d|:line \d)"
_LEVEL_WORDS = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|DBG|INF"
_LEVEL_KEYS = "level|lvl|severity"
_LEVEL = rf"\b(?:(?:{_LEVEL_WORDS})\b|(?:{_LEVEL_KEYS})\"?[=:])"
_LEVEL_HINT = f"{_LEVEL_WORDS}|{_LEVEL_KEYS}"  # likewise found much sooner than `_LEVEL`
_LEVEL_FIRST = r"\[ *\d+\.\d{3,}\]|\[?(?:info|debug|trace)[]:]"
_TIME = r":(?<=\d\d:)\d\d:\d\d"


def names(words: str) -> frozenset[str]:
    return frozenset(words.split())


def is_trouble(line: str) -> bool:
    return compiled(_TROUBLE).search(line[:GLANCE].lower()) is not None


def names_place(line: str) -> bool:
    return compiled(_PLACE).search(line, 0, GLANCE) is not None


def is_stamped(line: str, time_within: int = 120) -> bool:
    """Whether it has a time or a level near its start."""
    return bool(compiled(_TIME).search(line, 0, time_within)) or has_level(line)


def has_level(line: str) -> bool:
    if compiled(_LEVEL_HINT).search(line, 0, 120) and compiled(_LEVEL).search(line, 0, 120):
        return True
    return compiled(_LEVEL_FIRST).match(line, 0, 120) is not None


def sample(lines: list[str], size: int = 200) -> list[str]:
    """The starts of some lines that are not blank, from all over a text."""
    step = max(len(lines) // size, 1) | 1  # odd, so as not to fall in step with pairs of lines
    return [line[:GLANCE] for line in lines[::step] if line and not line.isspace()]


def mostly(lines: list[str], pattern: str, share: float) -> bool:
    """Whether at least `share` of a sample of `lines` open with `pattern`."""
    some, match = sample(lines), compiled(pattern).match
    possible = len(some)
    for line in some:
        if not match(line):
            possible -= 1
            if possible / len(some) < share:
                return False
    return bool(some)
