"""Bring the store's figures up to date from the agents' logs, for a report.

Only the ledger is written. Such a session counts as unread for every mechanism, and its first
ingest replaces the figures. What hooks or an ingest have in hand is read on, but not stored.
"""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

from attrs import define, evolve, field, frozen

from te_core.accounting import tables
from te_core.accounting.pricing import Prices
from te_core.batches import oldest_first
from te_core.hosts import Host
from te_core.mechanisms.pruning import evidence
from te_core.model import Environment, Log, Refusal
from te_core.reports.from_store import OFFERED, Offered, Tail
from te_core.reports.reading import Detail, Job, Progress, Read, read_all
from te_core.repos import Repository
from te_core.runtime import history, ingest, opt_outs
from te_core.runtime.services import Runtime
from te_core.store import SessionRecord, Store, is_fault, rollups, sessions
from te_core.worktrees import Repositories, folder_of


@frozen(kw_only=True, eq=False)
class _Due(Job):
    repo: Repository
    session: SessionRecord | None

    @property
    def is_stored(self) -> bool:
        return self.session is None or self.session.figures_size >= 0


@define
class CaughtUp:
    detail: Detail = Detail.REPLAYS
    tails: dict[int, Tail] = field(factory=dict)
    """By the session's row: what its log holds beyond the store."""
    logs: dict[tuple[str, str], list[Log]] = field(factory=dict)
    """All that the agents keep, by agent and session id."""
    problems: list[str] = field(factory=list)
    warnings: list[str] = field(factory=list)
    left_out: int = 0
    """How many logs the person has opted out of."""
    elsewhere: int = 0
    """How many belong to repositories that were not asked for."""


def catch_up(
    runtime: Runtime,
    env: Environment,
    hosts: Sequence[Host],
    here: Repository,
    *,
    keys: Collection[str],
    writable: Callable[[], Runtime],
    progress: Progress,
    sources: bool = False,
) -> tuple[Runtime, CaughtUp]:
    """Read what is new in the repositories with these `keys`, or with none in all.

    Returns the runtime whose store has the figures: in memory, if `writable` gives none.
    `sources` asks for what harm is counted from, even if that takes reading a log again.
    """
    found = CaughtUp(detail=Detail.SOURCES if sources else Detail.REPLAYS)
    due = list(_due(runtime, env, hosts, here, keys, found))
    if not any(job.is_stored for job in due):
        _read(runtime, env, due, found, progress)
        return runtime, found
    try:
        writer = writable()
        _read(writer, env, due, found, progress)
    except (Refusal, OSError, sqlite3.DatabaseError) as error:
        if isinstance(error, sqlite3.DatabaseError) and not is_fault(error):
            raise
        runtime.close()
        runtime.keep_in_memory()
        found = CaughtUp(found.detail, warnings=[f"these figures could not be stored: {error}"])
        _read(runtime, env, list(_due(runtime, env, hosts, here, keys, found)), found, progress)
        return runtime, found
    runtime.close()  # it may have opened a stand-in for a database that did not exist
    return writer, found


def with_accounts(runtime: Runtime, env: Environment, found: CaughtUp) -> Store:
    """The store, or a copy in which the savings of sessions still to be ingested count too."""
    if not (live := [tail for tail in found.tails.values() if tail.session.live]):
        return runtime.store
    copy = Runtime(runtime.root, runtime.plugins, read_only=True, clock=runtime.clock)
    copy.keep_in_memory()
    copy.store.choices = None
    copy.mechanisms = [one for one in copy.mechanisms if one.name in ("costs", "savings")]
    for tail in live:
        for session in sessions.select(copy.store, "id = ?", tail.session.id):
            host, repo = copy.plugins.host(session.host), copy.repository_of(session, env)
            ingest.ingest_log(copy, copy.context(env, host, repo, session), tail.log)
    return copy.store


def _due(
    runtime: Runtime,
    env: Environment,
    hosts: Sequence[Host],
    here: Repository,
    keys: Collection[str],
    found: CaughtUp,
) -> Iterator[_Due]:
    store, logs = runtime.store, {host: _logs(host, env, found) for host in hosts}
    known = sessions.repositories_by_folder(store) | {str(here.checkout): here}
    repositories = Repositories((log for own in logs.values() for log in own), env, known)
    screens: dict[Repository, opt_outs.Screen] = {}
    for host, own in logs.items():
        records = {s.session_id: s for s in sessions.select(store, "host = ?", host.name)}
        sizes = Counter[str]()  # a session can lie in two folders
        for log in own:
            sizes[log.session_id] += log.size
            found.logs.setdefault((host.name, log.session_id), []).append(log)
        for log in own:
            session = records.get(log.session_id)
            repo = runtime.repository_of(session, env) if session else repositories.of(log)
            if keys and repo.key not in keys:
                found.elsewhere += 1
            elif not _is_counted(store, host, log, session, sizes[log.session_id]) or (
                found.detail is Detail.SOURCES and _lacks_sources(store, session)
            ):
                if repo not in screens:
                    screens[repo] = opt_outs.Screen(runtime.context(env, host, repo))
                if readable := screens[repo].readable(host.name, log, session):
                    yield _job(store, _Due(host=host, log=readable, repo=repo, session=session))
                else:
                    found.left_out += 1


