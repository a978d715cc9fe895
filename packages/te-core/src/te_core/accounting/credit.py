"""Work out what `te` saved and added in a session, by replaying it without each thing it did.

They are taken off one after the other, so the lines add up to the whole difference.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from attrs import evolve, frozen
from msgspec.structs import replace

from te_core.accounting import causes
from te_core.accounting.lever import Lever
from te_core.accounting.pricing import Cost
from te_core.accounting.records import MAIN, Charge, Charges
from te_core.accounting.replay import Replay, each_conversation, resized, without_round_trips
from te_core.accounting.starts import Start
from te_core.model import Purpose
from te_core.text import CHARS_PER_TOKEN

BILL, SAVED, ADDED = "bill", "saved:", "added:"
Account = dict[str, Cost]
"""The `BILL`, and what was `SAVED` and `ADDED`, each followed by the name of its line."""

LISTED = ("research", "gauge")
"""The starts' values for these are the tokens that they add to every request."""
Undo = Callable[[Charges], Charges]


@frozen(kw_only=True)
class Treatment:
    """What hooks did in a session, oldest first."""

    starts: Sequence[Start]
    injected: Sequence[tuple[float, str, int]]
    """The time, line and tokens of each text for the model."""
    replaced: Sequence[tuple[float, int, int]]
    """The time of each shortened result, and its characters before and after."""

    def start_of(self, charge: Charge) -> Start:
        earlier = [start for start in self.starts if start.at <= charge.at] or self.starts[:1]
        return earlier[-1] if earlier else Start(0, False, {})

    def runs(self, charges: Charges, name: str) -> list[tuple[Any, Charges]]:
        """The requests in order, grouped by the value that `name` had in them."""
        grouped = groupby(charges, lambda charge: self.start_of(charge).values.get(name))
        return [(value, list(own)) for value, own in grouped]

    def since_start_of(self, first: Charge) -> Treatment:
        """Leave out what was done for requests that have been rolled up."""
        start = self.start_of(first)
        since = start.at if start.resumed else 0
        injected = [one for one in self.injected if one[0] >= since]
        return evolve(self, injected=injected, replaced=[r for r in self.replaced if r[0] >= since])

    def seen(self, charges: Charges) -> Charges:
        """Leave out the part of a resumed conversation that came before us."""
        since = self.starts[0].at if self.starts and self.starts[0].resumed else 0
        return [charge for charge in charges if charge.at >= since]


def credit(
    logged: Charges, treatment: Treatment, levers: Sequence[Lever], replay: Replay
) -> Account:
    if not (seen := treatment.seen(logged)):
        return {}
    treatment = treatment.since_start_of(seen[0])
    charges, saving = _numbered(seen, treatment), {lever.name for lever in levers}
    costs = _costs(charges, replay)
    account: Account = defaultdict(Cost, {BILL: sum(costs.values(), Cost())})
    for name, undo in _undos(charges, treatment, levers, replay):
        charges, before = undo(charges), costs
        costs = _costs(charges, replay)
        gains = [costs[number] - before[number] for number in before.keys() | costs.keys()]
        if name not in saving:  # it only ever adds, wherever the replay moves that
            gains = [sum(gains, Cost())]
        for gain in filter(any, gains):
            if name in saving and (gain.usd or gain.effective) > 0:
                account[SAVED + name] += gain
            else:
                account[ADDED + name] -= gain
    return dict(account)


def _undos(
    charges: Charges, treatment: Treatment, levers: Sequence[Lever], replay: Replay
) -> Iterator[tuple[str, Undo]]:
    joined = _injections(charges, treatment)
    asked = {charge.asked_for for charge in charges} - {"", causes.POLLING}
    for name in sorted(joined.keys() | asked):
        yield name, partial(each_conversation, change=partial(_without_text, name, joined[name]))
    undos: dict[str, Callable[[Charges, Any, Replay], Charges]] = {
        **dict.fromkeys(LISTED, _without_listing),
        **{lever.name: lever.undo for lever in reversed(levers)},
    }
    for name, undo in undos.items():
        if any(name in start.values for start in treatment.starts):
            yield name, partial(_run_by_run, name, undo, treatment, replay)


def _run_by_run(
    name: str,
    undo: Callable[[Charges, Any, Replay], Charges],
    treatment: Treatment,
    replay: Replay,
    charges: Charges,
) -> Charges:
    runs = treatment.runs(sorted(charges, key=lambda charge: charge.number), name)
    return [c for value, own in runs for c in (undo(own, value, replay) if value else own)]


def _without_text(name: str, joined: dict[int, int], conversation: Charges) -> Charges:
    """Take out what a mechanism injected, and the model's calls to `te` for its sake."""

    def growth(charge: Charge) -> int:
        return -joined.get(charge.number, 0) - charge.asked_tokens * (charge.asked_for == name)

    smaller = resized(conversation, growth=growth)
    return without_round_trips(smaller, lambda c: c.asked_for == name and not c.works)


def _without_listing(charges: Charges, tokens: int, _: Replay) -> Charges:
    return each_conversation(charges, partial(resized, prefix=-tokens), subagents=False)


def _costs(charges: Charges, replay: Replay) -> dict[int, Cost]:
    costs: dict[int, Cost] = defaultdict(Cost)
    for charge in charges:
        costs[charge.number] += charge.cost(replay.prices)
    return costs


def _injections(charges: Charges, treatment: Treatment) -> dict[str, dict[int, int]]:
    """By line, the tokens that each request of the main conversation was the first to hold."""
    found: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    waiting = deque(treatment.injected)
    for charge in charges:
        is_main = charge.thread == MAIN and charge.purpose is Purpose.WORK
        while is_main and waiting and waiting[0][0] <= charge.at:
            _, name, tokens = waiting.popleft()
            found[name][charge.number] += tokens
    return found


def _numbered(charges: Charges, treatment: Treatment) -> Charges:
    """Number the requests, and give each what was taken off the results that it first held.

    A replacement does not say whose result it was. It goes to the next request with room for it,
    and to none if the main conversation goes on without it.
    """
    waiting, found = deque(treatment.replaced), []
    for number, charge in enumerate(charges, 1):
        room, chars, others = charge.result_chars, 0, []
        while charge.is_step and waiting and waiting[0][0] <= charge.at:
            _, before, after = one = waiting.popleft()
            if room >= after / 2:
                room, chars = room - after, chars + before - after
            elif charge.thread != MAIN:
                others.append(one)
        waiting.extendleft(reversed(others))
        found.append(replace(charge, number=number, shortened=round(chars / CHARS_PER_TOKEN)))
    return found
