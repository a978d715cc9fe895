"""Token counts, as Claude Code's logs and command line give them."""

from __future__ import annotations

from te_core import Usage
from te_core.adapting import token_count
from te_core.logfiles import Row, as_dict


def from_api(usage: Row) -> Usage:
    written = token_count(usage.get("cache_creation_input_tokens"))
    for_an_hour = token_count(as_dict(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
    return Usage(
        input=token_count(usage.get("input_tokens")),
        cache_read=token_count(usage.get("cache_read_input_tokens")),
        cache_write=written,
        output=token_count(usage.get("output_tokens")),
        cache_write_1h=min(for_an_hour, written),
    )


def from_summary(usage: Row) -> Usage:
    """One model's entry in `modelUsage`."""
    written = token_count(usage.get("cacheCreationInputTokens"))
    return Usage(
        input=token_count(usage.get("inputTokens")),
        cache_read=token_count(usage.get("cacheReadInputTokens")),
        cache_write=written,
        output=token_count(usage.get("outputTokens")),
        cache_write_1h=min(token_count(usage.get("cacheCreationEphemeral1hInputTokens")), written),
    )


def minus(total: Usage, part: Usage) -> Usage:
    return Usage(
        total.input - part.input,
        total.cache_read - part.cache_read,
        total.cache_write - part.cache_write,
        total.output - part.output,
        total.cache_write_1h - part.cache_write_1h,
    )


def dollars(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e9 else None
