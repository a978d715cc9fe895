"""Read the sessions that the store holds."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Sequence

from attrs import evolve

from te_core import damage
from te_core.accounting import tables
from te_core.accounting.accounts import Scope
from te_core.accounting.history import NEWEST_FIRST, Cut, History, latest_version, stored_traces
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import Trace
from te_core.config import Settings
from te_core.context import DEFERRED, PRUNED, Context, Pruned
from te_core.mechanisms import pruning
from te_core.mechanisms.pruning import lists
from te_core.reports.report import SessionCost
from te_core.reports.selection import Selected, Selection
from te_core.store import SessionRecord, Store, sessions
from te_core.store.stored_values import from_json


def read_store(
    title: str,
    store: Store,
    scope: Scope,
    prices: Prices,
    selection: Selection,
    context_of: Callable[[SessionRecord], Context | None],
) -> Selected:
    where, *values = scope.where("folded_at")
    records = sessions.select(store, f"folded_at > 0 AND {where} {NEWEST_FIRST}", *values)
    stored = tables.spending_by_session(store, [record.id for record in records])
    spending = {session: selection.within(rows) for session, rows in stored.items()}
    records = [record for record in records if spending.get(record.id) or not selection.since]
    ids = [record.id for record in records]
    prefixes, pruned = tables.prefixes(store, ids), _pruned_in(store, ids)
    labels = dict(store.execute("SELECT repo, label FROM repos"))

    groups: dict[tuple[str, str], list[SessionRecord]] = defaultdict(list)
    for record in records:
        groups[record.repo, record.host].append(record)
    found, histories = {}, []
    for (repo, host), group in groups.items():
        ctx = context_of(group[0])
        items = pruning.catalog_of(ctx).items if ctx else ()
        for record in group:
            gone = pruned[record.id].names
            offered = items if record.members is None else ()  # a roll-up's prefixes are unknown
            session = SessionCost(
                agent=host,
                repository=labels.get(repo, repo),
                session_id=record.session_id,
                spending=spending.get(record.id, ()),
                members=record.members,
                prefix=prefixes.get(record.id, 0),
                items={i.name: i.tokens for i in offered if not {i.name, i.within} & {*gone}},
            )
            found[session] = record.id
        if ctx and selection.replays:
            traces = {s: trace for s, trace in stored_traces(ctx, prices).items() if s in pruned}
            histories += [stored_history(ctx, traces)] if traces else []
    calls = tables.overhead(
        store, prices, "host", *evolve(scope, since=selection.start).where("at")
    )
    return Selected(
        title=title,
        prices=prices,
        sessions=list(found),
        histories=histories,
        charges=lambda session: tables.charges_of(store, found[session]),
        overhead=sum(cost.usd for cost in calls.values()),
        warnings=damage.warnings(sessions.damage_in(store, ids)),
    )


def stored_history(ctx: Context, traces: dict[int, Trace]) -> History:
    """`traces` are of `ctx`'s repository and agent, by session, newest first."""
    had = [pruned.tokens for pruned in _pruned_in(ctx.store, list(traces)).values()]

    def cuts(settings: Settings) -> list[Cut | None]:
        whole = pruning.expected_cut(evolve(ctx, settings=settings))
        return [whole and _beyond(whole, tokens, settings) for tokens in had]

    return History(
        host=ctx.host,
        version=latest_version(ctx),
        traces=list(traces.values()),
        cuts=cuts,
        pruned_now=any(had[:1]) or bool(lists.applied(ctx)),
    )


def _beyond(whole: Cut, had: int, settings: Settings) -> Cut:
    """What is left of `whole` for a session that already went without `had` tokens."""
    pruned = whole.pruned if settings.toolprune == "auto" else 0
    return Cut(max(whole.pruned - had, 0), max(whole.deferred - max(had - pruned, 0), 0))


def _pruned_in(store: Store, ids: Sequence[int]) -> dict[int, Pruned]:
    """What each session already went without, pruned or deferred."""
    sql = f"SELECT session, value FROM slots WHERE name IN (?, ?) AND {tables.AMONG}"
    found = dict.fromkeys(ids, Pruned())
    for session, value in store.execute(sql, PRUNED.name, DEFERRED.name, json.dumps(ids)):
        before, more = found[session], from_json(value, Pruned) or Pruned()
        found[session] = Pruned(before.names + more.names, before.tokens + more.tokens)
    return found
