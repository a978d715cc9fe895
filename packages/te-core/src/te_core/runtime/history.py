"""Learning from sessions that no hook saw, catching up, and re-filing sessions."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from attrs import evolve, frozen

from te_core import config, repos
from te_core.batches import oldest_first, read_batches
from te_core.context import Context
from te_core.damage import Damage
from te_core.hosts import Host
from te_core.model import Environment, Log, Refusal
from te_core.repos import Repository
from te_core.runtime import ingest, installed, opt_outs, recovery
from te_core.runtime.recount import recount
from te_core.runtime.services import Runtime
from te_core.safe_files import locked, write_atomic
from te_core.state_root import StateRoot
from te_core.store import SessionRecord, Store, is_fault, rollups, sessions
from te_core.worktrees import Repositories

Progress = Callable[[Sequence[Log]], Iterable[Log]]


@frozen
class Imported:
    sessions: int
    """Those that were new, or had grown."""
    problems: tuple[str, ...] = ()
    damage: Sequence[Damage] = ()
    left_out: int = 0
    """The logs that the person has kept out."""


def own_logs(host: Host, env: Environment) -> list[Log]:
    """The user's logs, without those of experiments."""
    experiments = f"{StateRoot.of(env).experiments.resolve()}{os.sep}"
    return [log for log in host.logs(env) if not log.cwd.startswith(experiments)]


def logs_by_repository(
    host: Host, env: Environment, store: Store | None = None
) -> dict[Repository, list[Log]]:
    """The user's logs, by the checkout in which each session started."""
    logs = list(filter(_has_folder, own_logs(host, env)))
    repositories = Repositories(logs, env, sessions.repositories_by_folder(store) if store else {})
    found: dict[Repository, list[Log]] = defaultdict(list)
    for log in logs:
        found[repositories.of(log)].append(log)
    return found


def logs_of(ctx: Context) -> list[Log]:
    """The logs of every checkout of `ctx`'s repository."""
    groups = logs_by_repository(ctx.host, ctx.env, ctx.store)
    return [log for repo, logs in groups.items() if repo.key == ctx.repo.key for log in logs]


def import_logs(
    runtime: Runtime,
    ctx: Context,
    logs: Iterable[Log],
    *,
    progress: Progress = iter,
    at_once: bool = False,
    reconcile: bool = True,
    again: bool = False,
    with_forgotten: bool = False,
) -> Imported:
    """Ingest `logs` into `ctx`'s repository, oldest first, with no model call.

    With `again`, what was ingested before is also shown to mechanisms that were off at the time.
    `with_forgotten` is for a person who asks for these very logs.
    """
    ctx = evolve(ctx, importing=True, session=None)
    count, left_out, problems, ids = 0, 0, [], []
    screen = opt_outs.Screen(ctx, with_forgotten=with_forgotten)
    recount(runtime, ctx.env, [ctx.host], ingest.LOCK_SECONDS)
    with ingest.exclusive(ctx):
        sessions.remember(ctx.store, ctx.repo)
        for listed in progress(oldest_first(logs)):
            if is_rolled_up(ctx.store, ctx.host.name, listed):
                continue
            known = sessions.find(ctx.store, ctx.host.name, listed.session_id)
            if (log := screen.readable(ctx.host.name, listed, known)) is None:
                left_out += 1
                continue
            session = _record_of(ctx, log)
            ids.append(session.id)
            own = evolve(ctx, session=session, repo=runtime.repository_of(session, ctx.env))
            try:
                if again and session.folded_at:
                    _relearn(runtime, own, session, log)
                count += ingest.ingest_log(runtime, own, log)
            except Refusal as refusal:
                problems.append(str(refusal))
            except Exception as error:  # one log that trips its reader must not hide the rest
                if is_fault(error):
                    raise
                ctx.root.log_error(f"import of {log.path}", error)
                problems.append(f"cannot read {log.path}: {type(error).__name__}; see `te doctor`")
        if reconcile:
            ingest.reconcile(runtime, ctx, at_once=at_once)
    return Imported(count, tuple(problems), sessions.damage_in(ctx.store, ids), left_out)


def rebuild(runtime: Runtime, env: Environment, wait: float = 0) -> None:
    """Refill a new database from the logs. One that is cut short goes on at the next start."""
    root, marker = runtime.root, recovery.rebuild_marker(runtime.root)
    if not marker.exists():
        return
    with contextlib.suppress(TimeoutError), locked(root.run / "rebuild.lock", wait):
        for name in installed.since(root) if marker.exists() else ():
            with runtime.guard(f"rebuild for {name}"):
                _rebuild(runtime, runtime.plugins.host(name), env)
        marker.unlink(missing_ok=True)


def _rebuild(runtime: Runtime, host: Host, env: Environment) -> None:
    for repo, logs in logs_by_repository(host, env).items():
        ctx = runtime.context(env, host, repo)
        # Only repositories that had been learned from: each has a folder.
        if ctx.settings.enabled and (runtime.root.repo(repo.key) / host.name).is_dir():
            import_logs(runtime, ctx, logs)


