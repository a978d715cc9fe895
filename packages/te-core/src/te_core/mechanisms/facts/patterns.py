"""The language of model-written patterns: literal text, `*` for any gap, `|` between choices.

It is matched by substring search, left to right with no going back, so no pattern can take long.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from te_core.mechanisms.facts.records import Digest

MAX_CHARS = 200
MAX_CHOICES = 8
_MIN_LITERAL = 3


def lines_of(digest: Digest) -> list[str]:
    """A digest as the model reads it, which is also what its patterns are matched against."""
    groups = (
        ("edited", digest.edited),
        ("command", digest.commands),
        ("check", digest.checks),
        ("failure", digest.failures),
        ("flag", digest.flags),
    )
    return [f"{label}: {item}" for label, items in groups for item in items]


def resolved(pattern: str, named: Mapping[str, str]) -> str | None:
    """`pattern` with each `@name` written out. None if it is too long, or would match anything."""
    if len(pattern) > MAX_CHARS:
        return None
    choices = [choice.strip() for choice in pattern.split("|")]
    written = "|".join(named.get(c[1:], c) if c.startswith("@") else c for c in choices)
    choices = written.split("|")
    specific = all(len("".join(c.replace("*", "").split())) >= _MIN_LITERAL for c in choices)
    fits = len(written) <= MAX_CHARS and len(choices) <= MAX_CHOICES
    return written if specific and fits else None


def matches(pattern: str, lines: Iterable[str]) -> bool:
    """Whether one of `lines` holds `pattern`, in any case. The empty pattern matches nothing."""
    choices = [choice.split("*") for choice in pattern.lower().split("|") if choice]
    return any(_holds(line, parts) for line in map(str.lower, lines) for parts in choices)


def _holds(line: str, parts: list[str]) -> bool:
    at = 0
    for part in parts:
        at = line.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return True
