"""Ingesting: reading what is new in sessions' logs, and letting each mechanism learn from it."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from typing import Any

from attrs import evolve

from te_core.accounting import tables
from te_core.batches import Batch, read_batches
from te_core.context import Context
from te_core.logfiles import AT_REST_SECONDS
from te_core.model import Log, Refusal
from te_core.runtime import installed, opt_outs, registry, upkeep
from te_core.runtime.services import Runtime
from te_core.safe_files import locked
from te_core.store import SessionRecord, Store, rollups, sessions

STILL_SECONDS = AT_REST_SECONDS
MISSING_LOG_SECONDS = 7 * 86400
LOCK_SECONDS = 240
# Agents write their last rows after the last hook, so recent sessions are looked at again.
_RECENT_SESSIONS = 20
_SETTLING_SECONDS = 0.4
_OF_THIS_HOST = "repo = ? AND host = ? AND live AND NOT unreadable"


def is_overdue(ctx: Context) -> bool:
    """Whether another session of this repository and host ended, or fell silent, unread."""
    over = "(ended OR abs(? - last_active) > ?)"
    where = f"{_OF_THIS_HOST} AND last_active > folded_at AND {over} LIMIT 1"
    values = (ctx.repo.key, ctx.host.name, ctx.now, STILL_SECONDS)
    return bool(sessions.select(ctx.store, where, *values))


@contextlib.contextmanager
def exclusive(ctx: Context) -> Iterator[None]:
    """Ingests of one repository and host never overlap."""
    folder = ctx.root.folder(ctx.root.repo(ctx.repo.key) / ctx.host.name)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / "fold.lock", LOCK_SECONDS))
        except TimeoutError:
            raise Refusal(f"another ingest of {ctx.repo.label} is still running") from None
        yield


def ingest_after_hook(runtime: Runtime, ctx: Context) -> None:
    time.sleep(_SETTLING_SECONDS)
    ingest_due(runtime, ctx)


def ingest_due(runtime: Runtime, ctx: Context, *, between_turns: bool = False) -> int:
    """Ingest what is due in `ctx`'s repository and host, oldest first. Counts the sessions."""
    ingested = 0
    with exclusive(ctx):
        checkouts = {ctx.repo.checkout: evolve(ctx, session=None)}
        for session in _candidates(ctx):
            own = runtime.context(
                ctx.env, ctx.host, runtime.repository_of(session, ctx.env), session
            )
            with runtime.guard(f"ingest of {ctx.host.name} session {session.session_id}"):
                if _ingest_if_due(runtime, own, session, between_turns):
                    checkouts[own.repo.checkout] = own
                    ingested += 1
        for own in checkouts.values():
            reconcile(runtime, own)
    upkeep.tidy_if_due(runtime, ctx)
    return ingested


def reconcile(runtime: Runtime, ctx: Context, *, at_once: bool = False) -> None:
    """Apply whatever is due in one checkout. The caller holds the lock."""
    ctx = evolve(ctx, settings=runtime.settings(ctx.env, ctx.repo), now=runtime.clock())
    if not ctx.settings.enabled:
        return
    exists = ctx.repo.checkout.is_dir()
    with contextlib.suppress(Refusal):  # whatever needs to write will say why it cannot
        ctx.ownership.adopt()
    for mechanism in runtime.mechanisms:
        if not exists and mechanism.name not in registry.NEED_NO_CHECKOUT:
            continue
        if not installed.was_removed(ctx.root, ctx.host.name):
            with runtime.guard(mechanism.name):
                mechanism.reconcile(ctx, at_once)
    runtime.start_jobs(ctx)