def sync(runtime: Runtime, env: Environment, hosts: Sequence[Host], here: Repository) -> int:
    """Ingest every session that is not in the middle of a turn, and apply what is due."""
    if damage := recovery.damage(runtime.store):
        runtime.set_aside(damage)
    store = runtime.store
    rebuild(runtime, env, ingest.LOCK_SECONDS)
    recount(runtime, env, hosts, ingest.LOCK_SECONDS)
    ingested = 0
    for host in hosts:
        sql = (
            "SELECT repo, checkout, max(last_active) FROM sessions WHERE host = ? AND repo != ? "
            "AND live AND NOT unreadable AND last_active > folded_at GROUP BY repo"
        )
        rows = store.rows(sql, host.name, here.key)
        places = [sessions.repository(store, row[0], row[1]) for row in rows]
        known = "SELECT 1 FROM sessions WHERE host = ? AND repo = ?"
        if host.name in installed.since(runtime.root) or store.value(known, host.name, here.key):
            places.append(here)
        for repo in filter(None, places):
            ingested += ingest.ingest_due(
                runtime, runtime.context(env, host, repo), between_turns=True
            )
    return ingested


def refile(runtime: Runtime, env: Environment) -> int:
    """Move each session to the key that its start folder has now. Returns how many moved."""
    identify = cache(lambda cwd: repos.identify(Path(cwd), env))
    moves: dict[tuple[str, str, Repository], list[SessionRecord]] = defaultdict(list)
    for session in sessions.select(runtime.store, "1 ORDER BY started"):
        # A folder that is gone can no longer say which repository it was.
        if Path(session.start_dir).is_dir():
            repo = identify(session.start_dir)
            if repo.key != session.repo:
                moves[session.host, session.repo, repo].append(session)
    for (host, old_key, repo), moving in moves.items():
        ctx = evolve(runtime.context(env, runtime.plugins.host(host), repo), importing=True)
        with ingest.exclusive(ctx):
            _inherit_settings(ctx, old_key)
            for session in moving:
                _move(runtime, evolve(ctx, session=session), session)
            for mechanism in runtime.mechanisms:
                with runtime.guard(mechanism.name), ctx.store.transaction():
                    mechanism.merge(ctx, old_key)
            ingest.reconcile(runtime, ctx)
    return sum(map(len, moves.values()))


def _inherit_settings(ctx: Context, old_key: str) -> None:
    old, new = ctx.root.repo_config(old_key), ctx.root.repo_config(ctx.repo.key)
    if old.is_file() and not new.exists():
        write_atomic(new, old.read_bytes())
        ctx.settings = config.in_repository(ctx.root, ctx.repo, ctx.env)


def _move(runtime: Runtime, ctx: Context, session: SessionRecord) -> None:
    with ctx.store.transaction():
        sessions.remember(ctx.store, ctx.repo)
        sessions.update(ctx.store, session, repo=ctx.repo.key, checkout=str(ctx.repo.checkout))
        ctx.store.execute(
            "UPDATE overhead SET repo = ? WHERE session = ?", ctx.repo.key, session.id
        )
    if session.members is not None or not session.folded_at:
        return
    if log := ctx.host.locate(ctx.env, session.session_id, session.log_path):
        _relearn(runtime, ctx, session, log)


def _relearn(runtime: Runtime, ctx: Context, session: SessionRecord, log: Log) -> None:
    own = {row[0] for row in ctx.store.rows("SELECT key FROM seen WHERE session = ?", session.id)}
    for index, batch in enumerate(read_batches(ctx.host, log, {})):
        steps = tuple(step for key, step in batch.keyed.items() if key in own)
        for mechanism in runtime.mechanisms:
            with runtime.guard(mechanism.name), ctx.store.transaction():
                mechanism.relearn(ctx, evolve(batch.session, steps=steps), index == 0)


def _has_folder(log: Log) -> bool:
    return bool(log.cwd) and "\0" not in log.cwd


def is_rolled_up(store: Store, host: str, log: Log) -> bool:
    """Whether a roll-up holds all that is in the log."""
    if sessions.find(store, host, log.session_id):
        return False
    counted = rollups.counted(store, host, log.session_id, log.started or log.modified)
    return log.modified <= counted.until if counted.size < 0 else log.size == counted.size


def _record_of(ctx: Context, log: Log) -> SessionRecord:
    with ctx.store.transaction():
        session = sessions.find(ctx.store, ctx.host.name, log.session_id)
        # A report only guessed its repository, and now the person has said.
        is_guessed = session and session.figures_size >= 0 and not session.live
        if session and is_guessed and session.repo != ctx.repo.key:
            ctx.store.execute("DELETE FROM sessions WHERE id = ?", session.id)
            session = None
        if session is None:
            # Logs named by path may come from another machine, where the folder means nothing.
            theirs = repos.identify(Path(log.cwd), ctx.env) if _has_folder(log) else None
            repo = theirs if theirs and theirs.key == ctx.repo.key else ctx.repo
            session = SessionRecord(
                host=ctx.host.name,
                session_id=log.session_id,
                repo=repo.key,
                checkout=str(repo.checkout),
                start_dir=log.cwd if repo is theirs else str(repo.checkout),
                log_path=log.path,
                started=log.started or log.modified,
                last_active=min(log.modified or log.started, ctx.now),
                ended=True,
            )
            sessions.insert(ctx.store, session, repo)
    return session
