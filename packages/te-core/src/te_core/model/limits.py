"""What an agent says about the limits of a subscription."""

from __future__ import annotations

from attrs import frozen


@frozen(kw_only=True)
class LimitReading:
    """How full one limit was, as the provider reported it. It is never worked out from tokens."""

    minutes: int
    """The length of its window."""
    used_percent: float
    resets_at: float
    at: float = 0
    """0 in an event or in vitals, where it is now."""
    name: str = ""
    """Empty for the plan's main limits, and set for others, such as one model's."""

    @property
    def is_sound(self) -> bool:
        """The core passes over any other, and one that an agent repeats after its reset."""
        has_window = 0 < self.minutes <= 366 * 1440 and self.at < self.resets_at < 1e10
        return has_window and 0 <= self.used_percent <= 1000
