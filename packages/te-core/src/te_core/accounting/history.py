"""The sessions of one agent in one repository, from which `auto` values are chosen."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from statistics import median_high
from typing import Any, NamedTuple, Protocol

from attrs import evolve, field, frozen

from te_core.accounting import starts, tables
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Charges
from te_core.accounting.replay import BEST, MIDDLE, WORST, Replay, Trace, assumed_from
from te_core.config import Settings
from te_core.context import Context
from te_core.hosts import Host
from te_core.model import Catalog, HostInfo
from te_core.store import Scope, Store, StoredValue

# `auto` goes by the newest sessions: they show today's habits, and choosing stays quick.
RECENT_REQUESTS = 5000
NEWEST_FIRST = "ORDER BY last_active DESC, id DESC"
_REWORK_STEP = 10_000
_PREFIX_SESSIONS = 5


@frozen
class Models:
    """The ids that the agent last listed for the provider in use."""

    ids: tuple[str, ...] = ()
    version: str | None = None
    """That of the agent, if it had to be asked for them."""


MODELS = StoredValue("accounting.models", Models, Scope.HOST)


class Cut(NamedTuple):
    """The tokens that come off a request. None of them counts twice."""

    pruned: int
    deferred: int = 0
    missed: tuple[str, ...] = ()
    """What the session used, though it would have been pruned."""
    loads: int = 0
    """How many deferred tools it used, each of which takes a request to load."""


class Choosing(Protocol):
    name: str

    def apply(self, charges: Charges, value: Any, replay: Replay) -> Charges: ...

    def evidence(self, trace: Trace, replay: Replay) -> Trace: ...

    def choose(
        self, earlier: Sequence[Trace], saving: Callable[[Any], float], host: HostInfo
    ) -> Any: ...


@frozen(kw_only=True)
class History:
    host: Host
    version: str = ""
    """The agent's, in the newest session that shows it."""
    traces: Sequence[Trace]
    """Newest first."""
    cuts: Callable[[Settings, Catalog | None], Sequence[Cut | None]] = field()
    """For each trace, what more would come off a request. None if sizes are unknown."""
    tools: Catalog | None = None
    """For `cuts`: what every session is taken to have been offered, whatever its log shows."""
    pruned_now: bool = False
    """Pruning or deferral is applied already."""
    settings: Settings | None = None
    """Those of its repository, where that is known."""
    models: tuple[str, ...] = ()
    """Those that the agent has, where that is known."""
    tool_state: tuple[object, ...] = ()
    """It changes with the tools on offer, and with those that the person keeps."""

    @cuts.default
    def _unknown_sizes(self) -> Callable[..., Sequence[Cut | None]]:
        return lambda *_: [None] * len(self.traces)

    def cutting(self, tokens: int) -> History:
        """As if pruning took just `tokens` off every session's requests, and deferral none."""
        return evolve(self, cuts=lambda *_: [Cut(tokens)] * len(self.traces))

    def on(self, model: str) -> History:
        """As if every request had gone to `model`."""
        traces = [
            evolve(t, charges=[c.on(model) for c in t.charges], remembered={}) for t in self.traces
        ]
        return evolve(self, traces=traces)

    def replay(self, prices: Prices, settings: Settings, assumptions: Assumptions) -> Replay:
        return Replay(
            host=self.host,
            version=self.version,
            models=self.models,
            prices=prices,
            settings=settings,
            assumptions=assumptions,
        )

    def usual_prefix(self, before: Trace | None = None) -> int:
        """The first request of the latest sessions, or of those before `before`. 0 if unknown."""
        sizes = (trace.sizes[0] for trace in self._ended(before) if trace.sizes)
        return median_high(list(islice(sizes, _PREFIX_SESSIONS)) or [0])

    def _ended(self, before: Trace | None) -> Iterator[Trace]:
        began = before.charges[0].at if before else float("inf")
        return (trace for trace in self.traces if trace.charges[-1].at < began)

    def choice(self, lever: Choosing, replay: Replay, before: Trace | None = None) -> Any:
        """The value of `auto` for the next session, or for `before` when it began."""
        earlier = _recent(self._ended(before))
        assumed = replay.assumptions
        if assumed.measured_from or assumed.tried_at:  # from later sessions too
            usual = Assumptions(summary=assumed.summary, extra_requests=assumed.extra_requests)
            assumed = assumed_from(earlier, usual)
            # Rounded up, so that the sessions of a long history can share their replays.
            mid, high = (
                -(-n // _REWORK_STEP) * _REWORK_STEP for n in (assumed.rework, assumed.rework_high)
            )
            assumed = evolve(
                assumed.with_rework(mid), rework_high=high, measured_from=assumed.measured_from > 0
            )
        replays = [evolve(replay, assumptions=assumed, outlook=o) for o in (BEST, MIDDLE, WORST)]
        earlier = [lever.evidence(trace, replay) for trace in earlier]
        reworks = (assumed.rework, assumed.rework_high, assumed.measured_from)

        def saving(value: Any, outlook: int = WORST) -> float:
            key = (lever.name, value, outlook, *reworks)
            for trace in earlier:
                if key not in trace.remembered:
                    replayed = lever.apply(trace.charges, value, replays[outlook])
                    cost = trace.cost if replayed is trace.charges else trace.cost_of(replayed)
                    trace.remembered[key] = trace.cost.usd - cost.usd
            return float(sum(trace.remembered[key] for trace in earlier))

        return lever.choose(earlier, saving, self.host.info)


def pooled(histories: Sequence[History]) -> History:
    """One agent's histories as one, to describe them. Nothing should be chosen from it."""
    newest = max(histories, key=lambda h: h.traces[0].charges[-1].at if h.traces else 0)
    return evolve(
        histories[0],
        version=newest.version,
        traces=[trace for history in histories for trace in history.traces],
        cuts=lambda *given: [cut for history in histories for cut in history.cuts(*given)],
    )


def stored_traces(ctx: Context, prices: Prices, requests: float = float("inf")) -> dict[int, Trace]:
    """This repository's and agent's newest sessions that hold `requests`, by their row's id."""
    sql = f"SELECT id FROM sessions WHERE repo = ? AND host = ? {NEWEST_FIRST}"
    traces: dict[int, Trace] = {}
    for (session,) in ctx.store.rows(sql, ctx.repo.key, ctx.host.name):
        if requests <= 0:
            break
        if charges := tables.charges_of(ctx.store, session):
            traces[session] = Trace(charges, prices, ran_with=ran_with(ctx.store, session))
            requests -= len(charges)
    return traces


def ran_with(store: Store, session: int) -> Mapping[str, Any]:
    begun = starts.of_session(store, session)
    return begun[0].values if begun and not begun[0].resumed else {}


def latest_version(ctx: Context) -> str:
    """The agent's version in this repository's newest session that shows one."""
    sql = "SELECT version FROM sessions WHERE repo = ? AND host = ? AND version != ''"
    return ctx.store.value(f"{sql} {NEWEST_FIRST} LIMIT 1", ctx.repo.key, ctx.host.name) or ""


def _recent(traces: Iterable[Trace]) -> list[Trace]:
    found, held = [], 0
    for trace in traces:
        if held >= RECENT_REQUESTS:
            break
        found.append(trace)
        held += len(trace.charges)
    return found
