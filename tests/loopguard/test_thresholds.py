"""The envelope, and how thresholds follow it."""

import statistics

import pytest
from attrs import asdict
from hypothesis import given, settings
from hypothesis import strategies as st

from te_core.config import Settings
from te_core.config.keys import THRESHOLDS
from te_core.mechanisms.loopguard.thresholds import (
    PRESETS,
    Counters,
    limits_of,
    percentile,
    usual_of,
)


def limits(greens, **values):
    return limits_of(Settings(**values), usual_of(greens, 90))


def test_the_envelope_is_a_percentile_of_green_lengths_with_a_margin():
    greens = [Counters(calls) for calls in (10, 12, 14, 16, 18)]

    assert limits(greens).envelope == 21.5
    assert limits(greens[:4]).envelope is None
    assert limits(greens, loopguard_aggr="conservative").envelope is None
    assert limits(greens[:3], loopguard_aggr="aggressive").envelope == 13.6


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(1, 500), min_size=2), st.integers(1, 99))
def test_percentiles_agree_with_the_standard_library(values, pct):
    expected = statistics.quantiles(values, n=100, method="inclusive")[pct - 1]
    assert percentile(values, pct) == pytest.approx(expected)


def test_messy_green_turns_raise_the_bar_and_short_ones_lower_only_the_lengths():
    messy = limits([Counters(100, failures=10, repeats=5, churn=7, files=9)] * 5).thresholds
    short = limits([Counters(2)] * 5).thresholds

    assert (messy.error_outputs, messy.gate_error_outputs) == (11, 11)
    assert (messy.edit_churn, messy.distinct_edit_files, messy.stagnation) == (8, 10, 0.5)
    assert (messy.min_turns, messy.gate_min_turns) == (20, 18)
    assert (short.min_turns, short.gate_min_turns, short.error_outputs) == (8, 6, 6)
    assert limits([Counters(25)] * 5).thresholds.min_turns == 15


def test_a_pin_beats_the_preset_and_what_was_learned():
    pinned = {"min_turns": 50, "error_outputs": 2, "envelope_min_samples": 1}
    found = limits([Counters(10, failures=20)], pinned=pinned).thresholds

    assert (found.min_turns, found.error_outputs, found.gate_error_outputs) == (50, 2, 8)


def test_every_threshold_can_be_pinned():
    assert asdict(PRESETS["default"]).keys() == THRESHOLDS.keys()
