"""What a replay takes a compaction to cost, and what logs show of that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from te_core.accounting.records import Charges, main_steps
from te_core.text import plural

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
    """How many logged compactions the rework comes from."""
    tried_at: int = 0
    """Or at how many trial compactions it was worked out. With neither, it is assumed."""

    def with_rework(self, tokens: int) -> Assumptions:
        same = evolve(self, rework_low=tokens, rework=tokens, rework_high=tokens)
        return evolve(same, measured_from=0, tried_at=0)

    def measuring(
        self, logged: Iterable[tuple[int, int]], tried: Iterable[int] = ()
    ) -> Assumptions:
        """With the quartiles of these `reworks` if there are enough, or else of `trial_reworks`."""
        found = sorted(max(kept - self.summary, 0) + reread for kept, reread in logged)
        if len(found) >= MIN_COMPACTIONS:
            return evolve(self._with_quartiles(found), measured_from=len(found))
        if len(found := sorted(tried)) >= MIN_COMPACTIONS:
            return evolve(self._with_quartiles(found), tried_at=len(found))
        return self

    def _with_quartiles(self, found: list[int]) -> Assumptions:
        low, mid, high = (found[len(found) * quarter // 4] for quarter in (1, 2, 3))
        return evolve(self, rework_low=low, rework=mid, rework_high=high)

    def __str__(self) -> str:
        rework = f"{self.rework:,} tokens read again"
        if self.rework_low != self.rework_high:
            rework += f" ({self.rework_low:,} to {self.rework_high:,} for the range)"
        source = "an assumption"
        if self.measured_from:
            source = f"measured from {self.measured_from} compactions in these logs"
        elif self.tried_at:
            source = (
                f"a proxy: the results from before {self.tried_at} points in these logs "
                "that later calls drew on"
            )
        return (
            f"A compaction is taken to cost one reading of the context, a {self.summary:,}-token "
            f"summary, {plural(self.extra_requests, 'more request')} and {rework}. "
            f"The rework is {source}."
        )


def reworks(charges: Charges, followed_by: int = MIN_REQUESTS_AFTER) -> Iterator[tuple[int, int]]:
    """For each compaction, the tokens kept besides the prefix, and those of files read again."""
    steps = main_steps(charges)
    starts = [at for at, charge in enumerate(steps) if at and charge.compacted]
    for start, end in zip(starts, [*starts[1:], len(steps)], strict=False):
        if end - start >= followed_by:
            kept = steps[start].usage.context - steps[0].usage.context
            yield kept, sum(charge.reread for charge in steps[start:end])
