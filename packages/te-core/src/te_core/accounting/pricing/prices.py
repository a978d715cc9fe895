"""The price of a request: from the user's own `prices.json`, the shipped table or an estimate."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from attrs import define, evolve, field

from te_core.accounting.pricing import names, overrides, table
from te_core.accounting.pricing.overrides import OVERRIDES as OVERRIDES
from te_core.accounting.pricing.rates import Cost, Weights
from te_core.config.layers import read_file
from te_core.model import Refusal, Usage
from te_core.state_root import StateRoot
from te_core.text import one_line

FREE = "free"
_NO_MODEL = "<synthetic>"  # A message that Claude Code wrote itself.
_MILLION = 1_000_000
# Models are compared on a request from the middle of an agent's session.
_TYPICAL = Usage(cache_read=60_000, cache_write=2_000, output=500)


class _Rates(NamedTuple):
    """What one model costs on one tier in one region."""

    row: table.Row
    estimated_from: str
    weights: Weights
    usd: Weights
    long_above: float
    long_usd: Weights


@define
class Prices:
    own_weights: Mapping[str, Weights] = field(factory=dict)
    own_dollars: Mapping[str, Weights] = field(factory=dict)
    warnings: tuple[str, ...] = ()
    """What was wrong with the user's file. Those entries are ignored."""
    _found: dict[tuple[str, str, str], _Rates] = field(
        factory=dict, init=False, repr=False, eq=False
    )

    @classmethod
    def load(cls, root: StateRoot) -> Prices:
        path = root.path / OVERRIDES
        try:
            entries = read_file(path)
        except Refusal as refusal:
            return cls(warnings=(f"{refusal}; ignored",))
        weights, dollars, warnings = {}, {}, []
        for model, entry in entries.items():
            name = names.canonical(model)
            try:
                weights[name], usd = overrides.parse(entry, cls().weights(model))
            except ValueError as error:
                warnings.append(f"{path}: {one_line(model, 60)}: {error}; ignored")
                continue
            if usd:
                dollars[name] = usd
        return cls(weights, dollars, tuple(warnings))

    @property
    def date(self) -> str:
        """When the shipped prices were taken."""
        return table.date()

    def cost(
        self,
        model: str,
        usage: Usage,
        *,
        tier: str = "",
        region: str = "",
        searches: int = 0,
        logged_usd: float | None = None,
        count: int = 1,
        above: int | None = None,
    ) -> Cost:
        """What one request costs, or `count` requests whose sum is `usage`.

        Requests are taken to be of one size, unless `above` gives the `threshold` of them all.

        The cost that the agent logged takes the place of an estimate, but never of a known price.
        A logged zero does not: agents write that for a model that they cannot price either.
        """
        rates = self._found.get((model, tier, region)) or self._rates(model, tier, region)
        effective = rates.weights.cost(usage)
        if rates.estimated_from and (logged := usable(logged_usd)):
            return Cost(effective, logged)
        size = usage.context / (count or 1) if above is None else above + 1
        usd = rates.long_usd if size > rates.long_above else rates.usd
        return Cost(effective, usd.cost(usage) / _MILLION + searches * rates.row.search)

    def weights(self, model: str) -> Weights:
        """Prices relative to the model's own fresh input."""
        return self._rates(model).weights

    def effective(self, model: str, usage: Usage) -> float:
        return self._rates(model).weights.cost(usage)

    def dollars(self, model: str, usage: Usage) -> float:
        """What any sum of tokens costs by the model's id alone, with no long-context rate."""
        return self._rates(model).usd.cost(usage) / _MILLION

    def estimated_from(self, model: str) -> str:
        """The model whose price stands in, or `fallback` or `free`. Empty for a known price."""
        return self._rates(model).estimated_from

    def is_estimate(self, model: str, logged_usd: float | None = None) -> bool:
        """Whether a cost rests on neither a known price nor the agent's own figure."""
        return bool(self.estimated_from(model)) and not usable(logged_usd)

    def window(self, model: str) -> int:
        """The most input that the model's API takes."""
        return max(self._rates(model).row.window, _MILLION if "[1m]" in model.lower() else 0)

    def cache_seconds(self, model: str) -> int:
        """How long the provider keeps the cache by default."""
        family, _, version = names.parts(names.canonical(model))
        return 1800 if family == "gpt" and version >= (5, 6) else 300

    def relatives(self, model: str) -> list[str]:
        """The current models of the same family, with ids written the way that this one's is."""
        lead = names.lead(model)
        ids = [row.id for row in table.family(self._rates(model).row.name) if row.id]
        if re.search(r"\d\.\d", model[len(lead) :]):
            ids = [re.sub(r"(?<=-\d)-(?=\d$)", ".", each) for each in ids]
        return [lead + each for each in ids]

    def cheaper(self, model: str, share: float, among: Iterable[str] | None = None) -> str:
        """The newest model of the same family that costs at most `share` of this one, or "".

        Of two that are as new, it is the dearer. By default its id is the one that the maker's API
        takes. From `among`, it is one that goes through the same cloud or gateway.
        """
        own = self._rates(model)
        most = share * own.row.usd.cost(_TYPICAL) * (1 + 1e-9)
        current = {row.name: row.id for row in table.family(own.row.name) if row.id}
        ids = list(current.values())
        if among is not None:
            ids = [i for i in among if names.lead(i) == names.lead(model) and not names.tier_of(i)]
        offers = [
            (names.parts(rates.row.name).version, price, -len(each), each)
            for each in ids
            if (rates := self._rates(each)).row.name in current.keys() - {own.row.name}
            if not rates.estimated_from and (price := rates.row.usd.cost(_TYPICAL)) <= most
        ]
        return max(offers)[-1] if offers and own.usd.input else ""

    def _rates(self, model: str, tier: str = "", region: str = "") -> _Rates:
        key = model, tier, region
        if key not in self._found:
            row, source, weights = self._row(model)
            tier, region = tier.lower() or names.tier_of(model), names.region_of(model) or region
            usd = row.usd.times(row.tier_factor(tier) * row.region_factor(region.lower()))
            above, long_usd = math.inf, usd
            if row.long:
                above, long_usd = row.long.above, usd.times(row.long.input, row.long.output)
            self._found[key] = _Rates(row, source, weights, usd, above, long_usd)
        return self._found[key]

    def _row(self, model: str) -> tuple[table.Row, str, Weights]:
        """The model's row with the user's prices in it, what it is estimated from, and weights."""
        tried, listed = [], None
        for name in names.spellings(model):
            tried.append(name)
            if listed := table.listed(name):
                break
        row = listed or table.nearest(tried[0])
        weights = _first(self.own_weights, tried) or row.usd.times(1 / row.usd.input)
        if model == _NO_MODEL or (names.is_free(model) and tried[0] not in self.own_dollars):
            free = evolve(row, usd=row.usd.times(0), search=0)
            return free, "" if model == _NO_MODEL else FREE, weights
        if own := _first(self.own_dollars, tried):
            # The user's price is the one where they are, and borrows no other model's surcharge.
            row = evolve(row, usd=own, regions={}, long=row.long if listed else None)
            if (tier := names.tier_of(model)) and tried[0] in self.own_dollars:
                row = evolve(row, tiers={**row.tiers, tier: 1.0})
            return row, "", weights
        return row, "" if listed else row.name, weights


def threshold(size: float) -> int:
    """The highest of any model's long-context thresholds that a request's size passes, or 0."""
    found = table.thresholds()
    return found[passed - 1] if (passed := bisect_left(found, size)) else 0


def usable(logged_usd: float | None) -> float:
    """A logged cost, or 0 if it cannot be one."""
    return logged_usd if logged_usd and 0 < logged_usd < math.inf else 0.0


def _first(prices: Mapping[str, Weights], spellings: list[str]) -> Weights | None:
    return next((prices[name] for name in spellings if name in prices), None)
