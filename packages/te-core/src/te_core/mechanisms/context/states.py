"""The gauge's scale. Nothing here does I/O."""

from __future__ import annotations

from enum import Enum

from attrs import frozen

from te_core.text import count


class State(str, Enum):
    NORMAL = "normal"
    CAUTION = "caution"
    PRESERVE = "preserve"
    RESTART = "restart"


# Where each state begins, in fourteenths of the limit: 70k, 100k and 120k of 140k.
_BEGINS = {State.NORMAL: 0, State.CAUTION: 7, State.PRESERVE: 10, State.RESTART: 12}
# A context shrinks a little when reasoning is dropped, and that is no news.
_CLEARLY_BELOW = 0.9


def begins_at(state: State, limit: int) -> float:
    return limit * _BEGINS[state] / 14


@frozen
class Gauge:
    used: int
    limit: int

    @property
    def state(self) -> State:
        return next(s for s in reversed(_BEGINS) if self.used >= begins_at(s, self.limit))

    @property
    def remaining(self) -> int:
        return max(self.limit - self.used, 0)

    @property
    def percent(self) -> float:
        return round(100 * self.used / self.limit, 1)

    def has_left(self, told: State) -> bool:
        """Whether a listener who last heard `told` should hear of this state."""
        start = begins_at(told, self.limit)
        return self.state is not told and not start * _CLEARLY_BELOW <= self.used < start

    def __str__(self) -> str:
        return f"{count(self.used)} of {count(self.limit)} tokens ({self.percent:.0f}%)"
