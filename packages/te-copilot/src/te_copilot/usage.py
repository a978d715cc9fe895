"""Count each request once, from sources that overlap.

A run lasts from a start or resume to the program's exit. Its requests come from the first of these
that it has: the database's rows, or the usage records of newer logs; the totals written at its
shutdown; and the replies in the log, which in some versions give their output tokens.

The sources share no id. So a request is named by its place: the n-th of one agent in one run.
"""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from attrs import astuple, evolve

from te_copilot.replies import Replies
from te_core import Purpose, Request, Usage
from te_core.adapting import logged_cost, token_count
from te_core.logfiles import Row, as_count, as_dict, as_text, seconds

COUNTS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
_MAX_RUN_REQUESTS = 20_000
# In a dollar: GitHub bills in credits of one cent, and Copilot logs billionths of them.
NANO_CREDITS = 1e11
_Totals = dict[tuple[str, str], Request]
"""The sums that a shutdown gives, by agent and model."""


def usage_of(counts: object) -> Usage:
    """Read Copilot's token counts, whose input includes the cache's reads and writes."""
    whole, read, written, output = (token_count(as_dict(counts).get(key)) for key in COUNTS)
    return Usage(max(whole - read - written, 0), read, written, output)


def logged_request(row: Row) -> Request | None:
    """The single request that a row of the log records, if it does."""
    data = as_dict(row.get("data"))
    if row.get("type") == "session.usage_record":
        counts, purpose = as_dict(data.get("usage")), Purpose.WORK
    elif row.get("type") == "session.compaction_complete":
        counts, purpose = as_dict(data.get("compactionTokensUsed")), Purpose.COMPACTION
    else:
        return None
    if not counts:
        return None
    return Request(
        id=as_text(row.get("id")),
        at=seconds(row.get("timestamp")),
        model=as_text(counts.get("model")),
        usage=usage_of(counts),
        agent=as_text(row.get("agentId")),
        purpose=purpose,
        logged_usd=_charge(counts.get("copilotUsage")),
    )


