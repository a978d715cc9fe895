"""A mechanism that is turned on learns from the sessions so far.

The request is stored, so that it reaches each repository and agent at its next start, and a reading
that was cut short is made again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from attrs import frozen

from te_core.config import Settings
from te_core.context import Context
from te_core.model import Log, Refusal
from te_core.runtime import installed
from te_core.runtime.services import Runtime
from te_core.store import Scope, StoredValue, sessions


@frozen
class _Asked:
    at: float = 0


@frozen
class _Done:
    asked: tuple[float, ...] = (0, 0)


_EVERYWHERE = StoredValue("relearn.asked", _Asked, Scope.MACHINE)
_HERE = StoredValue("relearn.asked", _Asked, Scope.REPO)
_DONE = StoredValue("relearn.done", _Done, Scope.REPO_HOST)


def learners(runtime: Runtime, settings: Settings) -> set[str]:
    return {one.name for one in runtime.mechanisms if one.wants_history(settings)}


def ask(ctx: Context, everywhere: bool) -> None:
    ctx.save(_EVERYWHERE if everywhere else _HERE, _Asked(ctx.now))


def is_due(ctx: Context) -> bool:
    return ctx.load(_DONE) != _asked(ctx)


def relearn(
    runtime: Runtime,
    ctx: Context,
    progress: Callable[[Sequence[Log]], Iterable[Log]] = iter,
    reconcile: bool = True,
) -> tuple[int, Sequence[str]]:
    """If it is due. Returns how many logs were read, and the problems. No model is called."""
    from te_core.runtime import history

    asked = _asked(ctx)
    if not (is_due(ctx) and ctx.settings.enabled):
        return 0, ()
    logs = _logs(ctx) if learners(runtime, ctx.settings) else []
    done = history.Imported(0)
    if logs:
        done = history.import_logs(
            runtime, ctx, logs, progress=progress, again=True, reconcile=reconcile
        )
    ctx.save(_DONE, asked)
    return len(logs) - done.left_out - len(done.problems), done.problems


def _asked(ctx: Context) -> _Done:
    return _Done((ctx.load(_EVERYWHERE).at, ctx.load(_HERE).at))


def _logs(ctx: Context) -> list[Log]:
    """Those that were ingested, wherever they lie, and the others of an agent that is set up."""
    from te_core.runtime import history

    stored = sessions.select(ctx.store, "repo = ? AND host = ?", ctx.repo.key, ctx.host.name)
    ingested = {s.session_id: s for s in stored if s.folded_at and s.members is None}
    # A running session is read when it ends.
    running = {s.session_id for s in stored if s.live and not s.folded_at and not s.ended}
    is_set_up = ctx.host.name in installed.since(ctx.root)
    logs = [log for log in history.logs_of(ctx) if log.session_id not in running] * is_set_up
    for name in ingested.keys() - {log.session_id for log in logs}:
        with suppress(Refusal, OSError):
            logs += filter(None, [ctx.host.locate(ctx.env, name, ingested[name].log_path)])
    return logs
