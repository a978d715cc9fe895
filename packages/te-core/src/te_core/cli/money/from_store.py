"""The books of the sessions that have been ingested."""

from __future__ import annotations

from collections import defaultdict

from attrs import evolve

from te_core.accounting.pricing import Prices
from te_core.cli.app import App
from te_core.cli.money.books import Books, Selection, start_of
from te_core.context import Context
from te_core.costs import history, tables
from te_core.costs.report import SessionCost
from te_core.costs.summary import stored_history
from te_core.mechanisms import pruning
from te_core.mechanisms.pruning import lists
from te_core.model import Refusal
from te_core.store import SessionRecord, sessions


def read_store(app: App, selection: Selection) -> Books:
    store, prices = app.runtime().store, Prices.load(app.root)
    where, values = _scope(app, selection)
    records = sessions.select(store, f"folded_at > 0 AND {where} {history.NEWEST_FIRST}", *values)
    stored = history.spending_by_session(store, [record.id for record in records])
    spending = {session: selection.within(rows) for session, rows in stored.items()}
    records = [record for record in records if spending.get(record.id) or not selection.since]
    ids = [record.id for record in records]
    prefixes, pruned = history.prefixes(store, ids), history.pruned_in(store, ids)
    traces = history.stored_traces(store, prices, ids, selection.replayed)
    labels = dict(store.execute("SELECT repo, label FROM repos"))

    groups: dict[tuple[str, str], list[SessionRecord]] = defaultdict(list)
    for record in records:
        groups[record.repo, record.host].append(record)
    found, histories = {}, []
    for (repo, host), group in groups.items():
        ctx = _context(app, group[0])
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
        if ctx and (own := {r.id: traces[r.id] for r in group if r.id in traces}):
            past = stored_history(ctx, own, pruning.expected_tokens)
            # A list that no session has run under yet is no longer something to suggest.
            histories.append(evolve(past, pruned_now=past.pruned_now or bool(lists.applied(ctx))))
    since = start_of(selection.since)
    sql = f"SELECT total(effective) FROM overhead WHERE {where} AND at >= ?"
    title = "every repository" if selection.everywhere else app.repo.label
    return Books(
        title=f"{title} ({app.named_host.name})" if app.named_host else title,
        prices=prices,
        sessions=list(found),
        histories=histories,
        charges=lambda session: tables.charges_of(store, found[session]),
        overhead=store.value(sql, *values, since),
    )


def _scope(app: App, selection: Selection) -> tuple[str, list[str]]:
    wanted = {} if selection.everywhere else {"repo": app.repo.key}
    if app.named_host:
        wanted["host"] = app.named_host.name
    return " AND ".join(f"{column} = ?" for column in wanted) or "1", list(wanted.values())


def _context(app: App, newest: SessionRecord) -> Context | None:
    """None if the agent's adapter has since been removed: its costs still count."""
    try:
        host = app.plugins.host(newest.host)
    except Refusal:
        return None
    runtime = app.runtime()
    repo = app.repo if newest.repo == app.repo.key else runtime.repository_of(newest, app.env)
    return runtime.context(app.env, host, repo)
