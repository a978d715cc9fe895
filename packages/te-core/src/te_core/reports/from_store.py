"""Read the sessions that the store holds."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from attrs import evolve, frozen

from te_core import damage
from te_core.accounting import accounts, tables
from te_core.accounting.accounts import Scope
from te_core.accounting.history import MODELS, NEWEST_FIRST, Cut, History, latest_version, ran_with
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Charges, Spending
from te_core.accounting.replay import Trace
from te_core.config import Settings
from te_core.context import DEFERRED, PRUNED, Context, Pruned
from te_core.hosts import Host
from te_core.mechanisms import pruning
from te_core.mechanisms.pruning import deferring, evidence, lists, replaying
from te_core.mechanisms.pruning.replaying import PastSession
from te_core.model import Catalog, CatalogItem, Log
from te_core.reports.reading import Read
from te_core.reports.report import SessionCost
from te_core.reports.selection import Selected, Selection
from te_core.repos import told_apart
from te_core.store import SessionRecord, Store, StoredValue, merges, sessions, stored_values
from te_core.store.stored_values import from_json


@frozen
class Offered:
    """The newest sized tools in the logs that reports have read. They serve only estimates."""

    items: tuple[CatalogItem, ...] = ()


OFFERED = StoredValue("reported_tools", Offered, stored_values.Scope.REPO_HOST)


@frozen
class Tail:
    """What a log holds beyond the store, which had `session` at the time."""

    session: SessionRecord
    log: Log
    read: Read


def read_store(
    title: str,
    store: Store,
    scope: Scope,
    prices: Prices,
    selection: Selection,
    context_of: Callable[[SessionRecord], Context | None],
    tails: Mapping[int, Tail],
    logs_of: Callable[[SessionRecord], Sequence[tuple[Host, Log]]] = lambda session: (),
) -> Selected:
    where, *values = scope.where("last_active")
    records = sessions.select(store, f"{where} {NEWEST_FIRST}", *values)
    more = {r.id: tails[r.id].read for r in records if _is_still_unread(r, tails)}
    records = [r for r in records if r.folded_at or r.figures_size >= 0 or r.id in more]
    stored = tables.spending_by_session(store, [record.id for record in records])
    for row, read in more.items():
        stored[row] += read.tally.spending
    spending: dict[int, list[Spending]] = {}
    earlier: list[Spending] = []
    for row, rows in stored.items():
        spending[row], outside = selection.split(rows)
        earlier += outside
    records = [record for record in records if spending.get(record.id) or not selection.is_limited]
    ids = [record.id for record in records]
    prefixes, pruned = tables.prefixes(store, ids), _pruned_in(store, ids)
    merged, known = merges.load(store), dict(store.execute("SELECT repo, label FROM repos"))
    keys = {r.repo: merged[r.repo] if merged.get(r.repo) in known else r.repo for r in records}
    labels = told_apart({key: known.get(key, key) for key in keys.values()})

    def charges(row: int) -> Charges:
        return tables.charges_of(store, row) + (more[row].tally.charges if row in more else [])

    def trace(row: int) -> Trace:
        return Trace(charges(row), prices, ran_with=ran_with(store, row), during=selection.during)

    replayable = tables.with_charges(store, ids) | {row for row in more if more[row].tally.charges}
    groups: dict[tuple[str, str], list[SessionRecord]] = defaultdict(list)
    for record in records:
        groups[record.repo, record.host].append(record)
    found, histories = {}, []
    for (repo, host), group in groups.items():
        ctx = context_of(group[0]) if selection.detail else None
        items = (pruning.catalog_of(ctx).items or ctx.load(OFFERED).items) if ctx else ()
        for record in group:
            gone = pruned[record.id].names
            offered = items if record.members is None else ()  # a roll-up's prefixes are unknown
            session = SessionCost(
                agent=host,
                repository=labels[keys[repo]],
                session_id=record.session_id,
                spending=spending.get(record.id, ()),
                members=record.members,
                prefix=prefixes.get(record.id, 0),
                items={i.name: i.tokens for i in offered if not {i.name, i.within} & {*gone}},
                logs=logs_of(record),
            )
            found[session] = record.id
        if ctx and (own := [record.id for record in group if record.id in replayable]):
            histories.append(stored_history(ctx, own, _Traces(own, trace)))
    during = evolve(scope, since=selection.start, until=selection.end)
    calls = tables.overhead(store, prices, "host", *during.where("at"))
    damaged = [*sessions.damage_in(store, ids), *(d for read in more.values() for d in read.damage)]
    return Selected(
        title=title,
        prices=prices,
        sessions=list(found),
        histories=histories,
        charges=lambda session: charges(found[session]),
        selection=selection,
        earlier=earlier,
        overhead=sum(cost.usd for cost in calls.values()),
        saved=accounts.statement(store, prices, during),
        warnings=damage.warnings(damaged),
    )


class _Traces(Sequence[Trace]):
    """Each is loaded when it is first used, which advice that was kept never needs."""

    def __init__(self, rows: Sequence[int], load: Callable[[int], Trace]) -> None:
        self._rows, self._load = rows, cache(load)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Trace]:
        return map(self._load, self._rows)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


def stored_history(ctx: Context, rows: Sequence[int], traces: Sequence[Trace]) -> History:
    """`traces` are those of the sessions `rows`: of `ctx`'s repository and agent, newest first."""
    had = [pruned.tokens for pruned in _pruned_in(ctx.store, rows).values()]
    version = latest_version(ctx)

    def cuts(settings: Settings, tools: Catalog | None) -> list[Cut | None]:
        offer = tools or pruning.catalog_of(ctx)
        if not tools and not offer.tokens:
            offer = Catalog(items=ctx.load(OFFERED).items, version=version)
        past = _past_sessions(ctx, dict(zip(rows, traces, strict=True)), offer)
        fails = not tools and deferring.has_failed(ctx)
        deferral = None if fails else ctx.host.info.deferral
        whole = replaying.cuts(past, settings, deferral, lists.marks(ctx).kept)
        return [cut and _beyond(cut, n, settings) for cut, n in zip(whole, had, strict=False)]

    return History(
        host=ctx.host,
        version=version,
        traces=traces,
        cuts=cuts,
        pruned_now=any(had[:1]) or bool(lists.applied(ctx)),
        settings=ctx.settings,
        models=ctx.load(MODELS).ids,
        tool_state=(pruning.catalog_of(ctx).tokens, *sorted(lists.marks(ctx).kept)),
    )


