"""A subscription's windows, put together from what the agents reported."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable

from attrs import define, field

from te_core.model import LimitReading
from te_core.text import duration, one_line

SAME_RESET_SECONDS = 300
"""The time given for one reset wanders by some seconds."""
AT_WORK_SECONDS = 15 * 60
"""After a longer silence, what a session finds on its return is not put down to it."""
LAG_PERCENT = 2
"""Sessions that run side by side report out of order. A larger fall is the provider's own."""
_LEAST_FOR_A_PACE = 0.05
_WEEK = 7 * 1440


@define
class Window:
    """One limit between two resets."""

    host: str
    last: LimitReading
    rises: dict[str, float] = field(factory=dict)
    """The points by which it rose, by the id of the session that reported them while at work."""
    outside: float = 0
    """The points by which it rose at other times."""
    level: float = 0

    @property
    def limit(self) -> tuple[str, int, str]:
        return self.host, self.last.minutes, self.last.name

    @property
    def started(self) -> float:
        return self.last.resets_at - self.last.minutes * 60

    @property
    def fell(self) -> float:
        return max(sum(self.rises.values()) + self.outside - self.last.used_percent, 0)

    def add(self, reading: LimitReading, session: str, was_at_work: bool) -> None:
        rise, self.last = reading.used_percent - self.level, reading
        self.rises[session] = self.rises.get(session, 0) + max(rise, 0) * was_at_work
        self.outside += max(rise, 0) * (not was_at_work)
        if not -LAG_PERCENT <= rise <= 0:
            self.level = reading.used_percent

    def pace(self, now: float) -> float | None:
        """Points an hour since it began: until now, or once it is over, until its last reading."""
        passed = (now if now < self.last.resets_at else self.last.at) - self.started
        is_early = passed < self.last.minutes * 60 * _LEAST_FOR_A_PACE
        return None if is_early else self.last.used_percent / passed * 3600

    def full_at(self, now: float) -> float | None:
        """When it would reach 100% at that pace, if that is still to come before its reset."""
        pace = self.pace(now)
        full = self.started + 100 / pace * 3600 if pace else 0
        return full if now < full < self.last.resets_at else None


def windows(host: str, readings: Iterable[tuple[str, LimitReading]]) -> list[Window]:
    """`readings` come with their session's id, in any order."""
    found: dict[tuple[int, str], list[Window]] = defaultdict(list)
    heard: dict[tuple[str, tuple[int, str]], float] = {}
    for session, reading in sorted(readings, key=lambda pair: pair[1].at):
        limit = reading.minutes, reading.name
        same = (w for w in reversed(found[limit]) if is_same_reset(w.last.resets_at, reading))
        if (window := next(same, None)) is None:
            found[limit].append(window := Window(host, reading))
        silence = reading.at - heard.get((session, limit), float("-inf"))
        # A window that began well before the session's last reading is another account's.
        is_known = bool(window.rises) or window.started > reading.at - AT_WORK_SECONDS * 2
        window.add(reading, session, silence <= AT_WORK_SECONDS and is_known)
        heard[session, limit] = reading.at
    return [window for own in found.values() for window in own]


def is_same_reset(resets_at: float, reading: LimitReading) -> bool:
    return abs(resets_at - reading.resets_at) <= SAME_RESET_SECONDS


def name_of(reading: LimitReading) -> str:
    """`5-hour`, `weekly`, `weekly opus`."""
    hours, rest = divmod(reading.minutes, 60)
    length = f"{hours}-hour" if hours < 24 and not rest else duration(reading.minutes * 60)
    length = {_WEEK: "weekly", 1440: "daily"}.get(reading.minutes, length.replace(" d", "-day"))
    return f"{length} {one_line(reading.name, 40)}".rstrip()


def points(percent: float) -> str:
    return f"{round(percent, 1):g}%"


def moment(at: float, now: float) -> str:
    """`14:05` today, `Thu 14:05` in the days ahead, and otherwise with its date."""
    then = time.localtime(at)
    if then[:3] == time.localtime(now)[:3]:
        return time.strftime("%H:%M", then)
    return time.strftime("%a %H:%M" if 0 < at - now < 6 * 86400 else "%Y-%m-%d %H:%M", then)
