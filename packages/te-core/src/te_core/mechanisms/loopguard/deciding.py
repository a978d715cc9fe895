"""Decide what to do after a call, for both the live guard and the replay."""

from __future__ import annotations

from enum import Enum

from attrs import evolve, frozen

from te_core.mechanisms.loopguard.observing import ObservedCall
from te_core.mechanisms.loopguard.thresholds import Counters, Limits
from te_core.mechanisms.loopguard.watch import TurnState, Verdict, redirected


class Act(str, Enum):
    ASK = "gate"
    REDIRECT = "redirect"
    NOTICE = "notice"


class Rule(str, Enum):
    EXACT_LOOP = "exact-loop"
    BACKSTOP = "cum-backstop"
    GATE = "gate"
    JUDGE = "judge-stuck"
    DOUBT = "judge-unsure"


@frozen(kw_only=True)
class Decision:
    act: Act
    rule: Rule
    segment: Counters
    """As it stood, since a redirect starts a new one."""
    streak: int = 0
    verdict: Verdict | None = None

    @property
    def tag(self) -> str:
        if self.verdict is None:
            return self.rule.value
        return f"{self.rule.value}@{self.verdict.confidence:.2f}"


def decide(
    watch: TurnState, seen: ObservedCall, limits: Limits, now: float
) -> tuple[TurnState, Decision | None]:
    """Decide whether to ask the judge, redirect the agent or tell the person.

    `watch` already counts `seen`. Whoever follows `Act.ASK` must note it in `watch.pacing`.
    """
    if watch.noticed:
        return watch, None
    pacing, verdict = watch.pacing.collected(now)
    if pacing is not watch.pacing:
        watch = evolve(watch, pacing=pacing)
    segment, streak = watch.segment.counters, watch.segment.streak(seen)
    may_redirect = watch.redirects < limits.nudges
    # A failure that has been seen once is ordinary work, whatever came before it.
    recurring = watch.segment.recurring
    verdict = verdict if recurring else None

    if 0 < limits.thresholds.exact_repeats <= streak:
        rule, verdict = Rule.EXACT_LOOP, None
    elif recurring and _past_backstop(watch.calls, segment, limits):
        rule, verdict = Rule.BACKSTOP, None
    elif verdict and verdict.stuck and verdict.confidence >= limits.thresholds.judge_confidence:
        rule = Rule.JUDGE
    elif verdict and verdict.stuck and may_redirect and _doubt_is_enough(watch.calls, limits):
        rule = Rule.DOUBT
    elif _opens_gate(segment, limits) and pacing.allows(watch.calls, limits.judge_rests):
        return watch, Decision(act=Act.ASK, rule=Rule.GATE, segment=segment)
    else:
        return watch, None
    act = Act.REDIRECT if may_redirect else Act.NOTICE
    decision = Decision(act=act, rule=rule, segment=segment, streak=streak, verdict=verdict)
    return redirected(watch) if may_redirect else evolve(watch, noticed=True), decision


def _past_backstop(length: int, segment: Counters, limits: Limits) -> bool:
    least = limits.thresholds
    return (
        limits.envelope is not None
        and length >= round(least.backstop_mult * limits.envelope, 9)
        and segment.calls >= least.min_turns
        and segment.failures >= least.error_outputs
        and round(segment.stagnation, 9) >= least.stagnation
        and (segment.churn >= least.edit_churn or segment.files >= least.distinct_edit_files)
    )


def _opens_gate(segment: Counters, limits: Limits) -> bool:
    least = limits.thresholds
    return (
        limits.envelope is not None
        and segment.calls >= max(least.min_turns, least.gate_min_turns)
        and (segment.repeats > 0 or segment.failures >= least.gate_error_outputs)
    )


def _doubt_is_enough(length: int, limits: Limits) -> bool:
    return limits.acts_on_doubt and limits.envelope is not None and length >= limits.envelope
