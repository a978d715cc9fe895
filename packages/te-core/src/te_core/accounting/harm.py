"""Count how often the model went on to use text that a lever would have removed.

It is a proxy for harm. The model might have guessed the name, found it in a summary or read it
again, and what it only thought about leaves no trace in a call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from attrs import frozen

from te_core.accounting.records import Charge, Charges, main_steps
from te_core.text import percent

TRIAL_TOKENS = 80_000
"""Rework is tried wherever a conversation has grown by this much, about a budget's room."""


class Source(NamedTuple):
    """Where the names that a request's calls used had been seen. Sizes are in characters.

    Distances count requests: what joined before step `n - back` was used before step `n`.
    """

    back: int
    """To their latest sighting: in a result, a prompt or a call."""
    read_back: int
    """To the latest result that held them."""
    size: int
    """Of that result."""
    smallest: int
    """Of all the results that held them. 0 if a prompt or a call did too."""
    depth: int
    """The least distance from an end of a result at which they stood. Likewise 0."""
    noise: int
    """1 if shortening would have removed every sighting."""


Lost = Callable[[int, Source], bool]
"""Whether a source of the step with this index in its conversation would have been gone."""


@frozen
class Harm:
    steps: int = 0
    """The requests whose calls were followed."""
    hurt: int = 0
    """Those whose calls used a name that stood only in removed text."""

    def __add__(self, other: Harm) -> Harm:
        return Harm(self.steps + other.steps, self.hurt + other.hurt)

    @property
    def rate(self) -> float:
        return self.hurt / (self.steps or 1)

    def as_json(self) -> dict[str, float]:
        return {"requests": self.steps, "hurt": self.hurt, "rate": round(self.rate, 5)}

    def __str__(self) -> str:
        return (
            f"{percent(self.rate)} of {self.steps:,} requests used a path, an identifier or an "
            "error line that it would have removed (a proxy for harm)."
        )


def packed(sources: Iterable[Source]) -> str:
    """As `Charge.sources`, which a report can load without reading it."""
    deepest: dict[Source, int] = {}
    for source in sources:
        rest = source._replace(depth=0)
        deepest[rest] = max(deepest.get(rest, 0), source.depth)
    return " ".join(",".join(map(str, s._replace(depth=d))) for s, d in sorted(deepest.items()))


def sources_of(charge: Charge) -> list[Source]:
    return [Source(*map(int, each.split(","))) for each in (charge.sources or "").split()]


def counted(charges: Charges, lost_in: Callable[[Charges], Lost]) -> Harm:
    """`lost_in` is given the steps of each conversation, and says what is lost there."""
    threads: dict[int, list[Charge]] = {}
    for charge in charges:
        if charge.sources is not None and charge.is_step:
            threads.setdefault(charge.thread, []).append(charge)
    harm = Harm()
    for steps in threads.values():
        lost = lost_in(steps)
        hurt = sum(any(lost(n, s) for s in sources_of(step)) for n, step in enumerate(steps))
        harm += Harm(len(steps), hurt)
    return harm


def of_compactions(replayed: Charges, keeps: int = 0) -> Harm:
    """For the compactions that a replay added, each sparing the latest `keeps` tokens."""
    ours = {id(step) for summary, step in pairwise(replayed) if summary.added}

    def lost_in(steps: Charges) -> Lost:
        cuts, cut = [], -1
        for n, step in enumerate(steps):
            cuts.append(cut)  # its calls were made by the request before it
            if n and id(step) in ours:
                floor = steps[n - 1].usage.context - keeps
                spared = (at for at in range(n - 1, cut, -1) if steps[at].usage.context <= floor)
                cut = next(spared, cut) if keeps else n
        return lambda n, source: n - source.back <= cuts[n]

    return counted(replayed, lost_in)


def trial_points(steps: Charges) -> Iterator[range]:
    """The steps from each trial compaction to the next one, a logged one or the end."""
    start, base = 0, steps[0].usage.context if steps else 0
    for n, step in enumerate(steps):
        if step.compacted or step.usage.context - base >= TRIAL_TOKENS:
            if start:
                yield range(start, n)
            start, base = 0 if step.compacted else n, step.usage.context
    if start:
        yield range(start, len(steps))


def trial_reworks(charges: Charges, followed_by: int) -> Iterator[int]:
    """For each trial compaction, the tokens of the results from before it that later calls used."""
    steps = [step for step in main_steps(charges) if step.sources is not None]
    for after in trial_points(steps):
        if len(after) >= followed_by:
            results = {
                (max(n - source.read_back, 0), source.size)
                for n in after[1:]
                for source in sources_of(steps[n])
                if n - source.back <= after.start
            }
            yield round(sum(steps[at].tokens_of(size) for at, size in results))
