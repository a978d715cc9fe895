"""What the replay model takes a compaction to cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve, frozen

from te_core.costs.records import MAIN, Charge

# Advice comes from the newest sessions: they show today's habits, and it stays quick.
RECENT_REQUESTS = 5000
# Rework is measured from this many compactions or more, each followed by this many requests.
MIN_COMPACTIONS = 8
MIN_REQUESTS_AFTER = 10


@frozen(kw_only=True)
class Assumptions:
    summary: int = 4000
    """The tokens of the summary, paid for as output."""
    extra_requests: int = 4
    """Cached requests that the agent needs to find its way again."""
    rework_low: int = 5000
    rework: int = 15_000
    """The tokens that it reads again."""
    rework_high: int = 30_000
    measured_from: int = 0
    """How many logged compactions the rework comes from. With 0 it is assumed."""

    def with_rework(self, tokens: int) -> Assumptions:
        return evolve(self, rework_low=tokens, rework=tokens, rework_high=tokens, measured_from=0)

    def measuring(self, sessions: Iterable[Sequence[Charge]]) -> Assumptions:
        """With the quartiles of these sessions' own rework, if they hold enough compactions."""
        found = sorted(tokens for charges in sessions for tokens in self._reworks(charges))
        if len(found) < MIN_COMPACTIONS:
            return self
        low, mid, high = (found[len(found) * quarter // 4] for quarter in (1, 2, 3))
        return evolve(self, rework_low=low, rework=mid, rework_high=high, measured_from=len(found))

    def _reworks(self, charges: Sequence[Charge]) -> Iterator[int]:
        """For each compaction: what came back besides prefix and summary, and files read again."""
        steps = [charge for charge in charges if charge.thread == MAIN and charge.is_step]
        starts = [at for at, charge in enumerate(steps) if at and charge.compacted]
        for start, end in zip(starts, [*starts[1:], len(steps)], strict=False):
            if end - start >= MIN_REQUESTS_AFTER:
                restored = steps[start].usage.context - steps[0].usage.context - self.summary
                yield max(restored, 0) + sum(charge.reread for charge in steps[start:end])
