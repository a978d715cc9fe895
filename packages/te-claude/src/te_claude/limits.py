"""Read the subscription's limits, which Claude Code gives to our module and to the status line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from te_core import LimitReading
from te_core.logfiles import as_dict, as_list, as_text, seconds

_MINUTES = {"five_hour": 300, "seven_day": 10_080}


def from_module(limits: object) -> tuple[LimitReading, ...]:
    rows = map(as_dict, as_list(limits))
    return tuple(_readings((r.get("kind"), r.get("percentUsed"), r.get("resetsAt")) for r in rows))


def from_status_line(limits: object) -> tuple[LimitReading, ...]:
    rows = ((kind, as_dict(row)) for kind, row in as_dict(limits).items())
    return tuple(_readings((k, r.get("used_percentage"), r.get("resets_at")) for k, r in rows))


def _readings(limits: Iterable[tuple[object, object, object]]) -> Iterator[LimitReading]:
    """One model's limit has a kind such as `seven_day_opus`."""
    for kind, used, reset in limits:
        words = as_text(kind).split("_", 2)
        if (minutes := _MINUTES.get("_".join(words[:2]))) and isinstance(used, int | float):
            name = "".join(words[2:])[:40]
            yield LimitReading(
                name=name, minutes=minutes, used_percent=used, resets_at=seconds(reset)
            )
