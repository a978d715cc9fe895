"""Turn a session's steps into charges and causes, one batch of its log at a time."""

from __future__ import annotations

import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache

from attrs import define, evolve, field, frozen
from msgspec.structs import replace

from te_core.accounting import causes
from te_core.accounting.pricing import Prices, Weights, threshold, usable
from te_core.accounting.progress import PLANNING, PROMPT
from te_core.accounting.records import MAIN, Charge, Charges, Group, Spending, add_to
from te_core.model import Call, Compaction, Prompt, Purpose, Request, Step, Usage
from te_core.secrets import mask
from te_core.text import CHARS_PER_TOKEN, one_line

# Bounds on the stored state.
MAX_THREADS = 64
MAX_CAUSES = 40
MAX_FILES = 400
MAX_RESULTS = 50
OTHER_TOOLS = "other tools"


@frozen
class CallNote:
    """What the meter needs to know of a call beyond its size."""

    saved_chars: int = 0
    asked_for: str = ""
    """See `Charge.asked_for`."""
    files: tuple[str, ...] = ()
    """Those whose text it brought into the context."""
    needless_poll: bool = False
    marks: str = field(default="", kw_only=True)


@define
class Added:
    """What has joined a conversation since its last request."""

    chars: dict[str, int] = field(factory=dict)
    argument_chars: int = 0
    result_chars: int = 0
    saved_chars: int = 0
    reread_chars: int = 0
    sizes: list[int] = field(factory=list)
    cut_chars: int = 0
    marks: str = ""
    asked_for: str = ""
    asked_chars: int = 0
    works: bool = False
    needless_poll: bool = False
    spared_polls: int = 0
    compacted: bool = False


@define
class Thread:
    """One conversation, as of its last request."""

    at: float = 0
    context: int = 0
    output: int = 0
    held: dict[str, float] = field(factory=dict)
    """The context's tokens by cause."""
    added: Added = field(factory=Added)
    for_an_hour: bool = False
    """Its last write went to the one-hour cache."""


