"""Codex's token counts, in which the input includes what was cached."""

from __future__ import annotations

from te_core.api import Usage
from te_core.logfiles import Row, as_count


def usage_of(counts: Row) -> Usage:
    whole = as_count(counts.get("input_tokens"))
    read = min(as_count(counts.get("cached_input_tokens")), whole)
    written = min(as_count(counts.get("cache_write_input_tokens")), whole - read)
    return Usage(whole - read - written, read, written, as_count(counts.get("output_tokens")))


def difference(total: Row, before: Row) -> Row:
    return {key: as_count(value) - as_count(before.get(key)) for key, value in total.items()}
