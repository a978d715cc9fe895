"""What each turn cost, and whether it ended green."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import evolve

from te_core.accounting.pricing import Prices
from te_core.accounting.records import TurnCost
from te_core.calls import Reading, ended_green
from te_core.model import Call, Turn


def cost_turns(
    turns: Sequence[Turn], last: TurnCost, readings: Mapping[Call, Reading], prices: Prices
) -> list[TurnCost]:
    """A row for each of `turns`. One without a prompt goes on from `last`, and replaces it."""
    rows = []
    for turn in turns:
        if turn.prompt:
            last = TurnCost(number=last.number + 1, at=turn.prompt.at)
        so_far = Reading(check=last.red, passed=False)
        last = evolve(
            last,
            requests=last.requests + sum(request.count for request in turn.requests),
            effective=last.effective
            + sum(prices.effective(r.model, r.usage) for r in turn.requests),
            calls=last.calls + len(turn.calls),
            interrupted=last.interrupted or turn.interrupted,
            red=not ended_green([so_far, *(readings[call] for call in turn.calls)]),
        )
        if last.number or last.requests:
            rows.append(last)
    return rows
