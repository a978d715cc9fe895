"""A subscription's windows with their sessions, on the screen and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from attrs import frozen
from rich.console import Console
from rich.text import Text

from te_core.accounting.limits import Window, moment, name_of, points, windows
from te_core.hosts import Host
from te_core.model import LimitReading
from te_core.reports.selection import Selected, Selection
from te_core.reports.text_table import Line, plain_console, print_lines
from te_core.reports.titles import title_of
from te_core.store import Store, limit_readings
from te_core.text import dollars, duration, one_line

ROWS_SHOWN = 8
BAR_CELLS = 20
ID_CHARS = 13


@frozen(kw_only=True)
class Share:
    """One session in one window."""

    id: str
    title: str
    repository: str
    rose: float
    usd: float
    """Of its requests inside the window, at list prices."""
    is_estimated: bool


@frozen
class Shown:
    agent: str
    window: Window
    shares: Sequence[Share]


def windows_of(host: Host, found: Selected, store: Store, period: Selection | None) -> list[Shown]:
    """Those that were reported in `period`, or without one the latest of each limit."""
    sessions = {s.session_id: s for s in found.sessions if s.agent == host.name}
    readings = limit_readings.of_host(store, host.name)
    logs = [log for session in sessions.values() for _, log in session.logs]
    floor = 0.0
    for log in sorted(logs, key=lambda log: -(log.modified or float("inf"))):
        if 0 < log.modified < floor:
            break
        own = [r for r in host.read_limits(log) if r.is_sound and not log.is_left_out(r.at)]
        readings += [(log.session_id, reading) for reading in own]
        if own and period is None and not floor:  # no older log has a reading of these windows
            floor = _earliest_start(own)
    every = sorted(windows(host.name, readings), key=lambda window: window.last.at)
    if period is None:
        chosen = [w for w in {w.limit: w for w in every}.values() if w.last.at >= floor]
    else:
        used = (window for window in every if window.rises and window.last.used_percent)
        chosen = [w for w in used if w.last.at >= period.start and w.started < period.end]

    def share(window: Window, name: str) -> Share:
        session = sessions.get(name)
        charges = found.charges(session) if session else ()
        inside = [c for c in charges if window.started <= c.at < window.last.resets_at]
        return Share(
            id=name,
            title=title_of(session.logs) if session else "",
            repository=session.repository if session else "",
            rose=window.rises[name],
            usd=sum(charge.cost(found.prices).usd for charge in inside),
            is_estimated=any(found.prices.is_estimate(c.model, c.logged_usd or 0) for c in inside),
        )

    return [
        Shown(host.info.title, w, sorted((share(w, name) for name in w.rises), key=_largest))
        for w in sorted(chosen, key=lambda window: (window.limit, window.last.at))
    ]


def _earliest_start(readings: Sequence[LimitReading]) -> float:
    return max(r.at for r in readings) - max(r.minutes for r in readings) * 60


def _largest(share: Share) -> tuple[float, float]:
    return -share.rose, -share.usd


def as_json(shown: Shown, now: float) -> dict[str, Any]:
    window, pace = shown.window, shown.window.pace(now)
    return {
        "host": window.host,
        "name": window.last.name,
        "minutes": window.last.minutes,
        "used_percent": window.last.used_percent,
        "resets_at": window.last.resets_at,
        "seen_at": window.last.at,
        "has_reset": window.last.resets_at <= now,
        "percent_per_hour": pace and round(pace, 3),
        "full_at": window.full_at(now),
        "outside_percent": round(window.outside, 3),
        "fell_percent": round(window.fell, 3),
        "sessions": [
            {"id": share.id, "title": share.title, "repository": share.repository}
            | {"rose_percent": round(share.rose, 3), "cost_usd": round(share.usd, 6)}
            for share in shown.shares
        ],
    }


def print_windows(every: Sequence[Shown], now: float, whole: bool) -> None:
    console = plain_console()
    for shown in every:
        _print_head(console, shown, now)
        print_lines(console, ("Sessions", "Id", "Rose¹", "Cost²"), _lines(shown, whole))
        console.print()
    notes = (
        "¹ While it was at work. Whatever else used the account just then is in it too.",
        "² Inside the window, at list prices. No percentage is worked out from it.",
    )
    console.print(*notes, sep="\n", style="dim")


def _print_head(console: Console, shown: Shown, now: float) -> None:
    last, is_over = shown.window.last, shown.window.last.resets_at <= now
    filled = min(round(last.used_percent / 100 * BAR_CELLS), BAR_CELLS)
    colour = "dim" if is_over else "red" if last.used_percent >= 90 else "cyan"
    bar = ("█" * filled + "░" * (BAR_CELLS - filled), colour)
    used = f" {points(last.used_percent)} {'was ' * is_over}used"
    title = f"{shown.agent}, {name_of(last)} limit  "
    console.print(Text.assemble((title, "bold"), bar, (used, "bold")))
    reset, seen = moment(last.resets_at, now), moment(last.at, now)
    if is_over:
        console.print(f"It was reset at {reset}. Last reported at {seen}.")
    else:
        left = duration(last.resets_at - now)
        console.print(f"Resets at {reset}, in {left}. Last reported at {seen}.")
    if pace := shown.window.pace(now):
        rate = f"{points(pace * 24)} a day" if last.minutes > 1440 else f"{points(pace)} an hour"
        console.print(f"Pace: {rate}.{'' if is_over else _outlook(shown.window, pace, now)}")


def _outlook(window: Window, pace: float, now: float) -> str:
    if full := window.full_at(now):
        early = duration(window.last.resets_at - full)
        return f" That fills it at {moment(full, now)}, {early} before the reset."
    if window.last.used_percent >= 100:
        return ""
    return f" That makes {pace * window.last.minutes / 60:.0f}% by the reset."


def _lines(shown: Shown, whole: bool) -> list[Line]:
    def figures(shares: Sequence[Share]) -> tuple[str, str]:
        mark = "~" * any(share.is_estimated for share in shares)
        return f"+{points(sum(s.rose for s in shares))}", mark + dollars(sum(s.usd for s in shares))

    window, shares = shown.window, shown.shares
    first = len(shares) if whole or len(shares) <= ROWS_SHOWN + 1 else ROWS_SHOWN
    lines: list[Line] = [
        (s.title or s.repository, one_line(s.id, 200)[:ID_CHARS], *figures([s]))
        for s in shares[:first]
    ]
    if rest := shares[first:]:
        lines.append((f"{len(rest):,} more", "", *figures(rest)))
    if round(window.outside, 1):
        lines.append(("(outside these sessions)", "", f"+{points(window.outside)}", ""))
    if round(window.fell, 1):
        lines.append(("(taken back by the provider)", "", f"-{points(window.fell)}", ""))
    return lines