def _past_sessions(ctx: Context, traces: dict[int, Trace], offer: Catalog) -> list[PastSession]:
    """Those of `traces` in order, and then the repository's others, which are evidence too."""
    used = evidence.used_by_session(ctx)
    sql = "SELECT id, started, last_active, prompts FROM sessions WHERE repo = ? AND host = ?"
    others = (
        PastSession(began=began, ended=ended, prompts=prompts, used=used[row], offer=offer)
        for row, began, ended, prompts in ctx.store.rows(sql, ctx.repo.key, ctx.host.name)
        if row in used and row not in traces
    )
    own = (PastSession.of(t.charges, used.get(row, ()), offer) for row, t in traces.items())
    return [*own, *others]


def _beyond(whole: Cut, had: int, settings: Settings) -> Cut:
    """What is left of `whole` for a session that already went without `had` tokens."""
    pruned = whole.pruned if settings.toolprune == "auto" else 0
    deferred = max(whole.deferred - max(had - pruned, 0), 0)
    if had:  # its log holds the requests that loaded tools, and the tries of pruned ones
        whole = Cut(whole.pruned)
    return whole._replace(pruned=max(whole.pruned - had, 0), deferred=deferred)


def _is_still_unread(record: SessionRecord, tails: Mapping[int, Tail]) -> bool:
    """False also where an ingest has stored the tail since it was read."""
    then = tails[record.id].session if record.id in tails else None
    return bool(then and (then.cursor, then.folded_size) == (record.cursor, record.folded_size))


def _pruned_in(store: Store, ids: Sequence[int]) -> dict[int, Pruned]:
    """What each session already went without, pruned or deferred."""
    sql = f"SELECT session, value FROM slots WHERE name IN (?, ?) AND {tables.AMONG}"
    found = dict.fromkeys(ids, Pruned())
    for session, value in store.execute(sql, PRUNED.name, DEFERRED.name, json.dumps(ids)):
        before, more = found[session], from_json(value, Pruned) or Pruned()
        found[session] = Pruned(before.names + more.names, before.tokens + more.tokens)
    return found
