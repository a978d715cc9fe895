"""The shipped tables, under the user's own `prices.json`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from attrs import define, evolve, field

from te_core.accounting.pricing.rates import Weights, canonical, family
from te_core.config.layers import read_file
from te_core.model import Refusal, Usage
from te_core.state_root import StateRoot
from te_core.text import one_line

OVERRIDES = "prices.json"
FALLBACK = "fallback"
KINDS = ("input", "cache_read", "cache_write", "cache_write_1h", "output")


@define
class Prices:
    own_weights: Mapping[str, Weights] = field(factory=dict)
    own_dollars: Mapping[str, Weights] = field(factory=dict)
    warnings: tuple[str, ...] = ()
    """What was wrong with the user's file. Those entries are ignored."""
    _found: dict[str, Weights] = field(factory=dict, init=False, repr=False, eq=False)

    @classmethod
    def load(cls, root: StateRoot) -> Prices:
        path = root.path / OVERRIDES
        try:
            entries = read_file(path)
        except Refusal as refusal:
            return cls(warnings=(f"{refusal}; ignored",))
        weights, dollars, warnings = {}, {}, []
        for model, entry in entries.items():
            name = canonical(model)
            try:
                weights[name], usd = _override(name, entry)
            except ValueError as error:
                warnings.append(f"{path}: {one_line(model, 60)}: {error}; ignored")
                continue
            if usd:
                dollars[name] = usd
        return cls(weights, dollars, tuple(warnings))

    @property
    def date(self) -> str:
        """When the shipped dollar prices were taken."""
        return str(_table("dollars")["date"])

    def weights(self, model: str) -> Weights:
        """Prices relative to the model's own fresh input."""
        if model not in self._found:
            name = canonical(model)
            self._found[model] = self.own_weights.get(name) or _shipped_weights(name)
        return self._found[model]

    def effective(self, model: str, usage: Usage) -> float:
        return self.weights(model).cost(usage)

    def dollars(self, model: str, usage: Usage) -> float | None:
        """At list price, or None for a model whose price is unknown."""
        name = canonical(model)
        rates = self.own_dollars.get(name) or _shipped_dollars(name)
        return rates.cost(usage) / 1e6 if rates else None


@cache
def _table(name: str) -> dict[str, Any]:
    return dict(json.loads(Path(__file__).with_name(f"{name}.json").read_bytes()))


def _shipped_weights(name: str) -> Weights:
    rows = _table("weights")["models"]
    label = family(name, rows) or FALLBACK
    return _filled({"input": 1.0, **rows[label]}, label)


@cache
def _shipped_dollars(name: str) -> Weights | None:
    rows = _table("dollars")["models"]
    row = rows.get(name) or rows.get(f"{name}-preview")
    return _filled(row, name) if row else None


def _filled(row: Mapping[str, float], label: str) -> Weights:
    """Where a provider has no price for the cache, a token costs what fresh input does."""
    write = row.get("cache_write", row["input"])
    rest = {"cache_read": row["input"], "cache_write": write, "cache_write_1h": write}
    return Weights(**{**rest, **row}, label=label)


def _override(name: str, entry: object) -> tuple[Weights, Weights | None]:
    if not isinstance(entry, dict) or not entry or entry.keys() - {"usd", "weights"}:
        raise ValueError('expected an object with "usd", "weights" or both')
    weights, usd = evolve(_shipped_weights(name), label=OVERRIDES), None
    if "usd" in entry:
        given = _numbers(entry["usd"], "usd", KINDS)
        if "input" not in given:
            raise ValueError('"usd" needs "input", in dollars a million tokens')
        # What is left out keeps its usual ratio to the input price.
        rates = {kind: getattr(weights, kind) * given["input"] for kind in KINDS} | given
        usd = _filled(rates, OVERRIDES)
        if usd.input:
            weights = _filled({kind: rates[kind] / usd.input for kind in KINDS}, OVERRIDES)
    if "weights" in entry:
        given = _numbers(entry["weights"], "weights", KINDS[1:])
        weights = _filled({kind: getattr(weights, kind) for kind in KINDS} | given, OVERRIDES)
    return weights, usd


def _numbers(values: object, section: str, kinds: tuple[str, ...]) -> dict[str, float]:
    if not isinstance(values, dict) or values.keys() - set(kinds):
        raise ValueError(f'"{section}" takes an object with the keys {", ".join(kinds)}')
    for kind, value in values.items():
        if type(value) not in (int, float) or not 0 <= value <= 1e6:
            raise ValueError(f"{section}.{kind} must be a number from 0 to a million")
    return values
