"""The geometry of the page's charts. Every position is a percentage, so they fit any width."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta

from attrs import frozen

from te_core.accounting.records import Charge, add_to, main_steps
from te_core.reports.cuts import UNDATED
from te_core.reports.report import CAUSES
from te_core.reports.session_detail import MISS_CAUSES, CacheMiss
from te_core.text import count, dollars

MAX_BARS = 62
MAX_POINTS = 600
X_LABELS = 4


@frozen
class Tick:
    at: float
    """From the top, or from the left."""
    label: str


@frozen
class Block:
    cause: str
    y: float
    height: float


@frozen
class Bar:
    x: float
    width: float
    title: str
    blocks: tuple[Block, ...]


@frozen(kw_only=True)
class Timeline:
    period: str
    bars: tuple[Bar, ...]
    x_ticks: tuple[Tick, ...]
    y_ticks: tuple[Tick, ...]


@frozen
class Mark:
    x: float
    y: float
    title: str


@frozen(kw_only=True)
class Growth:
    points: str
    x_ticks: tuple[Tick, ...]
    y_ticks: tuple[Tick, ...]
    compactions: tuple[Mark, ...]
    cache_losses: tuple[Mark, ...]


def timeline(by_day: Mapping[str, Mapping[str, float]]) -> Timeline | None:
    """Cost by cause: a bar a day, or for a long history a bar for some weeks."""
    days = {date.fromisoformat(day): sums for day, sums in by_day.items() if day != UNDATED}
    if not days:
        return None
    first, span = min(days), (max(days) - min(days)).days + 1
    length = 1 if span <= MAX_BARS else 7 * math.ceil(span / 7 / MAX_BARS)
    periods: list[dict[str, float]] = [{} for _ in range(math.ceil(span / length))]
    for day, sums in days.items():
        add_to(periods[(day - first).days // length], sums.items())
    starts = [first + timedelta(at * length) for at in range(len(periods))]
    top, y_ticks = _scale(max(0.05, *(sum(sums.values()) for sums in periods)), dollars)
    slot = 100 / len(periods)
    width = min(slot * 0.8, 12)
    bars = []
    for at, sums in enumerate(periods):
        blocks, y = [], 100.0
        for cause in (cause for cause in CAUSES if sums.get(cause)):
            height = sums[cause] / top * 100
            y -= height
            blocks.append(Block(cause, round(y, 2), round(height, 2)))
        title = f"{starts[at]}: {dollars(sum(sums.values()))}"
        bars.append(
            Bar(round((at + 0.5) * slot - width / 2, 2), round(width, 2), title, (*blocks,))
        )
    every = math.ceil(len(periods) / X_LABELS)
    form = "%b %d" if span < 365 else "%b %Y"
    return Timeline(
        period={1: "day", 7: "week"}.get(length, f"{length // 7} weeks"),
        bars=tuple(bar for bar in bars if bar.blocks),
        x_ticks=tuple(
            Tick(round((at + 0.5) * slot, 2), starts[at].strftime(form))
            for at in range(0, len(periods), every)
        ),
        y_ticks=y_ticks,
    )


def growth(charges: Sequence[Charge], misses: Sequence[CacheMiss] = ()) -> Growth | None:
    """The size of each request of a session's main conversation."""
    steps = main_steps(charges)
    if len(steps) < 2:
        return None
    top, y_ticks = _scale(max(5, *(step.usage.context for step in steps)), count)
    places = [
        (round(at / (len(steps) - 1) * 100, 2), round(100 - step.usage.context / top * 100, 2))
        for at, step in enumerate(steps)
    ]
    compactions, turning = [], {len(steps) - 1}
    for at, step in enumerate(steps[1:], 1):
        before = steps[at - 1].usage.context
        if step.compacted:
            title = f"Request {at + 1}: compacted from {count(before)} tokens"
            compactions.append(Mark(*places[at], title))
            turning |= {at - 1, at}
    losses = [
        Mark(*places[miss.request - 1], f"Request {miss.request}: {_about(miss)}")
        for miss in misses
        if not steps[miss.request - 1].compacted
    ]
    drawn = sorted({*range(0, len(steps), math.ceil(len(steps) / MAX_POINTS)), *turning})
    every = int(max(_round_step(len(steps) / X_LABELS), 1))
    return Growth(
        points=" ".join("{},{}".format(*places[at]) for at in drawn),
        x_ticks=tuple(Tick(places[n - 1][0], str(n)) for n in range(every, len(steps) + 1, every)),
        y_ticks=y_ticks,
        compactions=tuple(compactions[:MAX_POINTS]),
        cache_losses=tuple(losses[:MAX_POINTS]),
    )


def _about(miss: CacheMiss) -> str:
    return f"{count(miss.tokens)} tokens sent again, {dollars(miss.usd)}. {MISS_CAUSES[miss.cause]}"


def _scale(largest: float, shown: Callable[[float], str]) -> tuple[float, tuple[Tick, ...]]:
    """The top of an axis that holds `largest`, and its ticks."""
    step = _round_step(largest / 5)
    steps = max(math.ceil(largest / step), 1)
    labels = (re.sub(r"\.0+(?!\d)", "", shown(at * step)) for at in range(steps + 1))
    ticks = (Tick(round(100 - at / steps * 100, 2), label) for at, label in enumerate(labels))
    return step * steps, tuple(ticks)


def _round_step(at_least: float) -> float:
    unit = 10.0 ** math.floor(math.log10(at_least))
    return next(size * unit for size in (1, 2, 5, 10) if size * unit >= at_least)
