"""Rank the changes that would have saved most, each with its command."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from te_core.accounting import causes
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.compaction import cold_return
from te_core.accounting.history import History
from te_core.accounting.lever import Risk
from te_core.accounting.pricing import Prices
from te_core.accounting.records import main_steps
from te_core.accounting.simulation import Saving, Simulation, measured, simulate
from te_core.config import Settings, with_values
from te_core.levers import LEVERS
from te_core.reports.advice import Advice, Suggestion
from te_core.reports.tuning import WORTH_SAYING, command_for, rank

SHOWN = 3


def under_lean(
    histories: Sequence[History], settings: Settings, prices: Prices, *, singly: bool = True
) -> Simulation:
    lean, assumed = with_values(settings, {"profile": "lean"}), measured(histories, Assumptions())
    return simulate(histories, lean, LEVERS, assumed, prices, singly=singly)


def advise(
    histories: Sequence[History], settings: Settings, prices: Prices, shown: int | None = SHOWN
) -> Advice:
    """A change that has already been made is not suggested."""
    lean = under_lean(histories, settings, prices, singly=False)
    found = [*_of_levers(histories, settings, prices), _before_breaks(histories, lean, prices)]
    return Advice(
        suggestions=best(found, shown),
        lean=lean.combined,
        sessions=lean.sessions,
        assumptions=lean.assumptions,
    )


def best(found: Iterable[Suggestion], shown: int | None = SHOWN) -> tuple[Suggestion, ...]:
    worthwhile = [suggestion for suggestion in found if suggestion.saving.mid >= WORTH_SAYING]
    return tuple(sorted(worthwhile, key=lambda s: -s.saving.mid)[:shown])


def _of_levers(
    histories: Sequence[History], settings: Settings, prices: Prices
) -> Iterator[Suggestion]:
    """As `te tune` ranks them."""
    pending = [lever for lever in LEVERS if any(command_for(lever, h, settings) for h in histories)]
    for entry in rank(histories, settings, prices, pending):
        if entry.is_advised and entry.saving_usd:
            yield Suggestion(
                name=entry.lever.name,
                title=entry.title,
                command=entry.command,
                risk=entry.lever.risk.value,
                saving=entry.saving,
                saving_usd=entry.saving_usd,
            )


def _before_breaks(histories: Sequence[History], lean: Simulation, prices: Prices) -> Suggestion:
    """Only the cold returns themselves are counted, not the smaller requests after them."""
    assumed = lean.assumptions
    reworks = [
        assumed.with_rework(n) for n in (assumed.rework_high, assumed.rework, assumed.rework_low)
    ]
    saved = [0.0] * len(reworks)
    for trace in (trace for history in histories for trace in history.traces):
        one_hour = False
        for before, after in pairwise(main_steps(trace.charges)):
            size, one_hour = before.usage.context, causes.for_an_hour(before.usage, one_hour)
            expired = causes.has_expired(after.at - before.at, after.model, one_hour, prices)
            if size < causes.LONG_TOKENS or not expired or not trace.counts(after):
                continue
            if after.compacted or not causes.lost_tokens(after.usage, size):
                continue
            for at, rework in enumerate(reworks):
                ways = cold_return(size, trace.sizes[0], after.usage.cache_write_1h > 0, rework)
                usd = ways.priced(prices, after.model, after.tier, after.region)
                saved[at] += usd["cold"] - usd["compacting"] - usd["compacted"]
    return Suggestion(
        name="cold_cache",
        title="Compact a long conversation in the agent before a break",
        command="/compact",
        risk=Risk.CONTEXT.value,
        saving=Saving(*saved).share_of(lean.baseline.usd),
        saving_usd=Saving(*saved),
    )
