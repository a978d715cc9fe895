"""What the ledger holds. None of it is text of a session, beyond the names of models and tools."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import define, field, frozen

from te_core.accounting.pricing import Prices
from te_core.model import Purpose, Usage

MAIN = 0


@frozen
class Charge:
    """One request, with what joined its conversation since the one before."""

    at: float
    model: str
    usage: Usage
    effective: float = 0
    """At the prices of the day it was ingested."""
    count: int = 1
    thread: int = MAIN
    """`MAIN`, or a number that stands for one subagent."""
    purpose: Purpose = Purpose.WORK
    compacted: bool = False
    """It is the first of its conversation after a compaction."""
    result_chars: int = 0
    result_tokens: int = 0
    shortenable: int = 0
    """The tokens that shortening would have taken off those results."""
    reread: int = 0
    """The tokens of them that were read before the last compaction too."""

    @property
    def is_step(self) -> bool:
        """Whether its size is that of its conversation."""
        return self.purpose is Purpose.WORK and self.count == 1 and self.usage.context > 0


@define
class Spending:
    """One session's requests to one model on one day."""

    day: str
    """In local time, as `2026-01-31`. Empty where the log has no times."""
    model: str
    requests: int = 0
    usage: Usage = field(factory=Usage)
    causes: dict[str, float] = field(factory=dict)
    """Effective tokens by cause. They add up to the whole."""
    overlaps: dict[str, float] = field(factory=dict)
    """Effective tokens that long contexts, cold caches and polling account for."""

    def add(self, other: Spending) -> None:
        self.requests += other.requests
        self.usage += other.usage
        add_to(self.causes, other.causes.items())
        add_to(self.overlaps, other.overlaps.items())


@frozen(kw_only=True)
class TurnCost:
    number: int
    """From 1. Work before the first prompt that the log shows is turn 0."""
    at: float = 0
    requests: int = 0
    effective: float = 0
    calls: int = 0
    interrupted: bool = False
    red: bool = False
    """Its last check failed, and nothing was edited afterwards."""

    @property
    def green(self) -> bool:
        return self.calls > 0 and not self.red and not self.interrupted


@define
class Totals:
    requests: int = 0
    usage: Usage = field(factory=Usage)
    effective: float = 0
    dollars: float | None = None
    """For the models with a known price. None if there is no such model."""
    unpriced: float = 0
    """The effective tokens that `dollars` leaves out."""

    @classmethod
    def priced(cls, model: str, requests: int, usage: Usage, prices: Prices) -> Totals:
        effective, dollars = prices.effective(model, usage), prices.dollars(model, usage)
        return cls(requests, usage, effective, dollars, effective if dollars is None else 0)

    def add(self, other: Totals) -> None:
        self.requests += other.requests
        self.usage += other.usage
        self.effective += other.effective
        self.unpriced += other.unpriced
        if other.dollars is not None:
            self.dollars = (self.dollars or 0) + other.dollars

    def as_json(self) -> dict[str, float]:
        return {
            "requests": self.requests,
            "input": self.usage.input,
            "cache_read": self.usage.cache_read,
            "cache_write": self.usage.cache_write,
            "output": self.usage.output,
            "effective": round(self.effective, 3),
        }


def add_to(sums: dict[str, float], amounts: Iterable[tuple[str, float]]) -> None:
    for name, amount in amounts:
        sums[name] = sums.get(name, 0) + amount
