"""Track a turn call by call in bounded space, and pace the questions to the judge."""

from __future__ import annotations

from enum import Enum

from attrs import evolve, field, frozen

from te_core.mechanisms.loopguard.observing import ObservedCall
from te_core.mechanisms.loopguard.thresholds import Counters, UsualTurn

LEAST_GAP = 5
WIDEST_GAP = 20
ABANDON_SECONDS = 300
TRUSTED_AFTER, FIRST_REST, MOST_DOUBLINGS = 3, 4, 4
MAX_ACTIONS = 24
MAX_SIGNATURES = 100
MAX_STREAKS = 40
MAX_FILES = 100
_OF_A_CHECK = "!"


@frozen
class Verdict:
    stuck: bool
    confidence: float
    redirect: str = ""


@frozen(kw_only=True)
class Inquiry:
    """A question that is out with the judge."""

    ticket: str
    since: float
    current: bool = True
    """False once the turn has moved on, so that the answer no longer fits it."""
    answered: bool = False
    verdict: Verdict | None = None


@frozen(kw_only=True)
class Pacing:
    """When the judge may next be asked, and its open question."""

    inquiry: Inquiry | None = None
    asked_at: int = 0
    """The turn's length at the last question, or 0."""
    gap: int = LEAST_GAP

    def allows(self, calls: int, resting: bool) -> bool:
        """A judge that is resting takes up no new turn."""
        due = calls - self.asked_at >= self.gap if self.asked_at else not resting
        return self.inquiry is None and due

    def asked(self, ticket: str, calls: int, now: float) -> Pacing:
        return evolve(self, inquiry=Inquiry(ticket=ticket, since=now), asked_at=calls)

    def answered(self, ticket: str, verdict: Verdict | None) -> Pacing:
        if self.inquiry is None or self.inquiry.ticket != ticket:
            return self
        return evolve(self, inquiry=evolve(self.inquiry, answered=True, verdict=verdict))

    def outdated(self) -> Pacing:
        """Mark the open question's answer to be discarded. Its job still counts as running."""
        return evolve(self, inquiry=evolve(self.inquiry, current=False)) if self.inquiry else self

    def collected(self, now: float) -> tuple[Pacing, Verdict | None]:
        """Take the answer if there is one, or give up on a job that has run for too long."""
        inquiry = self.inquiry
        if inquiry is None or not (inquiry.answered or abs(now - inquiry.since) >= ABANDON_SECONDS):
            return self, None
        verdict = inquiry.verdict if inquiry.current else None
        productive = verdict is not None and not verdict.stuck
        gap = min(self.gap + LEAST_GAP, WIDEST_GAP) if productive else LEAST_GAP
        return evolve(self, inquiry=None, gap=gap), verdict


@frozen
class BackOff:
    """The judge sits out more and more turns of a repository where it finds nothing wrong."""

    productive: int = 0
    """Its latest verdicts that were all so."""
    resting: int = 0
    """The turns that it has yet to sit out."""

    def after(self, verdict: Verdict) -> BackOff:
        productive = 0 if verdict.stuck else self.productive + 1
        doublings = min(productive - TRUSTED_AFTER, MOST_DOUBLINGS)
        return BackOff(productive, FIRST_REST << doublings if doublings >= 0 else 0)

    def after_turn(self) -> BackOff:
        return BackOff(self.productive, max(self.resting - 1, 0))


class Check(str, Enum):
    """How the turn's last check went."""

    NONE = "none"
    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"


@frozen(kw_only=True)
class Segment:
    """The turn so far, or the part of it since the last redirect."""

    calls: int = 0
    failures: int = 0
    repeats: int = 0
    recurring: bool = False
    """Its latest failure had been seen before."""
    signatures: tuple[str, ...] = ()
    streaks: dict[str, int] = field(factory=dict)
    """For each call and signature, how often it has failed so with nothing changed between."""
    edits: dict[str, int] = field(factory=dict)
    """By file. One that only an earlier segment edited has 0."""

    @property
    def counters(self) -> Counters:
        edits = [number for number in self.edits.values() if number]
        return Counters(self.calls, self.failures, self.repeats, max(edits, default=0), len(edits))

    def streak(self, seen: ObservedCall) -> int:
        return self.streaks.get(_streak_key(seen), 0)


