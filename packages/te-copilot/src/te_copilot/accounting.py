"""Counting each request once, from three sources that overlap.

The store has a row for each request. Newer logs have a record for each too. Older logs have only
running totals, written when a process shuts down, and those count only for a run of the program
that neither other source itemises.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Iterator

from attrs import astuple, evolve

from te_copilot.usage_store import usage_of
from te_core import Purpose, Request, Usage
from te_core.logfiles import Row, as_count, as_dict, as_text, seconds

_Totals = dict[tuple[str, str], tuple[int, Usage]]
"""Requests and their usage, by agent and model."""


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


class Accounts:
    """One reading of a session's usage. Every row of its log passes through `read`, in order.

    Two times carry over between readings, in case the store has come or gone meanwhile:
    `stored_until`, of the last row taken from it, and `totalled_until`, of the last total used.
    """

    def __init__(
        self, session_id: str, stored: Iterable[Request], stored_until: float, totalled_until: float
    ) -> None:
        self.stored_until, self.totalled_until = stored_until, totalled_until
        self._session_id = session_id
        self._known_until = stored_until
        in_store: Counter[Usage] = Counter()
        self._stored = deque(self._named(request, in_store) for request in stored)
        self._in_log: Counter[Usage] = Counter()
        self._given: set[str] = set()
        self._totals: _Totals = {}
        self._begin_run(0)

    def stored_before(self, at: float) -> Iterator[Request]:
        """The store's requests up to that time that no reading has given yet."""
        while self._stored and self._stored[0].at <= at:
            request = self._stored.popleft()
            if request.at <= self.totalled_until:
                continue
            self.stored_until = max(self.stored_until, request.at)
            if self._is_first(request) and request.at >= self._known_until:
                yield request

    def read(self, row: Row, at: float) -> list[Request]:
        kind, data = row.get("type"), as_dict(row.get("data"))
        if request := logged_request(row):
            request = self._named(request, self._in_log)
            return [request] if self._is_first(request) else []
        if kind in ("session.start", "session.resume"):
            self._begin_run(at)
        elif kind == "assistant.message" and (call := as_text(data.get("apiCallId"))):
            self._responses.add(call)
        elif kind == "session.compaction_start":
            self._compacted = True
        elif kind == "session.shutdown":
            return self._shut_down(data, at)
        return []

    def _begin_run(self, at: float) -> None:
        self._began = at
        self._itemised = bool(self._known_until) and self._known_until >= at
        self._compacted = False
        self._responses: set[str] = set()

    def _named(self, request: Request, earlier: Counter[Usage]) -> Request:
        """The store and the log share no id, so both name a request after its figures."""
        earlier[request.usage] += 1
        figures = "-".join(map(str, astuple(request.usage)))
        return evolve(request, id=f"{self._session_id}:{figures}:{earlier[request.usage]}")

    def _is_first(self, request: Request) -> bool:
        if request.purpose is Purpose.WORK and request.at >= self._began:
            self._itemised = True
        first = request.id not in self._given
        self._given.add(request.id)
        return first and request.usage != Usage()  # all zeros: the provider reported nothing

    def _shut_down(self, data: Row, at: float) -> list[Request]:
        now = _totals(data)
        before = self._totals if self._carries_on(now) else {}
        self._totals = now
        if self._itemised:
            return []
        added = []
        for (agent, model), (count, usage) in now.items():
            old_count, old = before.get((agent, model), (0, Usage()))
            more = Usage(
                *(max(a - b, 0) for a, b in zip(astuple(usage), astuple(old), strict=True))
            )
            if more != Usage():
                name = f"{self._session_id}:total:{at}:{agent}:{model}"
                count = max(count - old_count, 1)
                added.append(
                    Request(id=name, at=at, model=model, usage=more, agent=agent, count=count)
                )
        if added:
            self.totalled_until = max(self.totalled_until, at)
        return added

    def _carries_on(self, now: _Totals) -> bool:
        """Totals run on over a resume, but some versions start them again at a compaction."""
        before, after = (sum(count for count, _ in t.values()) for t in (self._totals, now))
        return after >= before + (len(self._responses) if self._compacted else 0)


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
