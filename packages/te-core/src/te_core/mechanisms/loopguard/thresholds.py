"""Work out the guard's thresholds from a preset, the usual green turn and the user's pins."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from te_core.config import Settings

HISTORY = 500
_USUAL_PCT = 90
_SHARE_OF_USUAL = 0.6
_LEAST_MIN_TURNS = 8
_LEAST_GATE_MIN_TURNS = 6


@frozen
class Counters:
    """Counts of the calls, failures and edits in a turn, or in a segment of one."""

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
class UsualTurn:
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
    """A percentile by linear interpolation, or 0 if there are no values."""
    ordered = sorted(values)
    if not ordered:
        return 0
    low, share = divmod((len(ordered) - 1) * pct / 100, 1)
    below, above = ordered[int(low)], ordered[min(int(low) + 1, len(ordered) - 1)]
    # Rounded, or a value that is whole on paper could miss an inclusive comparison.
    return round(below + (above - below) * share, 9)


def usual_of(greens: Sequence[Counters], pct: float) -> UsualTurn:
    return UsualTurn(
        samples=len(greens),
        pct=pct,
        length_at_pct=percentile((turn.calls for turn in greens), pct),
        calls=percentile((turn.calls for turn in greens), _USUAL_PCT),
        failures=percentile((turn.failures for turn in greens), _USUAL_PCT),
        stagnation=percentile((turn.stagnation for turn in greens), _USUAL_PCT),
        churn=percentile((turn.churn for turn in greens), _USUAL_PCT),
        files=percentile((turn.files for turn in greens), _USUAL_PCT),
    )


@frozen(kw_only=True)
class Thresholds:
    """The values of the `loopguard.<name>` settings. "Turns" in a name are calls."""

    min_turns: int = 20
    gate_min_turns: int = 18
    edit_churn: int = 4
    distinct_edit_files: int = 3
    error_outputs: int = 6
    gate_error_outputs: int = 8
    stagnation: float = 0.2
    envelope_pct: float = 90
    envelope_margin: float = 1.25
    envelope_min_samples: int = 5
    backstop_mult: float = 2.5
    judge_confidence: float = 0.7
    exact_repeats: int = 5


PRESETS: Mapping[str, Thresholds] = {
    "conservative": Thresholds(
        min_turns=28,
        gate_min_turns=24,
        edit_churn=5,
        error_outputs=8,
        stagnation=0.3,
        envelope_margin=1.5,
        envelope_min_samples=7,
        backstop_mult=3.5,
        judge_confidence=0.85,
    ),
    "default": Thresholds(),
    "aggressive": Thresholds(
        min_turns=14,
        gate_min_turns=12,
        edit_churn=3,
        error_outputs=4,
        stagnation=0.12,
        envelope_margin=1.0,
        envelope_min_samples=3,
        backstop_mult=1.8,
        judge_confidence=0.55,
    ),
}


@frozen(kw_only=True)
class Limits:
    """All that a decision depends on, besides the turn."""

    thresholds: Thresholds
    envelope: float | None = None
    """The usual length of a turn, in calls. None until it is learned."""
    nudges: int = 1
    acts_on_doubt: bool = False
    judge_rests: bool = False


def configured(settings: Settings) -> Thresholds:
    pinned: Mapping[str, Any] = settings.pinned
    preset = PRESETS[settings.loopguard_aggr]
    return evolve(preset, **pinned) if pinned else preset


def limits_of(settings: Settings, usual: UsualTurn) -> Limits:
    thresholds, envelope = configured(settings), None
    if usual.samples >= thresholds.envelope_min_samples:
        envelope = round(usual.length_at_pct * thresholds.envelope_margin, 9)
        thresholds = _adapted(PRESETS[settings.loopguard_aggr], usual, settings.pinned)
    return Limits(
        thresholds=thresholds,
        envelope=envelope,
        nudges=settings.loopguard_nudges,
        acts_on_doubt=settings.loopguard_aggr == "aggressive",
    )


def _adapted(preset: Thresholds, usual: UsualTurn, pinned: Mapping[str, float]) -> Thresholds:
    length = math.ceil(round(_SHARE_OF_USUAL * usual.calls, 9))
    errors = pinned.get("error_outputs", max(preset.error_outputs, math.ceil(usual.failures) + 1))
    learned: dict[str, Any] = {
        "min_turns": min(preset.min_turns, max(length, _LEAST_MIN_TURNS)),
        "gate_min_turns": min(preset.gate_min_turns, max(length, _LEAST_GATE_MIN_TURNS)),
        "edit_churn": max(preset.edit_churn, math.ceil(usual.churn) + 1),
        "distinct_edit_files": max(preset.distinct_edit_files, math.ceil(usual.files) + 1),
        "error_outputs": errors,
        "gate_error_outputs": max(preset.gate_error_outputs, errors),
        "stagnation": max(preset.stagnation, usual.stagnation),
    }
    learned.update(pinned)
    return evolve(preset, **learned)