@frozen(kw_only=True)
class TurnState:
    """What the guard remembers of the current turn."""

    turn: int = 0
    segment: Segment = field(factory=Segment)
    earlier: Counters = field(factory=Counters)
    """The segments before this one, together."""
    check: Check = Check.NONE
    edited_since_check: bool = False
    actions: tuple[str, ...] = ()
    redirects: int = 0
    noticed: bool = False
    pacing: Pacing = field(factory=Pacing)
    usual: UsualTurn | None = None
    """Read from the history when first needed, so that most calls do without it."""

    @property
    def calls(self) -> int:
        return self.earlier.calls + self.segment.calls

    @property
    def counters(self) -> Counters:
        """The counters of the whole turn."""
        old, new = self.earlier, self.segment.counters
        return Counters(
            calls=self.calls,
            failures=old.failures + new.failures,
            repeats=old.repeats + new.repeats,
            churn=max(old.churn, new.churn),
            files=len(self.segment.edits),
        )

    @property
    def is_green(self) -> bool:
        """Whether the turn is fit to learn from, if it stops by itself now."""
        red = self.check is Check.FAILED and not self.edited_since_check
        return self.calls > 0 and not red and not self.noticed


def with_call(watch: TurnState, seen: ObservedCall) -> TurnState:
    check, edited, pacing = watch.check, watch.edited_since_check or bool(seen.edits), watch.pacing
    if seen.check:
        check = {True: Check.PASSED, False: Check.FAILED, None: Check.UNKNOWN}[seen.passed]
        edited = seen.edited_after_check
        if check is Check.PASSED and watch.check is Check.FAILED:
            pacing = pacing.outdated()  # the judge was asked about trouble that is now over
    return evolve(
        watch,
        segment=_extended(watch.segment, seen),
        check=check,
        edited_since_check=edited,
        actions=(*watch.actions, _line(seen))[-MAX_ACTIONS:],
        pacing=pacing,
    )


def redirected(watch: TurnState) -> TurnState:
    return evolve(
        watch,
        segment=Segment(edits=dict.fromkeys(watch.segment.edits, 0)),
        earlier=watch.counters,
        redirects=watch.redirects + 1,
        pacing=watch.pacing.outdated(),
    )


def _extended(segment: Segment, seen: ObservedCall) -> Segment:
    signatures = segment.signatures
    repeat = seen.signature in signatures
    if seen.signature:
        others = (signature for signature in signatures if signature != seen.signature)
        signatures = (*others, seen.signature)[-MAX_SIGNATURES:]
    return Segment(
        calls=segment.calls + 1,
        failures=segment.failures + bool(seen.signature),
        repeats=segment.repeats + repeat,
        recurring=repeat if seen.signature else segment.recurring,
        signatures=signatures,
        streaks=_streaks(segment.streaks, seen),
        edits=_bumped(segment.edits, seen.edits, MAX_FILES),
    )


def _streaks(streaks: dict[str, int], seen: ObservedCall) -> dict[str, int]:
    if seen.changed:
        streaks = {}
    elif seen.polling:
        # A wait between two tries makes them polling too, as in `sleep`, `curl`, `sleep`, `curl`.
        streaks = {key: n for key, n in streaks.items() if key.endswith(_OF_A_CHECK)}
    elif seen.ran and not seen.signature:
        streaks = {key: n for key, n in streaks.items() if not key.startswith(seen.identity)}
    return _bumped(streaks, (_streak_key(seen),) if seen.signature else (), MAX_STREAKS)


def _streak_key(seen: ObservedCall) -> str:
    return seen.identity + seen.signature + (_OF_A_CHECK if seen.check else "")


def _bumped(counts: dict[str, int], keys: tuple[str, ...], limit: int) -> dict[str, int]:
    """`counts` with one more for each of `keys`, less the keys that have rested longest."""
    if not keys:
        return counts
    counts = dict(counts)
    for key in keys:
        counts[key] = counts.pop(key, 0) + 1
    return dict(list(counts.items())[-limit:])


def _line(seen: ObservedCall) -> str:
    tags = (
        seen.polling and "waiting",
        not (seen.ran or seen.polling) and "no outcome",
        seen.edits and "edited",
        seen.passed and "check passed",
        seen.signature and f"FAILED #{seen.signature[:4]} {seen.cause}".rstrip(),
    )
    return seen.action + "".join(f" [{tag}]" for tag in tags if tag)
