"""The runtime's part in an experiment: each treated arm is a whole `te` in a root of its own."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen

from te_core import config, repos
from te_core.accounting import tables
from te_core.accounting.pricing import Prices
from te_core.accounting.pricing.prices import OVERRIDES
from te_core.context import Context
from te_core.experiments.arms import Arm
from te_core.experiments.results import Cost
from te_core.hosts import Host, Plugins
from te_core.mechanisms.pruning.applying import WAITER
from te_core.model import Environment, Log, Refusal
from te_core.runtime import detached, history, ingest, installed, launchers
from te_core.runtime.job import find_job
from te_core.runtime.services import Runtime
from te_core.state_root import StateRoot
from te_core.store import sessions

_JOBS_SECONDS = 300
# A job that another has just started takes a moment to show.
_STARTING_SECONDS = 1.5


def require_hooks(root: StateRoot, host: Host, env: Environment) -> None:
    """Arms are reached through the hooks that `te setup` registered. None are added for them."""
    written = launchers.read(root) if root.launchers.hook.is_file() else None
    if host.name not in installed.since(root) or not (written and written.is_current):
        raise Refusal(
            f"an experiment needs this version's hooks in {host.info.title}: "
            f"run `te setup --host {host.name}` first"
        )
    if env.which(host.info.executable) is None:
        raise Refusal(f"{host.info.executable} is not on PATH")


@frozen(kw_only=True)
class ArmRuntime:
    own_root: StateRoot
    plugins: Plugins
    host: Host
    prices: Prices

    def prepare(self, root: StateRoot, arm: Arm, env: Environment) -> None:
        launchers.write(root)
        installed.mark(root, self.host.name, installed=True)
        config.set_values(root.config, arm.settings)
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(self.own_root.path / OVERRIDES, root.path / OVERRIDES)
        with self._opened(root, env) as (runtime, ctx), ingest.exclusive(ctx):
            ingest.reconcile(runtime, ctx, at_once=True)

    def learn(self, root: StateRoot, env: Environment, logs: Sequence[Log]) -> bool:
        _wait_for_jobs(root)
        self.stop(root)
        with self._opened(root, env) as (runtime, ctx):
            known = [sessions.find(ctx.store, self.host.name, log.session_id) for log in logs]
            ingest.ingest_due(runtime, ctx, between_turns=True)
            records = zip(logs, known, strict=True)
            if cut_short := [log for log, s in records if s and s.turn_open and not s.ended]:
                history.import_logs(runtime, ctx, cut_short)
        return any(session and session.live for session in known)

    def stop(self, root: StateRoot) -> None:
        detached.stop_all(root)

    def overhead(self, root: StateRoot) -> Cost:
        with contextlib.closing(Runtime(root, self.plugins, read_only=True)) as runtime:
            calls = tables.overhead(runtime.store, self.prices, "host", "1").values()
        return sum((Cost(overhead=effective, usd=usd) for effective, usd in calls), Cost())

    @contextlib.contextmanager
    def _opened(self, root: StateRoot, env: Environment) -> Iterator[tuple[Runtime, Context]]:
        """Jobs run here, once the block is over: the next task must find them done."""
        jobs: list[tuple[Context, str, Mapping[str, Any]]] = []
        runtime = Runtime(root, self.plugins, spawner=lambda *job: jobs.append(job))
        with contextlib.closing(runtime):
            yield runtime, runtime.context(env, self.host, repos.identify(env.cwd, env))
            while jobs:
                ctx, name, arguments = jobs.pop(0)
                if name != WAITER:  # `prepare` applies at once what that one waits to
                    with runtime.guard(name):
                        find_job(runtime, name).run(ctx, arguments)
                    runtime.start_jobs(ctx)


def _wait_for_jobs(root: StateRoot) -> None:
    """The session's end has started an ingest, which may go on to call a model."""
    deadline, busy_until = time.monotonic() + _JOBS_SECONDS, 0.0
    while (now := time.monotonic()) < deadline:
        if any(name != f"job-{WAITER}" for name, _ in detached.named(root, "job-*")):
            busy_until = now + _STARTING_SECONDS
        if now >= busy_until:
            return
        time.sleep(0.05)
