"""Following a session request by request, against the same session without us.

Each mechanism has its own tokens, which it keeps out of the context or puts into it. They are
priced as that part of each request was, so no token is counted twice.
"""

from __future__ import annotations

from attrs import define, field, frozen

from te_core.accounting.pricing import Weights
from te_core.costs.assumptions import Assumptions
from te_core.costs.records import MAIN, Charge, add_to
from te_core.costs.savings.names import BUDGET, GAUGE, MASKING, PRUNING, RESEARCH, SHORTENING
from te_core.costs.savings.terms import Terms
from te_core.model import Purpose
from te_core.text import CHARS_PER_TOKEN

OWN_LIMIT = 160_000
"""Where an agent left alone is taken to compact. With a 200,000-token window it does so later."""
# A compaction outside these shares of the budget was the person's doing, or the agent's.
NEAR_BUDGET = (0.75, 1.5)
MAX_THREADS = 64
# No cache outlives this, so what is lost after it would have been lost anyway.
LONGEST_CACHE_SECONDS = 3600
_ASSUMED = Assumptions()


@define
class Thread:
    """One conversation, as of its last request. The tokens are by mechanism."""

    at: float = 0
    prefix: int = 0
    context: int = 0
    output: int = 0
    kept_out: dict[str, float] = field(factory=dict)
    put_in: dict[str, float] = field(factory=dict)
    joining: dict[str, float] = field(factory=dict)
    """What we have put in since that request."""
    errand: str = ""
    """The mechanism for whose sake its response called `te`."""
    works: bool = False
    """That response made another call too."""
    summary: float = 0
    """What requests for a summary have cost since, where the log shows them."""


@frozen
class _Prices:
    """What a token cost in one request, by where it lay."""

    prefix: float
    carried: float
    new: float

    @classmethod
    def of(cls, charge: Charge, weights: Weights, thread: Thread) -> _Prices:
        usage = charge.usage
        missed = usage.input + usage.cache_write
        new = weights.uncached(usage) / missed if missed else weights.cache_write

        def between(start: int, end: int) -> float:
            cached = min(max((usage.cache_read - start + 1) / (max(end - start, 0) + 1), 0), 1)
            return cached * weights.cache_read + (1 - cached) * new

        end = min(thread.context, usage.context)
        return cls(between(0, thread.prefix), between(min(thread.prefix, end), end), new)


@define
class Carried:
    """It is stored between ingests."""

    threads: dict[int, Thread] = field(factory=dict)
    injected_until: float = 0
    shortened_until: float = 0

    def thread(self, number: int) -> Thread:
        self.threads[number] = thread = self.threads.pop(number, None) or Thread()
        if len(self.threads) > MAX_THREADS:
            del self.threads[next(other for other in self.threads if other != MAIN)]
        return thread


