"""The price of each kind of token, and what a request comes to."""

from __future__ import annotations

from typing import NamedTuple

from attrs import evolve, frozen

from te_core.model import Usage

KINDS = ("input", "cache_read", "cache_write", "cache_write_1h", "output")


class Cost(NamedTuple):
    """An amount in both units. `Cost()` is zero."""

    effective: float = 0.0
    usd: float = 0.0

    def __add__(self, other: Cost) -> Cost:  # type: ignore[override]
        return Cost(self[0] + other[0], self[1] + other[1])

    def __sub__(self, other: Cost) -> Cost:
        return Cost(self[0] - other[0], self[1] - other[1])


@frozen(kw_only=True)
class Weights:
    """Prices in one unit: a fresh input token (for effective tokens), or dollars a million."""

    input: float = 1.0
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float
    label: str = ""
    """The row that they come from."""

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

    def times(self, factor: float, output: float | None = None) -> Weights:
        """Every price multiplied by `factor`, or the output's by a factor of its own."""
        factors = dict.fromkeys(KINDS, factor) | ({} if output is None else {"output": output})
        # Rounded, so that $0.30 against $3 is a weight of exactly 0.1.
        prices = {kind: round(getattr(self, kind) * factors[kind], 12) for kind in KINDS}
        return evolve(self, label=self.label, **prices)
