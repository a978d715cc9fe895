"""Count each request once, from three sources that overlap.

The database has a row for each request. Newer logs have a record for each too. Older logs have only
running totals, written when a process shuts down, and those count only for a run of the program
that neither other source itemises.

The sources share no id. So a request is named by its place: the n-th of one agent in one run.
"""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from attrs import astuple, evolve

from te_core import Purpose, Request, Usage
from te_core.adapting import token_count
from te_core.logfiles import Row, as_count, as_dict, as_text, seconds

COUNTS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
_MAX_RUN_REQUESTS = 20_000
_Totals = dict[tuple[str, str], tuple[int, Usage]]
"""Requests and their usage, by agent and model."""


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
    )


class RequestCounter:
    """Gives each request of a session once. Every row of its log passes through `read`, in order.

    `stored_until` carries over between readings: the time of the last row taken from the database.
    """

    def __init__(self, session_id: str, stored: Iterable[Request], stored_until: float) -> None:
        self.stored_until = self._known_until = stored_until
        self._session_id = session_id
        self._stored = deque(stored)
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

    def stored_since(self) -> Iterator[Request]:
        """Those past the log's end. After a shutdown they wait for their run to be logged."""
        return self.stored_before(0 if self._over else math.inf)

    def read(self, row: Row, at: float) -> list[Request]:
        kind, data = row.get("type"), as_dict(row.get("data"))
        if request := logged_request(row):
            return self._itemise(request, self._in_log)
        if kind in ("session.start", "session.resume"):
            self._begin_run(at)
        elif kind == "assistant.message" and (call := as_text(data.get("apiCallId"))):
            self._responses[call] = as_text(row.get("agentId"))
        elif kind == "session.compaction_start":
            self._compacted = True
        elif kind == "session.shutdown":
            now = _totals(data)
            added = _difference(now, self._totals if self._carries_on(now) else {})
            self._totals, self._over = now, True
            return [] if self._itemised else list(self._totalled(added, at))
        return []

    def _begin_run(self, at: float) -> None:
        self._began = at
        self._itemised = bool(self._known_until) and self._known_until >= at
        self._compacted = self._over = False
        self._responses: dict[str, str] = {}
        self._in_database: Counter[str] = Counter()
        self._in_log: Counter[str] = Counter()

    def _name(self, series: str, number: int) -> str:
        return f"{self._session_id}:{self._began:.3f}:{series}:{number}"

    def _itemise(self, request: Request, source: Counter[str]) -> list[Request]:
        """The request under its name, unless the other source has got that far already."""
        is_work = request.purpose is Purpose.WORK
        series = request.agent if is_work else request.purpose.value
        self._itemised |= is_work
        given = max(self._in_database[series], self._in_log[series])
        source[series] += 1
        if source[series] <= given or request.usage == Usage():  # zeros: nothing was reported
            return []
        return [evolve(request, id=self._name(series, source[series]))]

    def _carries_on(self, now: _Totals) -> bool:
        """Totals run on over a resume, but some versions start them again at a compaction."""
        before, after = (sum(count for count, _ in t.values()) for t in (self._totals, now))
        return after >= before + (len(self._responses) if self._compacted else 0)

    def _totalled(self, added: _Totals, at: float) -> Iterator[Request]:
        """One record for each total, and empty ones that take the names of its other requests.

        Those keep a later reading, which has the database, from counting the same requests again.
        """
        # Totals that began again at a compaction cover the run's last requests only.
        passed = Counter(self._responses.values() if self._compacted else ())
        for (agent, _), (count, _) in added.items():
            passed[agent] = max(passed[agent] - count, 0)
        for (agent, model), (count, usage) in added.items():
            first = passed[agent] + 1
            passed[agent] += count
            name = self._name(agent, first)
            total = Request(id=name, at=at, model=model, usage=usage, agent=agent, count=count)
            yield total
            empty = evolve(total, usage=Usage(), count=0, purpose=Purpose.ASIDE)
            for number in range(first + 1, first + min(count, _MAX_RUN_REQUESTS)):
                yield evolve(empty, id=self._name(agent, number))


def _difference(now: _Totals, before: _Totals) -> _Totals:
    added = {}
    for key, (count, usage) in now.items():
        old_count, old = before.get(key, (0, Usage()))
        more = Usage(*(max(a - b, 0) for a, b in zip(astuple(usage), astuple(old), strict=True)))
        if more != Usage():
            added[key] = (max(count - old_count, 1), more)
    return added


def _totals(shutdown: Row) -> _Totals:
    agents = as_dict(shutdown.get("agentMetrics")) or {"main": shutdown}
    return {
        ("" if agent == "main" else agent, model): (
            as_count(as_dict(as_dict(metrics).get("requests")).get("count")),
            usage_of(as_dict(metrics).get("usage")),
        )
        for agent, share in agents.items()
        for model, metrics in as_dict(as_dict(share).get("modelMetrics")).items()
    }
