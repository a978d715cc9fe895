"""Matching what hooks did to the requests of a log, by time."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from attrs import frozen

from te_core.accounting.pricing import Prices
from te_core.costs.meter import thread_number
from te_core.costs.records import MAIN, Charge, add_to
from te_core.costs.savings.account import Account
from te_core.costs.savings.terms import Terms
from te_core.model import Call, Prompt, Purpose
from te_core.text import CHARS_PER_TOKEN


@frozen
class Injected:
    at: float
    mechanism: str
    tokens: int


@frozen
class Replaced:
    at: float
    chars_before: int
    chars_after: int


@frozen(kw_only=True)
class Doings:
    """What hooks did in a session and no request has been charged for yet, oldest first."""

    terms: Sequence[Terms] = ()
    injected: Sequence[Injected] = ()
    replaced: Sequence[Replaced] = ()
    errands: Mapping[Call, str]
    """The calls that asked `te` for something, with their mechanism."""


def count(
    account: Account, steps: Iterable[Charge | Call | Prompt], doings: Doings, prices: Prices
) -> None:
    """Add a stretch of a session to its account."""
    carried, injected, replaced = account.carried, deque(doings.injected), deque(doings.replaced)
    for step in steps:
        terms = _in_force(doings.terms, step.at)
        if terms is None:
            continue
        if isinstance(step, Prompt):
            carried.thread(MAIN).works = True
        elif isinstance(step, Call):
            thread = carried.thread(thread_number(step.agent))
            if mechanism := doings.errands.get(step):
                size = (len(step.arguments) + step.output_chars) / CHARS_PER_TOKEN
                add_to(thread.joining, [(mechanism, size)])
                thread.errand = mechanism
            else:
                thread.works = True
        else:
            weights = prices.weights(step.model)
            account.bill += weights.cost(step.usage)
            if (dollars := prices.dollars(step.model, step.usage)) is not None:
                account.dollars = (account.dollars or 0) + dollars
            is_main = step.thread == MAIN and step.purpose is Purpose.WORK
            while is_main and injected and injected[0].at <= step.at:
                sent = injected.popleft()
                add_to(carried.thread(MAIN).joining, [(sent.mechanism, sent.tokens)])
                carried.injected_until = sent.at
            if step.is_step:
                account.step(step, weights, terms, _shortened(step, replaced))
                carried.shortened_until = max(carried.shortened_until, step.at)
            else:
                account.total(step, weights, terms)


def _in_force(terms: Sequence[Terms], at: float) -> Terms | None:
    """None for the part of a resumed conversation that came before us."""
    if earlier := [found for found in terms if found.at <= at]:
        return earlier[-1]
    first = terms[0] if terms else Terms()
    return None if first.resumed else first


def _shortened(charge: Charge, replaced: deque[Replaced]) -> float:
    """The tokens taken off the results that `charge` is the first to hold.

    A replacement does not say whose result it was. It goes to the next request with room for it,
    and to none if the main conversation goes on without it.
    """
    room, chars, others = float(charge.result_chars), 0, []
    while replaced and replaced[0].at <= charge.at:
        one = replaced.popleft()
        if room >= one.chars_after / 2:
            room -= one.chars_after
            chars += one.chars_before - one.chars_after
        elif charge.thread != MAIN:
            others.append(one)
    replaced.extendleft(reversed(others))
    return chars / CHARS_PER_TOKEN
