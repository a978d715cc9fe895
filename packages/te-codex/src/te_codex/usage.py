"""Codex's token counts, in which the input includes what was cached."""

from __future__ import annotations

from te_core import Usage
from te_core.adapting import token_count
from te_core.logfiles import Row


def usage_of(counts: Row) -> Usage:
    whole = token_count(counts.get("input_tokens"))
    read = min(token_count(counts.get("cached_input_tokens")), whole)
    written = min(token_count(counts.get("cache_write_input_tokens")), whole - read)
    return Usage(whole - read - written, read, written, token_count(counts.get("output_tokens")))


def difference(total: Row, before: Row) -> Row:
    return {key: token_count(value) - token_count(before.get(key)) for key, value in total.items()}
