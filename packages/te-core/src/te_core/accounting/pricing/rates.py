"""The price of each kind of token, and how a model's id finds its row."""

from __future__ import annotations

import re
from collections.abc import Container
from functools import lru_cache

from attrs import frozen

from te_core.model import Usage

_VENDOR = re.compile(r"^(?:[a-z]{2,6}\.)?(?:anthropic|openai|google)\.")
# A context size in brackets, a cloud's revision, or a release date.
_SUFFIX = re.compile(r"(?:-?(?:\[\w{1,8}\]|v\d:\d)|[-@]\d{4}-?\d\d-?\d\d(?:-v\d)?|@default)+$")


@frozen(kw_only=True)
class Weights:
    """Prices in one unit: a fresh input token (for effective tokens), or dollars a million."""

    input: float = 1.0
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float
    label: str = ""
    """The row that they come from. `fallback` is the one for unknown models."""

    def uncached(self, usage: Usage) -> float:
        """The cost of the input that was not read from the cache."""
        for_an_hour = min(usage.cache_write_1h, usage.cache_write)
        return (
            usage.input * self.input
            + (usage.cache_write - for_an_hour) * self.cache_write
            + for_an_hour * self.cache_write_1h
        )

    def cost(self, usage: Usage) -> float:
        return (
            self.uncached(usage) + usage.cache_read * self.cache_read + usage.output * self.output
        )


@lru_cache(maxsize=1024)
def canonical(model: str) -> str:
    """One spelling of a model's id, whatever its case, provider, date and punctuation."""
    name = _VENDOR.sub("", model[-200:].strip().lower().rpartition("/")[2])
    return _SUFFIX.sub("", re.sub(r"[._ ]", "-", name))


def family(name: str, rows: Container[str]) -> str | None:
    """The longest row that `name` starts with. `gpt-5` covers `gpt-5-pro`, but not `gpt-5-2`."""
    words = name.split("-")
    for length in range(len(words), 0, -1):
        row = "-".join(words[:length])
        splits_a_version = length < len(words) and row[-1:].isdigit() and words[length].isdigit()
        if row in rows and not splits_a_version:
            return row
    return None
