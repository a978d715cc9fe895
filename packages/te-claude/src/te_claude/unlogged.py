"""Work out the requests that no `assistant` row records, from the totals written at exit.

A `cost-state` row holds running totals by model. What they hold beyond the logged requests went to
compactions' summaries, and to requests beside the conversation: web searches, titles and the like.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import astuple, define, evolve, field

from te_claude.usage import dollars, from_summary, minus
from te_core import Purpose, Request, Usage
from te_core.adapting import token_count
from te_core.logfiles import Row, as_dict

_NONE = Usage()
_SUMMARY_PROMPT_TOKENS = 2000
_MARGIN_TOKENS = 30_000
# How many requests a remainder stands for is not logged. None is taken to be longer than this.
_LONGEST_ASIDE = 100_000


@define
class Unlogged:
    logged: dict[str, Usage] = field(factory=dict)
    """By model, as is `searches`."""
    searches: dict[str, int] = field(factory=dict)
    compactions: list[tuple[str, float, int]] = field(factory=list)
    """Those not charged yet: id, time, and the size of the context before."""
    inherited: bool = False
    """The log is a fork's, whose first totals also cover rows that it has not copied."""
    first_id: str = ""
    """A fork copies this, so the requests that are named after it count once."""
    asides: int = 0
    _latest: dict[str, list[Request]] = field(factory=dict)
    """The requests of each agent's last response."""
    _totals: Row | None = None

    @classmethod
    def restored(cls, stored: Row) -> Unlogged:
        latest = {
            agent: [Request(id=identity, at=0, model=model, usage=Usage(*counts))]
            for agent, (identity, model, counts) in stored.get("latest", {}).items()
        }
        latest |= {
            agent: [Request(**(one | {"usage": Usage(*one["usage"])})) for one in response]
            for agent, response in stored.get("responses", {}).items()
        }
        return cls(
            logged={model: Usage(*counts) for model, counts in stored.get("logged", {}).items()},
            searches=dict(stored.get("searches", {})),
            compactions=[tuple(entry) for entry in stored.get("compactions", [])],
            # An older cursor does not say whether the log is a fork's.
            inherited=stored.get("inherited", bool(stored)),
            first_id=stored.get("first_id", ""),
            asides=stored.get("asides", 0),
            latest=latest,
        )

    def stored(self) -> Row:
        kept = ("id", "at", "model", "tier", "region", "searches")
        return {
            "logged": {model: astuple(usage) for model, usage in self.logged.items()},
            "searches": dict(self.searches),
            "compactions": list(self.compactions),
            "inherited": self.inherited,
            "first_id": self.first_id,
            "asides": self.asides,
            "responses": {
                agent: [{k: getattr(r, k) for k in kept} | {"usage": astuple(r.usage)} for r in rs]
                for agent, rs in self._latest.items()
            },
        }

    def add(self, response: list[Request]) -> None:
        """A response's rows follow each other, and each replaces the usage of the one before."""
        first = response[0]
        before = self._latest.get(first.agent, [])
        for request in before if before and before[0].id == first.id else ():
            self._count(request.model, minus(_NONE, request.usage), -request.searches)
        for request in response:
            self._count(request.model, request.usage, request.searches)
        self._latest[first.agent] = response
        self.first_id = self.first_id or first.id
        self._totals = None

    @property
    def has_totals(self) -> bool:
        """Whether the log ends in the totals, as it does once the agent has left."""
        return self._totals is not None

    def add_compaction(self, identity: str, at: float, tokens_before: int) -> None:
        self.inherited |= not self.logged  # a fork copies rows from the last compaction on
        self.compactions.append((identity, at, tokens_before))
        self._totals = None

    def add_totals(self, row: Row) -> None:
        self._totals = as_dict(row.get("modelUsage"))

    def requests(self) -> Iterator[Request]:
        """Ask at the end of the log, once every subagent's requests have been added too."""
        if self._totals is None or not self._latest:
            return
        main = (self._latest.get("") or next(iter(self._latest.values())))[0]
        for model, entries in self._totals_by_model(self._totals).items():
            cost = None if model in self.logged else _cost(entries)
            extra = minus(Usage.total(map(from_summary, entries)), self.logged.get(model, _NONE))
            searches = sum(token_count(entry.get("webSearchRequests")) for entry in entries)
            searches -= self.searches.get(model, 0)
            self._count(model, extra, searches)
            if min(astuple(extra)[:4]) < 0:
                continue  # a run that crashed left rows, but added nothing to the totals
            extra = evolve(
                extra, cache_write_1h=max(min(extra.cache_write_1h, extra.cache_write), 0)
            )
            if model == main.model and (summary := self._summary(main, extra, searches)):
                extra = minus(extra, summary.usage)
                yield summary
            if not self.inherited and (extra.context or extra.output):
                self.asides += 1
                yield Request(
                    id=f"unlogged:{self.first_id}:{self.asides}",
                    at=main.at,
                    model=model,
                    usage=extra,
                    purpose=Purpose.ASIDE,
                    count=1 + extra.context // _LONGEST_ASIDE,
                    region=main.region,
                    searches=max(searches, 0),
                    logged_usd=cost,
                )
        self.compactions, self.inherited = [], False

    def _summary(self, main: Request, extra: Usage, searches: int) -> Request | None:
        """The compactions' part of `extra`: all of it, unless other requests are evident."""
        sizes = [tokens for _, _, tokens in self.compactions]
        if not sizes or not extra.context:
            return None
        if searches > 0 or extra.context > sum(2 * size + _MARGIN_TOKENS for size in sizes):
            if self.inherited:
                return None
            extra = _first_tokens(extra, sum(size + _SUMMARY_PROMPT_TOKENS for size in sizes))
        identity, at, _ = self.compactions[-1]
        return Request(
            id=f"summary:{identity}",
            at=at,
            model=main.model,
            usage=extra,
            purpose=Purpose.COMPACTION,
            count=len(sizes),
            tier=main.tier,
            region=main.region,
        )

    def _totals_by_model(self, totals: Row) -> dict[str, list[Row]]:
        """Totals name a model as it was asked for, and rows as the provider answered."""
        found: dict[str, list[Row]] = {}
        for name, entry in totals.items():
            found.setdefault(name.removesuffix("[1m]"), []).append(as_dict(entry))
        sizes = {n: Usage.total(map(from_summary, entries)).context for n, entries in found.items()}
        for model in sorted(self.logged.keys() - found, key=lambda m: -self.logged[m].context):
            fits = [n for n in found.keys() - self.logged if sizes[n] >= self.logged[model].context]
            if not fits:
                return {}  # its tokens lie under some other name, and would count twice
            found[model] = found.pop(min(fits, key=lambda name: (sizes[name], name)))
        return found

    def _count(self, model: str, usage: Usage, searches: int) -> None:
        self.logged[model] = self.logged.get(model, _NONE) + usage
        self.searches[model] = self.searches.get(model, 0) + searches


def _first_tokens(usage: Usage, tokens: int) -> Usage:
    """The part of `usage` that a conversation of this size accounts for, cached tokens first."""
    read = min(usage.cache_read, tokens)
    written = min(usage.cache_write, tokens - read)
    fresh = min(usage.input, tokens - read - written)
    output = usage.output * (read + written + fresh) // usage.context
    return Usage(fresh, read, written, output, min(usage.cache_write_1h, written))


def _cost(entries: list[Row]) -> float | None:
    return sum(dollars(entry.get("costUSD")) or 0 for entry in entries) or None