@define
class Account:
    """One session's, in effective tokens."""

    bill: float = 0
    dollars: float | None = None
    saved: dict[str, float] = field(factory=dict)
    added: dict[str, float] = field(factory=dict)
    carried: Carried = field(factory=Carried)

    @property
    def net(self) -> float:
        return sum(self.saved.values()) - sum(self.added.values())

    def total(self, charge: Charge, weights: Weights, terms: Terms) -> None:
        """A request that is no step, or a sum. What rides on a sum's prefix is taken as cached."""
        if charge.purpose is Purpose.COMPACTION and charge.count == 1:
            self.carried.thread(charge.thread).summary += weights.cost(charge.usage)
        if charge.purpose is not Purpose.WORK or charge.thread != MAIN or not charge.usage.context:
            return
        thread, price = self.carried.thread(MAIN), charge.count * weights.cache_read
        self._on_prefix(terms, price)
        add_to(thread.put_in, thread.joining.items())
        thread.joining = {}
        self._book(self.added, thread.put_in, price)

    def step(self, charge: Charge, weights: Weights, terms: Terms, shortened: float) -> None:
        """One request, whose new results we made `shortened` tokens shorter."""
        thread, size = self.carried.thread(charge.thread), charge.usage.context
        terms = terms if charge.thread == MAIN else Terms()
        thread.prefix = thread.prefix or size
        prices = _Prices.of(charge, weights, thread)
        if charge.compacted:
            self._compacted(thread, charge, weights, prices, terms.budget)
        elif size < thread.context:
            self._shrunk(thread, charge, weights, prices, terms.masking)
        if thread.errand and not thread.works:
            # Without us there would be one request fewer, so nothing is saved in this one.
            cost = thread.context * weights.cache_read + thread.output * weights.output
            add_to(self.added, [(thread.errand, cost)])
        else:
            self._on_prefix(terms, prices.prefix)
            # The cache that a compaction loses would have been kept without it.
            kept_price = weights.cache_read if charge.compacted else prices.carried
            self._book(self.saved, thread.kept_out, kept_price)
            self._book(self.added, thread.put_in, prices.carried)
        self._book(self.added, thread.joining, prices.new)
        add_to(thread.put_in, thread.joining.items())
        if shortened and not charge.compacted:
            add_to(self.saved, [(SHORTENING, shortened * prices.new)])
            add_to(thread.kept_out, [(SHORTENING, shortened)])
        thread.at, thread.context, thread.output = charge.at, size, charge.usage.output
        thread.joining, thread.errand, thread.works, thread.summary = {}, "", False, 0
        self._at_own_limit(thread, weights, prices, terms)

    def _on_prefix(self, terms: Terms, price: float) -> None:
        self._book(self.saved, {PRUNING: terms.pruned}, price)
        self._book(self.added, {RESEARCH: terms.research, GAUGE: terms.gauge}, price)

    def _compacted(
        self, thread: Thread, charge: Charge, weights: Weights, prices: _Prices, budget: int
    ) -> None:
        before, after = thread.context, charge.usage.context
        earlier = thread.kept_out.get(BUDGET, 0)
        thread.kept_out, thread.put_in = {}, {}
        low, high = (share * budget for share in NEAR_BUDGET)
        if budget and low <= before <= min(high, OWN_LIMIT):
            # The anchor is in this request, and on a line of its own.
            written = after - charge.usage.cache_read - sum(thread.joining.values())
            cost = thread.summary or _summary(before, weights)
            cost += _starting_over(after, max(written, 0), weights, prices.new)
            add_to(self.added, [(BUDGET, cost)])
            thread.kept_out[BUDGET] = earlier + before - after - _ASSUMED.rework

    def _at_own_limit(
        self, thread: Thread, weights: Weights, prices: _Prices, terms: Terms
    ) -> None:
        """Left alone, the agent would compact too, and then hold less than it does with us."""
        putting_off = next((name for name in (BUDGET, MASKING) if name in thread.kept_out), None)
        would_be = thread.context + terms.pruned + sum(thread.kept_out.values())
        if putting_off and would_be > OWN_LIMIT:
            after = thread.prefix + _ASSUMED.summary
            cost = _summary(OWN_LIMIT, weights)
            cost += _starting_over(after, _ASSUMED.summary, weights, prices.new)
            add_to(self.saved, [(putting_off, cost)])
            thread.kept_out = {putting_off: after + _ASSUMED.rework - thread.context}

    def _shrunk(
        self, thread: Thread, charge: Charge, weights: Weights, prices: _Prices, masking: bool
    ) -> None:
        """Old results were cut, and would have been had we not shortened them first."""
        new = thread.output + charge.result_chars / CHARS_PER_TOKEN
        old = max(charge.usage.context - new, 0)
        if SHORTENING in thread.kept_out and thread.context > thread.prefix:
            left = max(old - thread.prefix, 0) / (thread.context - thread.prefix)
            thread.kept_out[SHORTENING] *= left
        if masking and (lost := old - charge.usage.cache_read) > 0:
            cut = thread.context - old
            add_to(thread.kept_out, [(MASKING, cut)])
            if charge.at - thread.at <= LONGEST_CACHE_SECONDS:
                # Unmasked, all of it would have been cached, the cut part included.
                cost = lost * (prices.new - weights.cache_read)
                cost += cut * (prices.carried - weights.cache_read)
                add_to(self.added, [(MASKING, cost)])

    @staticmethod
    def _book(column: dict[str, float], tokens: dict[str, float], price: float) -> None:
        add_to(column, ((name, size * price) for name, size in tokens.items() if size))


def _summary(context: int, weights: Weights) -> float:
    return context * weights.cache_read + _ASSUMED.summary * weights.output


def _starting_over(after: int, written: float, weights: Weights, new: float) -> float:
    """The lost cache, and finding the way again."""
    read = _ASSUMED.extra_requests * (after + _ASSUMED.rework)
    return read * weights.cache_read + written * (new - weights.cache_read) + _ASSUMED.rework * new