class RequestCounter:
    """Gives each request of a session once. Every row of its log passes through `read`, in order.

    Two times carry over between readings: `stored_until` is that of the last row taken from the
    database, and `replies_until` that of the last reply that was counted by its output alone.
    """

    def __init__(
        self, session_id: str, stored: Iterable[Request], stored_until: float, replies_until: float
    ) -> None:
        self.stored_until = self._known_until = stored_until
        self.replies_until = replies_until
        self._session_id = session_id
        self._stored = deque(stored)
        self._replies = Replies()
        self._totals: _Totals = {}
        self._begin_run(0)

    def stored_before(self, at: float) -> Iterator[Request]:
        """The database's requests up to that time that have not been given yet."""
        while self._stored and self._stored[0].at <= at:
            request = self._stored.popleft()
            self.stored_until = max(self.stored_until, request.at)
            named = self._itemise(request, self._in_database)
            if not self._known_until or request.at > self._known_until:
                yield from named

    def read(self, row: Row, at: float) -> list[Request]:
        kind, found = row.get("type"), []
        if request := logged_request(row):
            return self._itemise(request, self._in_log)
        if kind in ("session.start", "session.resume"):
            found = self._output_only(self._replies.take())
            self._begin_run(at)
        elif kind == "session.compaction_start":
            self._compacted = True
        elif kind == "session.shutdown":
            found, self._over = self._shutdown(as_dict(row.get("data")), at), True
        self._replies.read(row, at)
        return found

    def rest(self) -> Iterator[Request]:
        """What is left at the log's end. After a shutdown, newer requests wait for their run."""
        yield from self.stored_before(0 if self._over else math.inf)
        for request in self._output_only(self._replies.take()):
            self.replies_until = max(self.replies_until, request.at)
            yield request

    def _begin_run(self, at: float) -> None:
        self._began = at
        self._itemised = bool(self._known_until) and self._known_until >= at
        self._compacted = self._over = False
        self._in_database: Counter[str] = Counter()
        self._in_log: Counter[str] = Counter()

    def _named(self, request: Request, series: str, source: Counter[str]) -> Request:
        source[series] += 1
        return evolve(request, id=f"{self._session_id}:{self._began:.3f}:{series}:{source[series]}")

    def _itemise(self, request: Request, source: Counter[str]) -> list[Request]:
        """The request under its name, unless the other source has got that far already."""
        is_work = request.purpose is Purpose.WORK
        series = request.agent if is_work else request.purpose.value
        self._itemised |= is_work
        given = max(self._in_database[series], self._in_log[series])
        named = self._named(request, series, source)
        # All zeros mean that the provider reported nothing.
        return [] if source[series] <= given or request.usage == Usage() else [named]

    def _was_given(self, reply: Request) -> bool:
        return reply.usage.output > 0 and 0 < reply.at <= self.replies_until

    def _output_only(self, replies: Iterable[Request]) -> list[Request]:
        """The requests that no other source covers, of which only the output is known."""
        if self._itemised:
            return []
        named = [self._named(reply, reply.agent, self._in_log) for reply in replies]
        return [reply for reply in named if reply.usage.output and not self._was_given(reply)]

    def _shutdown(self, shutdown: Row, at: float) -> list[Request]:
        now, replies = _totals(shutdown, at), self._replies.take()
        before = self._totals if _is_cumulative(now, self._totals, replies) else {}
        self._totals = now or self._totals
        if self._itemised or not (added := _difference(now, before)):
            return self._output_only(replies)
        found = []
        for agent in dict.fromkeys(total.agent for total in added):
            totals = [total for total in added if total.agent == agent]
            own = [r for r in replies if r.agent == agent or not shutdown.get("agentMetrics")]
            # Totals that began again at a compaction cover the run's last requests only.
            missed = max(len(own) - sum(t.count for t in totals), 0) if self._compacted else 0
            found += self._output_only(own[:missed])
            given = list(filter(self._was_given, own[missed:]))
            for total in totals:
                # The log does not name every reply's model, so the last total takes what is left.
                mine = [r for r in given if r.model == total.model or total is totals[-1]]
                given = [r for r in given if r.model != total.model]
                found += self._from_total(total, mine)
        return found

    def _from_total(self, total: Request, given: list[Request]) -> Iterator[Request]:
        """A total as records, less the replies in it that an earlier reading has counted."""
        empty = evolve(total, usage=Usage(), count=0, purpose=Purpose.ASIDE, logged_usd=None)
        if given:  # those have been priced, so its own charge would count them again
            total = evolve(total, logged_usd=None)
        total = evolve(total, usage=_less(total.usage, Usage.total(r.usage for r in given)))
        for _ in given:
            # Each still lacks its input. An even share keeps it from being priced as a long one.
            share = Usage(*(tokens // max(total.count, 1) for tokens in astuple(total.usage)))
            total = evolve(total, usage=_less(total.usage, share), count=max(total.count - 1, 0))
            name = self._named(empty, total.agent, self._in_log).id
            yield evolve(empty, id=f"{name}:input", usage=share)
        # Empty records take the names of its other requests, which keeps a later reading that has
        # the database from counting them again.
        for number in range(min(total.count, _MAX_RUN_REQUESTS)):
            yield self._named(empty if number else total, total.agent, self._in_log)


def _charge(holder: object) -> float | None:
    return logged_cost(as_dict(holder).get("totalNanoAiu"), NANO_CREDITS)


def _totals(shutdown: Row, at: float) -> _Totals:
    totals = {}
    for name, share in (as_dict(shutdown.get("agentMetrics")) or {"main": shutdown}).items():
        agent = "" if name == "main" else name
        for model, metrics in as_dict(as_dict(share).get("modelMetrics")).items():
            count = as_count(as_dict(as_dict(metrics).get("requests")).get("count"))
            usage = usage_of(as_dict(metrics).get("usage"))
            total = Request(id="", at=at, model=model, usage=usage, agent=agent, count=count)
            totals[agent, model] = evolve(total, logged_usd=_charge(metrics))
    return totals


def _is_cumulative(now: _Totals, before: _Totals, replies: list[Request]) -> bool:
    """Whether totals include the earlier ones. Some versions start again at a resume or summary."""
    old, new = (Usage.total(total.usage for total in t.values()) for t in (before, now))
    if new.context < old.context or new.output < old.output:
        return False
    if output := sum(reply.usage.output for reply in replies):
        return new.output - output >= old.output
    # A reply or two may be missing from the count, so the nearer of the two readings wins.
    old_count, new_count = (sum(total.count for total in t.values()) for t in (before, now))
    return new_count - len(replies) >= old_count / 2


def _difference(now: _Totals, before: _Totals) -> list[Request]:
    added = []
    for key, total in now.items():
        old = before.get(key) or evolve(total, usage=Usage(), count=0, logged_usd=None)
        if (more := _less(total.usage, old.usage)) != Usage():
            count = max(total.count - old.count, 1)
            usd = logged_cost((total.logged_usd or 0) - (old.logged_usd or 0))
            added.append(evolve(total, usage=more, count=count, logged_usd=usd))
    return added


def _less(whole: Usage, part: Usage) -> Usage:
    return Usage(*(max(a - b, 0) for a, b in zip(astuple(whole), astuple(part), strict=True)))
