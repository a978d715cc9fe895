"""One entry of the user's own `prices.json`."""

from __future__ import annotations

from attrs import evolve

from te_core.accounting.pricing.rates import KINDS, Weights

OVERRIDES = "prices.json"


def parse(entry: object, usual: Weights) -> tuple[Weights, Weights | None]:
    """Its weights and dollars. What it leaves out keeps the `usual` ratio to the input price."""
    if not isinstance(entry, dict) or not entry or entry.keys() - {"usd", "weights"}:
        raise ValueError('expected an object with "usd", "weights" or both')
    weights, usd = usual, None
    if "usd" in entry:
        given = _numbers(entry["usd"], "usd", KINDS)
        if "input" not in given:
            raise ValueError('"usd" needs "input", in dollars a million tokens')
        usd = evolve(usual.times(given["input"]), label=OVERRIDES, **given)
        if usd.input:
            weights = usd.times(1 / usd.input)
    given = _numbers(entry.get("weights", {}), "weights", KINDS[1:])
    return evolve(weights, label=OVERRIDES, **given), usd


def _numbers(values: object, section: str, kinds: tuple[str, ...]) -> dict[str, float]:
    if not isinstance(values, dict) or values.keys() - set(kinds):
        raise ValueError(f'"{section}" takes an object with the keys {", ".join(kinds)}')
    for kind, value in values.items():
        if type(value) not in (int, float) or not 0 <= value <= 1e6:
            raise ValueError(f"{section}.{kind} must be a number from 0 to a million")
    return values
