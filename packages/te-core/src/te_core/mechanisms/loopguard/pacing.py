"""When the judge may be asked, and what it last answered."""

from __future__ import annotations

from attrs import evolve, frozen

LEAST_GAP = 5
WIDEST_GAP = 20
ABANDON_SECONDS = 300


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
    inquiry: Inquiry | None = None
    asked_at: int = 0
    """The turn's length at the last question, or 0."""
    gap: int = LEAST_GAP

    def allows(self, calls: int) -> bool:
        return self.inquiry is None and (not self.asked_at or calls - self.asked_at >= self.gap)

    def asked(self, ticket: str, calls: int, now: float) -> Pacing:
        return evolve(self, inquiry=Inquiry(ticket=ticket, since=now), asked_at=calls)

    def answered(self, ticket: str, verdict: Verdict | None) -> Pacing:
        if self.inquiry is None or self.inquiry.ticket != ticket:
            return self
        return evolve(self, inquiry=evolve(self.inquiry, answered=True, verdict=verdict))

    def outdated(self) -> Pacing:
        """The job still counts as running, but its answer will be discarded."""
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
