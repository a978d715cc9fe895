"""What turns that ended green usually look like."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from attrs import frozen

HISTORY = 500
_USUAL_PCT = 90


@frozen
class Counters:
    """Of a turn, or of a segment of one."""

    calls: int = 0
    failures: int = 0
    repeats: int = 0
    """Failures whose signature had been seen already."""
    churn: int = 0
    """The most edits to any one file."""
    files: int = 0

    @property
    def stagnation(self) -> float:
        return self.repeats / self.failures if self.failures else 0


@frozen(kw_only=True)
class Usual:
    """The 90th percentiles of the green turns' counters."""

    samples: int = 0
    pct: float = 0
    length_at_pct: float = 0
    """The one percentile that is a setting: `envelope_pct`."""
    calls: float = 0
    failures: float = 0
    stagnation: float = 0
    churn: float = 0
    files: float = 0


def percentile(values: Iterable[float], pct: float) -> float:
    """By linear interpolation, and 0 of no values."""
    ordered = sorted(values)
    if not ordered:
        return 0
    low, share = divmod((len(ordered) - 1) * pct / 100, 1)
    below, above = ordered[int(low)], ordered[min(int(low) + 1, len(ordered) - 1)]
    # Rounded, or a value that is whole on paper could miss an inclusive comparison.
    return round(below + (above - below) * share, 9)


def usual_of(greens: Sequence[Counters], pct: float) -> Usual:
    return Usual(
        samples=len(greens),
        pct=pct,
        length_at_pct=percentile((turn.calls for turn in greens), pct),
        calls=percentile((turn.calls for turn in greens), _USUAL_PCT),
        failures=percentile((turn.failures for turn in greens), _USUAL_PCT),
        stagnation=percentile((turn.stagnation for turn in greens), _USUAL_PCT),
        churn=percentile((turn.churn for turn in greens), _USUAL_PCT),
        files=percentile((turn.files for turn in greens), _USUAL_PCT),
    )