@define
class Meter:
    """It is stored between ingests, so that a growing log is never read from its start again."""

    prefix: int = 0
    """The size of the main conversation's first request."""
    threads: dict[int, Thread] = field(factory=dict)
    files: list[int] = field(factory=list)
    """Hashes of the files that the main conversation has read since its last compaction."""
    forgotten: list[int] = field(factory=list)
    """Likewise for those that it read before, and not since."""

    def measure(
        self,
        steps: Iterable[Step],
        prices: Prices,
        note: Callable[[Call], CallNote],
        branch: str = "",
    ) -> tuple[list[Charge], list[Spending]]:
        charges: list[Charge] = []
        spent: dict[Group, Spending] = {}
        usages: dict[Group, list[Usage]] = {}
        day_at = cache(day_of)
        for step in steps:
            if isinstance(step, Request):
                key = _group(step, day_at(step.at // 900 * 900), step.branch or branch)
                spending = spent.get(key) or spent.setdefault(key, Spending(key))
                charges.append(self._request(step, prices, spending))
                usages.setdefault(key, []).append(charges[-1].usage)
            elif isinstance(step, Call):
                self._call(step, note(step))
            elif isinstance(step, Prompt):
                added = self._thread(MAIN).added
                added.chars[causes.OTHER] = added.chars.get(causes.OTHER, 0) + len(step.text)
                added.works = True
                added.marks = added.marks[-MAX_RESULTS:] + (PLANNING if step.planning else PROMPT)
            elif isinstance(step, Compaction):
                thread = self._thread(_number(step.agent))
                thread.added = Added(compacted=True, marks=thread.added.marks)
                if not step.agent:
                    self.forgotten, self.files = (self.forgotten + self.files)[-MAX_FILES:], []
        for key, spending in spent.items():
            spending.usage = Usage.total(usages[key])
        return charges, list(spent.values())

    def _thread(self, number: int) -> Thread:
        thread = self.threads.pop(number, None) or Thread()
        self.threads[number] = thread  # the most recently used comes last
        if len(self.threads) > MAX_THREADS:
            del self.threads[next(other for other in self.threads if other != MAIN)]
        return thread

    def cause_of(self, call: Call, thread: Thread) -> str:
        """What a result is charged to."""
        cause = causes.RESULTS + _label(call.tool)
        is_full = len(thread.held) + len(thread.added.chars) >= MAX_CAUSES
        return causes.RESULTS + OTHER_TOOLS if is_full and cause not in thread.held else cause

    def _call(self, call: Call, note: CallNote) -> None:
        thread = self._thread(_number(call.agent))
        added, cause = thread.added, self.cause_of(call, thread)
        added.chars[cause] = added.chars.get(cause, 0) + call.output_chars
        added.argument_chars += len(call.arguments)
        added.result_chars += call.output_chars
        added.saved_chars += min(note.saved_chars, call.output_chars)
        added.needless_poll = note.needless_poll and (added.needless_poll or not added.sizes)
        added.spared_polls = max(added.spared_polls, call.spared_polls)
        added.sizes = [*added.sizes[-MAX_RESULTS:], call.output_chars]
        added.cut_chars += call.cut_chars
        added.marks = added.marks[-MAX_RESULTS:] + note.marks
        if note.asked_for:
            added.asked_for = note.asked_for
            added.asked_chars += len(call.arguments) + call.output_chars
        added.works |= not note.asked_for
        for file in map(_number, note.files) if note.files and not call.agent else ():
            if file in self.forgotten:
                self.forgotten.remove(file)
                added.reread_chars += call.output_chars // len(note.files)
            if file not in self.files:
                self.files = [*self.files[-MAX_FILES:], file]

    def _request(self, request: Request, prices: Prices, spending: Spending) -> Charge:
        weights = prices.weights(request.model)
        usage, number = _consistent(request.usage), _number(request.agent)
        size = usage.context
        cost, output = weights.cost(usage), usage.output * weights.output
        group, logged_usd = spending.group, usable(request.logged_usd)
        spending.requests += request.count
        spending.searches += request.searches
        spending.logged_usd += logged_usd
        spending.causes[causes.OUTPUT] = spending.causes.get(causes.OUTPUT, 0) + output
        charge = Charge(
            *(request.at, group.model, usage, request.count, number, request.purpose),
            tier=group.tier,
            region=group.region,
            role=request.role and _label(request.role),
            searches=request.searches,
            logged_usd=logged_usd or None,
        )
        if request.count != 1 or request.purpose is not Purpose.WORK or not size:
            cause = causes.OTHER if request.count == 1 else causes.UNSPLIT
            add_to(spending.causes, [(cause, cost - output)])
            return charge
        thread = self._thread(number)
        added = thread.added
        if overlaps := _overlaps(request, weights, thread, prices):
            add_to(spending.overlaps, overlaps)
        new = _grow(thread, size, causes.SUBAGENT_PREFIX if number else causes.PREFIX)
        causes.charge_input(spending.causes, usage, weights, thread.held, new)
        add_to(thread.held, new.items())
        thread.at, thread.context, thread.output = request.at, size, usage.output
        thread.for_an_hour = causes.for_an_hour(usage, thread.for_an_hour)
        thread.added = Added()
        if number == MAIN and not self.prefix:
            self.prefix = size
        results = sum(tokens for cause, tokens in new.items() if cause.startswith(causes.RESULTS))
        per_char = results / (added.result_chars or 1)
        return replace(
            charge,
            compacted=added.compacted,
            result_chars=added.result_chars,
            result_tokens=round(results),
            shortenable=round(added.saved_chars * per_char),
            reread=round(added.reread_chars * per_char),
            several=tuple(added.sizes) if added.sizes[1:] else (),
            cut_chars=added.cut_chars,
            marks=added.marks,
            asked_for=added.asked_for,
            asked_tokens=round(added.asked_chars / CHARS_PER_TOKEN),
            works=added.works or not added.asked_for,
            needless_poll=added.needless_poll and not added.works,
            spared_polls=added.spared_polls,
        )


@define
class Tally:
    """A session's cost straight from its log, with no store."""

    meter: Meter = field(factory=Meter)
    charges: list[Charge] = field(factory=list)
    spending: list[Spending] = field(factory=list)

    def add(
        self,
        steps: Iterable[Step],
        prices: Prices,
        note: Callable[[Call], CallNote],
        branch: str = "",
    ) -> None:
        charges, spending = self.meter.measure(steps, prices, note, branch)
        self.charges += charges
        self.spending += spending


def regrouped(spending: Sequence[Spending], charges: Charges, prices: Prices) -> list[Spending]:
    """Split sums that mix long and short requests, where `charges` hold all of those requests."""
    found = []
    for row in spending:
        parts: dict[Group, Spending] = {}
        for charge in charges:
            group = _group(charge, day_of(charge.at), "")
            if group._replace(above=0, hour=0) == row.group:
                part = parts.setdefault(group, Spending(group))
                part.add(Spending(group, charge.count, charge.usage))
        whole = prices.effective(row.group.model, row.usage)
        if Usage.total(p.usage for p in parts.values()) != row.usage or not whole or row.searches:
            found.append(row)
            continue
        for part in parts.values():
            share = prices.effective(row.group.model, part.usage) / whole
            part.logged_usd = row.logged_usd * share
            part.causes = {cause: n * share for cause, n in row.causes.items()}
            part.overlaps = {name: n * share for name, n in row.overlaps.items()}
            found.append(part)
    return found


def summed(steps: Iterable[Step], branch: str = "") -> list[Spending]:
    """What the requests among `steps` spent, without working out why."""
    groups: dict[Group, list[Request]] = {}
    day_at = cache(day_of)
    for step in steps:
        if isinstance(step, Request):
            group = _group(step, day_at(step.at // 900 * 900), step.branch or branch)
            groups.setdefault(group, []).append(step)
    return [
        Spending(
            group,
            sum(request.count for request in requests),
            Usage.total(_consistent(request.usage) for request in requests),
            sum(request.searches for request in requests),
            sum(usable(request.logged_usd) for request in requests),
        )
        for group, requests in groups.items()
    ]


def _consistent(usage: Usage) -> Usage:
    """With no more one-hour writes than writes, or sums would be priced wrongly."""
    is_over = usage.cache_write_1h > usage.cache_write
    return evolve(usage, cache_write_1h=usage.cache_write) if is_over else usage


def _group(request: Request | Charge, day: str, branch: str) -> Group:
    return Group(
        day,
        _label(request.model),
        request.tier and _label(request.tier),
        request.region and _label(request.region),
        threshold(request.usage.context / (request.count or 1)),
        bool(usable(request.logged_usd)),
        int(request.at // 3600),
        branch and _label(branch),
    )


def _grow(thread: Thread, size: int, prefix: str) -> dict[str, float]:
    """What is new in a request of `size`, by cause. What has gone is taken out of `thread`."""
    added = thread.added
    if not thread.context:
        return {prefix: size}
    if added.compacted:
        kept = min(thread.held.get(prefix, 0), size)
        thread.held = {prefix: kept}
        return {causes.OTHER: size - kept}
    if size < thread.context:
        thread.held = causes.shrunk(thread.held, size)
    # Some logs record the output count before the response is complete.
    own = max(thread.output, added.argument_chars / causes.USUAL_CHARS)
    return causes.share_growth(size - thread.context, own, added.chars)


def _overlaps(
    request: Request, weights: Weights, before: Thread, prices: Prices
) -> list[tuple[str, float]]:
    usage, found = request.usage, []
    if (excess := usage.context - causes.LONG_TOKENS) > 0:
        input_cost = weights.uncached(usage) + usage.cache_read * weights.cache_read
        found.append((causes.LONG_CONTEXT, input_cost * excess / usage.context))
    idle = request.at - before.at if before.at else 0
    expired = causes.has_expired(idle, request.model, before.for_an_hour, prices)
    if (
        expired
        and not before.added.compacted
        and (lost := causes.lost_tokens(usage, before.context))
    ):
        cost = weights.uncached(usage) * lost / (usage.input + usage.cache_write)
        found.append((causes.COLD_CACHE, cost))
    if before.added.asked_for == causes.POLLING and not before.added.works:
        found.append((causes.POLLING, weights.cost(usage)))
    return found


def day_of(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at)) if at > 0 else ""


def _number(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace")) + 1 if name else MAIN


@lru_cache(maxsize=1024)
def _label(name: str) -> str:
    return one_line(mask(name[:1000]), 80) or "unknown"
