"""95% intervals by randomisation. They are seeded, so the same data gives the same answer.

If a treatment had one effect on every unit, then with that effect taken out, the real assignment
to arms would be just one more of those that chance could have made. Each other assignment looks
exactly as uneven as the real one at a single effect: its crossing. The interval is the middle 95%
of the crossings. That holds however skewed the costs are and however small an arm is.
"""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence

from attrs import frozen

from te_core.text import percent

CONFIDENCE = 0.95
ASSIGNMENTS = 999
"""How many others are tried."""
_TAIL = (1 - CONFIDENCE) / 2
# Equal arms must come out as equal, whatever order their sums were taken in.
_DIGITS = 10


@frozen
class Interval:
    low: float
    mid: float
    high: float

    @property
    def sign(self) -> int:
        """1 or -1 if all of it is on one side of zero, and 0 otherwise."""
        return (self.low > 0) - (self.high < 0)


def around(estimate: float, crossings: Sequence[float], tried: int) -> Interval | None:
    """None if the assignments are too few to rule out any effect.

    Those of the `tried` that have no crossing were the real one again, and speak for every effect.
    """
    cut = int((tried + 1) * _TAIL) - 1 - (tried - len(crossings))
    if cut < 0:
        return None
    ordered = sorted(crossings)
    ends = (min(ordered[cut], estimate), estimate, max(ordered[-1 - cut], estimate))
    return Interval(*(round(end, _DIGITS) + 0.0 for end in ends))


def ranged(interval: Interval | None, shown: Callable[[float], str] = percent) -> str:
    if interval is None:
        return "-"
    return f"{shown(interval.mid)} ({shown(interval.low)} to {shown(interval.high)})"


def points(change: float) -> str:
    return f"{round(change * 100, 1) + 0.0:+.1f}"


def student(freedom: int) -> float:
    """Student's quantile, by its series in the normal one: within 0.2% from 4 degrees on."""
    z = statistics.NormalDist().inv_cdf(1 - _TAIL)
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )
