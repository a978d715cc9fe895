"""A report's advice, and keeping it, since the replays behind it take most of a report's time."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec
from attrs import frozen

from te_core.accounting.assumptions import Assumptions
from te_core.accounting.simulation import Estimate, Saving
from te_core.safe_files import write_atomic

KEPT = 8
KEPT_FROM_REQUESTS = 1000
GROWTH = 1.02
"""Advice is worked out again once the requests that it covers have grown by this factor."""


@frozen(kw_only=True)
class Suggestion:
    name: str
    title: str
    command: str
    risk: str
    """A value of `Risk`."""
    saving: Saving
    saving_usd: Saving


@frozen(kw_only=True)
class Advice:
    suggestions: tuple[Suggestion, ...]
    lean: Estimate
    """Every lever of that profile together."""
    sessions: int
    assumptions: Assumptions


_Kept = dict[str, tuple[int, Advice]]


def remembered(file: Path, basis: str, requests: int, work_out: Callable[[], Advice]) -> Advice:
    """`basis` spells out all that the advice rests on, apart from the requests themselves."""
    if requests < KEPT_FROM_REQUESTS:
        return work_out()
    key, kept = hashlib.sha256(basis.encode(errors="replace")).hexdigest()[:16], _Kept()
    with contextlib.suppress(OSError, msgspec.DecodeError):
        kept = msgspec.json.decode(file.read_bytes(), type=_Kept)
    then, advice = kept.pop(key, (0, None))
    if advice is None or not then <= requests <= then * GROWTH:
        advice = work_out()
        newest = [*kept.items(), (key, (requests, advice))][-KEPT:]
        with contextlib.suppress(OSError):
            write_atomic(file, msgspec.json.encode(dict(newest)))
    return advice
