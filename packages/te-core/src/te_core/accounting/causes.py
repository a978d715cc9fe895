"""Splitting a request's cost among what its context is made of.

A log gives the size of each request, and the characters of what was added between two of them.
The growth is shared out among those additions, and each is charged in every later request until a
compaction.
"""

from __future__ import annotations

from collections.abc import Mapping

from te_core.accounting.pricing import Prices, Weights
from te_core.model import Usage

PREFIX = "prefix"
SUBAGENT_PREFIX = "subagent_prefix"
RESULTS = "results:"  # followed by the tool's name
OWN_OUTPUT = "own_output"
OUTPUT = "output"
SEARCHES = "searches"
OTHER = "other"
UNSPLIT = "unsplit"

LONG_CONTEXT = "long_context"
COLD_CACHE = "cold_cache"
POLLING = "polling"

LONG_TOKENS = 100_000
IDLE_SECONDS = 300
"""No cache expires sooner."""
# Characters a token. Each request's own growth gives the figure, within these limits.
DENSEST_CHARS, USUAL_CHARS, SPARSEST_CHARS = 2.0, 3.3, 4.5


def share_growth(growth: int, own: float, chars: Mapping[str, int]) -> dict[str, float]:
    """`growth` tokens by cause, given the model's last output and the `chars` of what followed."""
    if growth <= 0:
        return {}
    text, per_char = sum(chars.values()), 0.0
    if text:
        plausible = min(max((growth - own) / text, 1 / SPARSEST_CHARS), 1 / DENSEST_CHARS)
        per_char = min(plausible, growth / text)
    rest = max(growth - text * per_char, 0)
    shares = {cause: size * per_char for cause, size in chars.items()}
    shares[OWN_OUTPUT] = min(own, rest)
    shares[OTHER] = shares.get(OTHER, 0) + max(rest - own, 0)
    return shares


def shrunk(held: Mapping[str, float], size: int) -> dict[str, float]:
    """What a context still holds once the agent has cut it to `size`. Its prefix goes last."""
    prefix = {cause: min(held[cause], size) for cause in (PREFIX, SUBAGENT_PREFIX) if cause in held}
    rest = {cause: tokens for cause, tokens in held.items() if cause not in prefix}
    scale = (size - sum(prefix.values())) / (sum(rest.values()) or 1)
    return prefix | {cause: tokens * scale for cause, tokens in rest.items()}


def charge_input(
    causes: dict[str, float],
    usage: Usage,
    weights: Weights,
    held: Mapping[str, float],
    added: Mapping[str, float],
) -> None:
    """Add a request's input cost to `causes`. What is new is the first to miss the cache."""
    uncached, uncached_cost = usage.input + usage.cache_write, weights.uncached(usage)
    whole = uncached_cost + usage.cache_read * weights.cache_read
    old, new = sum(held.values()), sum(added.values())
    if not old:
        new_cost = whole
    elif new <= uncached:
        new_cost = uncached_cost * new / (uncached or 1)
    else:
        new_cost = uncached_cost + (new - uncached) * weights.cache_read
    for part, size, cost in ((held, old, whole - new_cost), (added, new, new_cost)):
        if size:
            price = cost / size
            for cause, tokens in part.items():
                causes[cause] = causes.get(cause, 0) + tokens * price


def for_an_hour(usage: Usage, before: bool) -> bool:
    """Whether the cache lasts an hour after a request. One that writes nothing changes nothing."""
    return usage.cache_write_1h > 0 if usage.cache_write else before


def has_expired(idle: float, model: str, one_hour: bool, prices: Prices) -> bool:
    """Whether a break of `idle` seconds outlasts the model's cache, or the one-hour cache."""
    return idle >= IDLE_SECONDS and idle >= (3600 if one_hour else prices.cache_seconds(model))


def lost_tokens(usage: Usage, previous: int) -> int:
    """How much of the `previous` request was sent again past the cache, if that was most of it."""
    carried = min(previous, usage.context)
    lost = carried - usage.cache_read
    return lost if lost > carried / 2 else 0
