"""Which values of a column stand out."""

from __future__ import annotations

from collections import Counter
from typing import Any, TypeVar

T = TypeVar("T")
MAX_FAR = 10


def rare_values(counts: Counter[T]) -> set[T]:
    """The seldom values of a column in which nearly every row has a common one."""
    total = counts.total()
    seldom = max(3, total // 50)
    if len(counts) > total // 4:
        return set()
    rare = {value for value, count in counts.items() if count <= seldom}
    return rare if sum(counts[value] for value in rare) <= max(3, total // 10) else set()


def far_values(numbers: list[Any]) -> set[Any]:
    """The numbers far outside the bulk, and the few negative or zero ones among positive ones."""
    if len(numbers) < 12:
        return set()
    ordered = sorted(numbers)
    tenth = len(ordered) // 10
    low, high = ordered[tenth], ordered[-1 - tenth]
    reach = max(4 * (high - low), abs(high))
    few = ordered[max(len(ordered) // 50, 3)] > 0
    below = [n for n in ordered[:MAX_FAR] if n < low - reach or (few and n <= 0)]
    return {*below, *(n for n in ordered[-MAX_FAR:] if n > high + reach)}
