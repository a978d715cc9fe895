"""95% intervals by resampling. They are seeded, so the same data gives the same answer."""

from __future__ import annotations

import math
import random
import statistics
from collections.abc import Iterator, Sequence

from attrs import frozen

CONFIDENCE = 0.95
RESAMPLES = 1000
_TAIL = (1 - CONFIDENCE) / 2
Row = tuple[float, ...]


@frozen
class Interval:
    low: float
    mid: float
    high: float

    @property
    def sign(self) -> int:
        """1 or -1 if all of it is on one side of zero, and 0 otherwise."""
        return (self.low > 0) - (self.high < 0)


def sums(rows: Sequence[Row]) -> Row:
    return tuple(map(sum, zip(*rows, strict=True)))


def resampled_sums(rows: Sequence[Row], seed: int) -> Iterator[Row]:
    chance = random.Random(seed)
    for _ in range(RESAMPLES):
        yield sums(chance.choices(rows, k=len(rows)))


def around(estimate: float, resampled: Sequence[float], units: int) -> Interval:
    """The wider of the percentile interval and Student's: few `units` make the first too narrow."""
    ordered, cut = sorted(resampled), int(len(resampled) * _TAIL)
    mean = statistics.fmean(ordered)
    variance = statistics.fmean((value - mean) ** 2 for value in ordered) * units / (units - 1)
    reach = student(units - 1) * math.sqrt(variance)
    return Interval(
        min(ordered[cut], estimate - reach), estimate, max(ordered[-1 - cut], estimate + reach)
    )


def saving(ratio: float, resampled: Sequence[float], units: int) -> Interval:
    """One less a ratio of costs. Such ratios are skewed, and their logarithms much less so."""
    logs = around(math.log(ratio), [math.log(value) for value in resampled], units)
    return Interval(*(1 - math.exp(value) for value in (logs.high, logs.mid, logs.low)))


def student(freedom: int) -> float:
    """Student's quantile, by its series in the normal one: within 0.2% from 4 degrees on."""
    z = statistics.NormalDist().inv_cdf(1 - _TAIL)
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )
