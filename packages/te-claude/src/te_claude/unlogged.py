"""The summary requests of compactions, which no `assistant` row records.

At exit the agent writes a `cost-state` row with running totals. What those hold beyond the logged
requests is what the compactions cost.
"""

from __future__ import annotations

from typing import Any

from attrs import astuple, define, evolve, field

from te_claude.usage import from_summary, minus
from te_core import Purpose, Request, Usage
from te_core.logfiles import Row, as_dict

_MARGIN_TOKENS = 30_000
_NONE = Usage()


@define
class Unlogged:
    logged: dict[str, Usage] = field(factory=dict)
    """By model."""
    compactions: list[tuple[str, float, int]] = field(factory=list)
    """Those not charged yet: id, time, and the size of the context before."""
    _latest: dict[str, Request] = field(factory=dict)
    _totals: Row | None = None

    @classmethod
    def restored(cls, stored: Row) -> Unlogged:
        logged = {model: Usage(*counts) for model, counts in stored.get("logged", {}).items()}
        latest = {
            agent: Request(id=identity, at=0, model=model, usage=Usage(*counts), agent=agent)
            for agent, (identity, model, counts) in stored.get("latest", {}).items()
        }
        return cls(logged, [tuple(entry) for entry in stored.get("compactions", [])], latest)

    def stored(self) -> dict[str, Any]:
        logged = {model: astuple(usage) for model, usage in self.logged.items()}
        latest = {agent: (r.id, r.model, astuple(r.usage)) for agent, r in self._latest.items()}
        return {"logged": logged, "compactions": list(self.compactions), "latest": latest}

    def add(self, request: Request) -> None:
        """A response's rows follow each other, and each repeats its usage."""
        total = self.logged.get(request.model, _NONE) + request.usage
        before = self._latest.get(request.agent)
        repeat = before is not None and before.id == request.id
        self.logged[request.model] = minus(total, before.usage) if before and repeat else total
        self._latest[request.agent] = request
        self._totals = None

    @property
    def has_totals(self) -> bool:
        """Whether the log ends in the totals, as it does once the agent has left."""
        return self._totals is not None

    def add_compaction(self, identity: str, at: float, tokens_before: int) -> None:
        self.compactions.append((identity, at, tokens_before))
        self._totals = None

    def add_totals(self, row: Row) -> None:
        self._totals = as_dict(row.get("modelUsage"))

    def request(self) -> Request | None:
        """Ask at the end of the log, once every subagent's requests have been added too."""
        main = self._latest.get("")
        if self._totals is None or not self.compactions:
            return None
        model = main.model if main else max(self.logged, key=self._size, default="")
        # The totals' key for a long-context model ends in `[1m]`.
        parts = [
            from_summary(as_dict(u)) for m, u in self._totals.items() if m.split("[")[0] == model
        ]
        extra = minus(Usage.total(parts), self.logged.get(model, Usage()))
        compactions, self.compactions = self.compactions, []
        self.logged[model] = self.logged.get(model, Usage()) + extra
        # A fork inherits totals for rows that it may not have copied: those are not this log's.
        ceiling = sum(2 * tokens + _MARGIN_TOKENS for _, _, tokens in compactions)
        if min(astuple(extra)[:4]) < 0 or not 0 < extra.context <= ceiling:
            return None
        identity, at, _ = compactions[-1]
        return Request(
            id=f"summary:{identity}",
            at=at,
            model=model,
            usage=evolve(
                extra, cache_write_1h=max(min(extra.cache_write_1h, extra.cache_write), 0)
            ),
            purpose=Purpose.COMPACTION,
            count=len(compactions),
        )

    def _size(self, model: str) -> int:
        return self.logged[model].context
