"""Name the week, month or 5-hour block in which spending falls."""

from __future__ import annotations

import time
from collections.abc import Iterable
from datetime import date, timedelta

BLOCK_HOURS = 5
UNDATED = "undated"


def monday_of(day: date) -> date:
    return day - timedelta(day.weekday())


def week_of(day: str) -> str:
    return day if day == UNDATED else monday_of(date.fromisoformat(day)).isoformat()


def month_of(day: str) -> str:
    return day if day == UNDATED else day[:7]


def blocks(active: Iterable[tuple[str, int]]) -> dict[tuple[str, int], str]:
    """The block of each agent's active hour. One opens with the first hour after the last ended."""
    hours = sorted(set(active))
    several = len({agent for agent, _ in hours}) > 1
    starts: dict[str, int] = {}
    names = {}
    for agent, hour in hours:
        if hour >= starts.get(agent, -BLOCK_HOURS) + BLOCK_HOURS:
            starts[agent] = hour
        start = time.strftime("%Y-%m-%d %H:%M", time.localtime(starts[agent] * 3600))
        names[agent, hour] = f"{start} {agent}" if several else start
    return {key: name if key[1] else UNDATED for key, name in names.items()}
