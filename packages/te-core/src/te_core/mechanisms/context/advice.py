"""What the governor needs of the replay model, which belongs to another mechanism."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from te_core.accounting.pricing import Weights
from te_core.context import Context


class ColdCosts(Protocol):
    """In effective tokens."""

    @property
    def cold(self) -> float: ...
    @property
    def compacting(self) -> float: ...
    @property
    def compacted(self) -> float: ...
    @property
    def afresh(self) -> float: ...


class Advice(Protocol):
    def best_budget(self, ctx: Context) -> int: ...

    def masking_pays(
        self, cut: int, context: int, weights: Weights, remaining: float, kept: int = 0
    ) -> bool: ...

    def cold_return(
        self, context: int, prefix: int, weights: Weights, one_hour: bool = False
    ) -> ColdCosts: ...


Adviser = Callable[[], Advice]
"""Calling it imports the replay model, so hooks do so only when they have a question."""
