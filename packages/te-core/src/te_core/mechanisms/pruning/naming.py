"""Find the items that a prompt asks for by name."""

from __future__ import annotations

import re
from collections.abc import Iterable

from te_core.mechanisms.pruning.policy import spellings
from te_core.model import CatalogItem

# The letters of scripts that put spaces around a word. Korean and Japanese attach a particle.
_LETTER = r"0-9A-Za-z_\u00c0-\u052f"
# Names of popular servers that prompts also hold as ordinary words.
_EVERYDAY = {
    *("slack", "linear", "notion", "memory", "fetch", "time", "search", "browser", "context"),
    *("filesystem", "terminal", "box", "square", "drive", "render", "monday", "resend", "exa"),
}
_BEFORE_A_NAME = r"(?:\b(?:use|using|via|in|on|to|from|with|ask|check|search|query) |[/@`'\"])$"
_AFTER_A_NAME = (
    r"[^\x00-\u2fff]| (?:mcp|server|tool|skill|agent|subagent|channel|message|thread|dm|"
    r"workspace|ticket|issue|page|doc)s?\b"
)


def named_in(prompt: str, items: Iterable[CatalogItem]) -> set[str]:
    """The items that a prompt asks for. A phrase with a capital must match its case."""
    lowered = prompt.lower()
    return {
        item.name
        for item in items
        for phrase in item.mentions or spellings(item)[1:2]
        if phrase.lower() in lowered and _holds(prompt, phrase)
    }


def _holds(prompt: str, phrase: str) -> bool:
    """Whether it stands by itself or as a slash command, and not within a word or a path."""
    pattern = rf"(?<![{_LETTER}/.-])/?({re.escape(phrase)})(?![{_LETTER}/-])"
    matches = re.finditer(pattern, prompt, re.IGNORECASE if phrase.islower() else 0)
    return any(phrase not in _EVERYDAY or _is_a_name(match) for match in matches)


def _is_a_name(word: re.Match[str]) -> bool:
    start, end = word.span(1)
    before, after = word.string[max(start - 20, 0) : start], word.string[end : end + 20]
    return bool(
        word[1][0].isupper()
        or re.search(_BEFORE_A_NAME, before.lower())
        or re.match(_AFTER_A_NAME, after.lower())
    )
