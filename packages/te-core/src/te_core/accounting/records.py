"""What the ledger holds. None of it is text of a session, beyond the names of models and tools."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from attrs import define, evolve, field, frozen
from msgspec import Struct
from msgspec.structs import replace

from te_core import text
from te_core.accounting import causes
from te_core.accounting.pricing import Cost, Prices
from te_core.model import Purpose, Usage

MAIN = 0
CORRECT_IT = "Set the model's price in ~/.tokeneconomizer/prices.json."
MEASURED, MODELLED = "measured", "modelled"


class Charge(Struct, frozen=True, omit_defaults=True, gc=False):
    """One request, with what joined its conversation since the one before.

    A new field needs only a default: `tables` stores it with no change of format.
    """

    at: float
    model: str
    usage: Usage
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
    several: tuple[int, ...] = ()
    """The characters of each result, if there was more than one."""
    cut_chars: int = 0
    """What a lower limit than the agent's usual one cut from them."""
    asked_for: str = ""
    """Set if a call only polled, or asked `te` for something: `POLLING`, or the mechanism."""
    asked_tokens: int = 0
    """The size of such calls and their results."""
    works: bool = True
    """It follows something else too: another call, or a prompt."""
    needless_poll: bool = False
    """It follows nothing but polls that waiting for the command would have spared."""
    spared_polls: int = 0
    """The polls that waiting did spare before it."""
    marks: str = ""
    """The prompts, edits and checks that it follows, as `progress` spells them."""
    role: str = ""
    tier: str = ""
    region: str = ""
    searches: int = 0
    logged_usd: float | None = None
    sources: str | None = None
    """Numbers for `harm.Source`: where what its calls used had been seen. None if not followed."""
    # The rest exist only in replays.
    logged_usage: Usage | None = None
    """What `logged_usd` was for, where a replay has changed the usage."""
    weight: float = 1
    """How many such requests it stands for."""
    number: int = 0
    shortened: int = 0
    """The tokens that shortening did take off its results."""
    added: bool = False
    """It asks for a summary that the log does not have."""

    @property
    def is_step(self) -> bool:
        """Whether its size is that of its conversation."""
        return self.purpose is Purpose.WORK and self.count == 1 and self.usage.context > 0

    @property
    def result_sizes(self) -> tuple[int, ...]:
        return self.several or (self.result_chars,)

    def tokens_of(self, chars: int) -> float:
        """So many characters of its results, at the density that they had."""
        return chars * self.result_tokens / (self.result_chars or 1)

    def with_usage(self, usage: Usage) -> Charge:
        if self.logged_usd is None:
            return replace(self, usage=usage)
        return replace(self, usage=usage, logged_usage=self.logged_usage or self.usage)

    def on(self, model: str) -> Charge:
        """The same tokens, sent to another model."""
        if model == self.model:
            return self
        return replace(self, model=model, logged_usd=None, logged_usage=None)

    def cost(self, prices: Prices) -> Cost:
        if self.weight != 1:
            return Cost(*(self.weight * each for each in replace(self, weight=1).cost(prices)))
        if self.logged_usage is None:
            return self._cost(prices, self.usage, self.logged_usd)
        paid, listed = (self._cost(prices, self.logged_usage, u) for u in (self.logged_usd, None))
        now = self._cost(prices, self.usage, None)
        return Cost(now.effective, now.usd * paid.usd / listed.usd if listed.usd else now.usd)

    def _cost(self, prices: Prices, usage: Usage, logged_usd: float | None) -> Cost:
        return prices.cost(
            self.model,
            usage,
            tier=self.tier,
            region=self.region,
            searches=self.searches,
            logged_usd=logged_usd,
            count=self.count,
        )


Charges = Sequence[Charge]


def main_steps(charges: Charges) -> list[Charge]:
    """The requests whose size is that of the main conversation."""
    return [charge for charge in charges if charge.thread == MAIN and charge.is_step]


class Group(NamedTuple):
    """What requests must have in common for their sum to cost what they do one by one."""

    day: str
    """In local time, as `2026-01-31`. Empty where the log has no times."""
    model: str
    tier: str = ""
    region: str = ""
    above: int = 0
    """The `threshold` of their size."""
    logged: bool = False
    """The agent logged their cost."""
    hour: int = 0
    """Since the epoch. Like `branch`, it only serves reports, and a roll-up drops it."""
    branch: str = ""


@define
class Spending:
    """One session's requests of one group. It holds no price, so a new one corrects the past."""

    group: Group
    requests: int = 0
    usage: Usage = field(factory=Usage)
    searches: int = 0
    logged_usd: float = 0
    causes: dict[str, float] = field(factory=dict)
    """Effective tokens by cause. They add up to the whole."""
    overlaps: dict[str, float] = field(factory=dict)
    """Effective tokens that long contexts, cold caches and polling account for."""

    def add(self, other: Spending) -> None:
        self.requests += other.requests
        self.usage += other.usage
        self.searches += other.searches
        self.logged_usd += other.logged_usd
        add_to(self.causes, other.causes.items())
        add_to(self.overlaps, other.overlaps.items())

    def totals(self, prices: Prices) -> Totals:
        effective, usd = self._cost(prices, self.usage, self.searches, self.logged_usd)
        estimated = usd * prices.is_estimate(self.group.model, self.logged_usd)
        return Totals(self.requests, self.usage, effective, usd, estimated)

    def in_dollars(self, prices: Prices) -> tuple[dict[str, float], dict[str, float]]:
        """Its causes and its overlaps. Input, output and searches each have their own rate."""
        paid = self.totals(prices).dollars
        listed = self._cost(prices, self.usage, self.searches).usd
        if not listed:
            return {causes.OTHER: paid}, {}
        found = {
            causes.OUTPUT: self._cost(prices, Usage(output=self.usage.output)).usd * paid / listed,
            causes.SEARCHES: self._cost(prices, Usage(), self.searches).usd * paid / listed,
        }
        carried = {cause: n for cause, n in self.causes.items() if n > 0 and cause not in found}
        rest = self._cost(prices, evolve(self.usage, output=0)).usd * paid / listed
        if not carried:
            return found | {causes.OTHER: rest}, {}
        rate = rest / sum(carried.values())
        found |= {cause: tokens * rate for cause, tokens in carried.items()}
        return found, {name: tokens * rate for name, tokens in self.overlaps.items()}

    def _cost(self, prices: Prices, usage: Usage, searches: int = 0, logged: float = 0) -> Cost:
        _, model, tier, region, above, *_ = self.group
        return prices.cost(
            *(model, usage),
            tier=tier,
            region=region,
            searches=searches,
            logged_usd=logged,
            above=above,
        )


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
    dollars: float = 0
    estimated: float = 0
    """The part of `dollars` that rests on an estimated price."""

    @classmethod
    def of(cls, spending: Iterable[Spending], prices: Prices) -> Totals:
        whole = cls()
        for row in spending:
            whole.add(row.totals(prices))
        return whole

    def add(self, other: Totals) -> None:
        self.requests += other.requests
        self.usage += other.usage
        self.effective += other.effective
        self.dollars += other.dollars
        self.estimated += other.estimated

    @property
    def shown(self) -> str:
        """A `~` says that some of it is estimated."""
        return ("~" if self.estimated else "") + text.dollars(self.dollars)

    @property
    def caveats(self) -> list[str]:
        """If some of it is estimated: how much, and how to correct that."""
        return [f"{text.dollars(self.estimated)} is an estimate. {CORRECT_IT}"] * bool(
            self.estimated
        )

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
