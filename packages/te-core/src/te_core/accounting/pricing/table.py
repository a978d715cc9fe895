"""The shipped prices, and the row that prices a model."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from attrs import field, frozen

from te_core.accounting.pricing import names
from te_core.accounting.pricing.rates import KINDS, Weights

# What these tiers cost on most models, for a row that does not say.
_USUAL_TIERS = {"fast": 2.0, "flex": 0.5, "batch": 0.5}
_NO_REGION = ("", "global", "not_available")


@frozen(kw_only=True)
class LongContext:
    """A request of more than `above` tokens is billed whole at these multiples of the price."""

    above: int
    input: float
    output: float


@frozen(kw_only=True)
class Row:
    """All that is known of one model's price."""

    name: str
    usd: Weights
    """Dollars a million tokens, on the standard tier."""
    window: int = 200_000
    long: LongContext | None = None
    tiers: Mapping[str, float] = field(factory=dict)
    regions: Mapping[str, float] = field(factory=dict)
    """`any` stands for the regions that are not named."""
    search: float = 0.01
    """Dollars a web search."""
    id: str = ""
    """Its name in its maker's API, if it is still offered there for general work."""

    def tier_factor(self, tier: str) -> float:
        # OpenAI's fast mode is its priority tier.
        listed = self.tiers.get(tier) or (tier == "fast" and self.tiers.get("priority"))
        return listed or _USUAL_TIERS.get(tier, 1.0)

    def region_factor(self, region: str) -> float:
        if region in _NO_REGION:
            return 1.0
        return self.regions.get(region) or self.regions.get("any", 1.0)


def _row(name: str, entry: Mapping[str, Any]) -> Row:
    """Where a provider has no price for the cache, a token costs what fresh input does."""
    write = entry.get("cache_write", entry["input"])
    usd = {"cache_read": entry["input"], "cache_write": write, "cache_write_1h": write}
    usd |= {kind: entry[kind] for kind in KINDS if kind in entry}
    rest = {key: value for key, value in entry.items() if key not in KINDS}
    if "long" in rest:
        rest["long"] = LongContext(**rest["long"])
    return Row(name=name, usd=Weights(**usd, label=name), **rest)


FALLBACK = _row("fallback", {"input": 2.0, "cache_read": 0.2, "cache_write": 2.5, "output": 12.0})
"""A mid-priced model, for one of no known family."""


@cache
def _file() -> dict[str, Any]:
    return dict(json.loads(Path(__file__).with_name("dollars.json").read_bytes()))


def date() -> str:
    return str(_file()["date"])


@cache
def thresholds() -> list[int]:
    """Every size of request past which some model costs more, in rising order."""
    return sorted({row["long"]["above"] for row in _file()["models"].values() if "long" in row})


def listed(name: str) -> Row | None:
    """The row of exactly this canonical name."""
    models = _file()["models"]
    return next(
        (_row(key, models[key]) for key in (name, f"{name}-preview") if key in models), None
    )


@cache
def family(name: str) -> list[Row]:
    """The rows that share the first word of a canonical name."""
    first = names.parts(name).family
    return [
        _row(key, row) for key, row in _file()["models"].items() if names.parts(key).family == first
    ]


def nearest(name: str) -> Row:
    """The row of the family whose words are most alike, and of those the latest predecessor."""
    wanted = names.parts(name)

    def likeness(row: Row) -> tuple[object, ...]:
        _, words, version = names.parts(row.name)
        is_later = bool(wanted.version) and version > wanted.version
        closest = tuple(-number for number in version) if is_later else version
        shared, foreign = len(words & wanted.words), len(words - wanted.words)
        return shared, -foreign, bool(version), not is_later, closest, -row.usd.input

    return max(family(name), key=likeness, default=FALLBACK)