def ingest_log(runtime: Runtime, ctx: Context, log: Log) -> bool:
    """Read `ctx.session`'s log on from where the last ingest stopped, if it has grown."""
    session = ctx.session
    assert session is not None
    if session.figures_size >= 0:
        with ctx.store.transaction():
            tables.drop_figures(ctx.store, session.id)
            sessions.update(ctx.store, session, figures_size=-1)
    grown = log.size != session.folded_size
    if grown:
        cursor = json.loads(session.cursor) if log.path == session.log_path else {}
        until = counted_until(ctx.store, session, log)
        for batch in read_batches(ctx.host, log, cursor):
            _learn(runtime, ctx, session, batch, until)
        sessions.add_damage(ctx.store, session, batch.damage, anew=not cursor)
    if grown or session.last_active > session.folded_at:
        done = max(ctx.now, session.last_active)
        sessions.update(ctx.store, session, folded_at=done, folded_size=log.size, unreadable=False)
    runtime.start_jobs(ctx)
    return grown


def _candidates(ctx: Context) -> list[SessionRecord]:
    key = (ctx.repo.key, ctx.host.name)
    recent = f"SELECT id FROM sessions WHERE {_OF_THIS_HOST} ORDER BY last_active DESC LIMIT ?"
    where = f"{_OF_THIS_HOST} AND (last_active > folded_at OR id IN ({recent})) ORDER BY started"
    return sessions.select(ctx.store, where, *key, *key, _RECENT_SESSIONS)


def _ingest_if_due(
    runtime: Runtime, ctx: Context, session: SessionRecord, between_turns: bool
) -> bool:
    log = ctx.host.locate(ctx.env, session.session_id, session.log_path)
    if log is None:
        if ctx.now - session.last_active > MISSING_LOG_SECONDS:
            sessions.update(ctx.store, session, unreadable=True)
        return False
    readable = opt_outs.Screen(ctx).readable(ctx.host.name, log, session)
    if readable is None:
        if ctx.settings.enabled:  # it is not due again until its next event
            sessions.update(ctx.store, session, unreadable=True)
        return False
    # The distance, so that a clock that has jumped back does not hold a session up for good.
    still = abs(ctx.now - max(log.modified, session.last_active)) > STILL_SECONDS
    due = session.ended or still or (between_turns and not session.turn_open)
    return due and ingest_log(runtime, ctx, readable)


def counted_until(store: Store, session: SessionRecord, log: Log) -> float:
    """Upkeep drops the marks of old sessions, and then the sessions. Time tells what counted."""
    if not session.folded_at:
        started = log.started or session.started
        return rollups.counted(store, session.host, session.session_id, started).until
    return session.folded_at if session.prompts and not _has_marks(store, session) else -1


def _has_marks(store: Store, session: SessionRecord) -> bool:
    return bool(store.value("SELECT 1 FROM seen WHERE session = ?", session.id))


def _learn(
    runtime: Runtime, ctx: Context, session: SessionRecord, batch: Batch, counted_until: float
) -> None:
    store, log = ctx.store, batch.session.log
    keyed = dict(batch.keyed)
    sql = "SELECT key FROM seen WHERE key IN (SELECT value FROM json_each(?))"
    for (key,) in store.rows(sql, json.dumps(list(keyed))):
        del keyed[key]
    new = evolve(batch.session, steps=tuple(s for s in keyed.values() if s.at > counted_until))
    first = bool(keyed) and not (session.prompts or _has_marks(store, session))

    studied: dict[str, Any] = {}
    for mechanism in runtime.mechanisms if new.steps or new.catalog else ():
        with runtime.guard(mechanism.name):
            studied[mechanism.name] = mechanism.study(ctx, new)
    with store.transaction():
        rows = [(key, session.id) for key in keyed]
        store.execute_many("INSERT OR IGNORE INTO seen VALUES (?, ?)", rows)
        sessions.update(
            store,
            session,
            cursor=json.dumps(batch.cursor),
            log_path=log.path,
            prompts=session.prompts + len(new.prompts),
            version=(new.catalog and new.catalog.version) or session.version,
        )
        for mechanism in runtime.mechanisms:
            if mechanism.name in studied:
                with runtime.guard(mechanism.name), store.transaction():
                    mechanism.learn(ctx, new, studied[mechanism.name], first)