def _logs(host: Host, env: Environment, found: CaughtUp) -> list[Log]:
    try:
        return oldest_first(history.own_logs(host, env))
    except Exception as error:  # one agent's logs must not hide the others'
        found.problems.append(f"cannot list the logs of {host.info.title}: {error}")
        return []


def _is_counted(
    store: Store, host: Host, log: Log, session: SessionRecord | None, size: int
) -> bool:
    if session is None:
        return history.is_rolled_up(store, host.name, log)
    return log.size == session.folded_size or size == session.figures_size


def _lacks_sources(store: Store, session: SessionRecord | None) -> bool:
    charges = tables.charges_of(store, session.id) if session and session.figures_size >= 0 else ()
    return any(charge.is_step and charge.sources is None for charge in charges)


def _job(store: Store, due: _Due) -> _Due:
    log, session = due.log, due.session
    if session is None or due.is_stored:
        counted = rollups.counted(store, due.host.name, log.session_id, log.started or log.modified)
        return evolve(due, after=counted.until)
    return evolve(
        due,
        cursor=json.loads(session.cursor) if log.path == session.log_path else {},
        meter=tables.load_meter(store, session.id),
        after=ingest.counted_until(store, session, log),
    )


def _read(
    runtime: Runtime, env: Environment, due: Sequence[_Due], found: CaughtUp, progress: Progress
) -> None:
    store = runtime.store
    begun: set[int] = set()
    offers: dict[tuple[str, Host], tuple[Repository, Offered]] = {}

    def counted(job: _Due, keys: Collection[int]) -> set[int]:
        afresh = job.session.id if job.session and job.is_stored else 0
        sql = "SELECT key FROM seen WHERE session != ? AND key IN (SELECT value FROM json_each(?))"
        return {key for (key,) in store.execute(sql, afresh, json.dumps(list(keys)))}

    for job, read in read_all(due, Prices.load(runtime.root), found.detail, progress, counted):
        if read.warning and read.warning not in found.warnings:
            found.warnings.append(read.warning)
        if read.problem:
            found.problems.append(read.problem)
        elif job.is_stored:
            _store(store, job, read, begun, runtime.clock())
            if any(item.tokens for item in read.items.values()):
                offers[job.repo.key, job.host] = job.repo, Offered(tuple(read.items.values()))
        elif job.session:
            found.tails[job.session.id] = Tail(job.session, job.log, read)
    if begun:
        with store.transaction():
            for (_, host), (repo, new) in offers.items():
                runtime.context(env, host, repo).save(OFFERED, new)
            tables.roll_up(store, tables.KEPT_CHARGES, tables.KEPT_TURNS)


def _store(store: Store, job: _Due, read: Read, begun: set[int], now: float) -> None:
    """`begun` are the sessions of which another log was stored just now."""
    log, written = job.log, min(job.log.modified or job.log.started, now)
    with store.transaction():
        session = sessions.find(store, job.host.name, log.session_id)
        if session is None:
            session = SessionRecord(
                host=job.host.name,
                session_id=log.session_id,
                repo=job.repo.key,
                checkout=str(job.repo.checkout),
                start_dir=folder_of(log),
                log_path=log.path,
                started=log.started or log.modified,
                last_active=written,
                ended=True,
            )
            sessions.insert(store, session, job.repo)
        elif session.figures_size < 0:
            return  # an ingest has taken it up meanwhile
        elif session.id not in begun:
            tables.drop_figures(store, session.id)
        size = log.size + (session.figures_size if session.id in begun else 0)
        sessions.update(
            store,
            session,
            figures_size=size,
            last_active=max(written, session.last_active),
            version=read.version or session.version,
        )
        rows = ((key, session.id) for key in read.keys)
        store.execute_many("INSERT OR IGNORE INTO seen VALUES (?, ?)", rows)
        store.execute("REPLACE INTO meters VALUES (?, ?, '')", session.id, read.tally.meter.prefix)
        tables.add_charges(store, session.id, read.tally.charges)
        tables.add_spending(store, session.id, read.tally.spending)
        sessions.add_damage(store, session, read.damage, anew=session.id not in begun)
        evidence.record_for(store, session.id, session.repo, (), read.used)
        begun.add(session.id)
