"""What one process holds open: the store, the plugins and the mechanisms."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from te_core import config, repos
from te_core.context import Context, NeedsOwnProcess
from te_core.hosts import Host, Plugins
from te_core.mechanism import Mechanism
from te_core.model import Environment, Refusal
from te_core.repos import Repository
from te_core.runtime import detached, recovery, registry
from te_core.state_root import StateRoot
from te_core.store import SessionRecord, Store, is_corrupt, is_fault, sessions, stored_values

Spawner = Callable[[Context, str, Mapping[str, Any]], None]


class Runtime:
    def __init__(
        self,
        root: StateRoot,
        plugins: Plugins | None = None,
        *,
        wait: float = 30,
        read_only: bool = False,
        in_worker: bool = False,
        spawner: Spawner = detached.start_job,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`wait` is how many seconds to wait for the store's write lock."""
        self.root = root
        self.plugins = plugins or Plugins()
        self.wait = wait
        self.read_only = read_only
        self.in_worker = in_worker
        self.clock = clock
        self._spawner = spawner
        self._store: Store | None = None
        self._opened = 0

    @cached_property
    def mechanisms(self) -> Sequence[Mechanism]:
        return registry.mechanisms(self.root.log_error)

    @property
    def store(self) -> Store:
        if self._store is None:
            self._store = self._open()
        return self._store

    def load(self) -> None:
        """Import what events need. Under the write lock, that would hold up every other hook."""
        _ = self.mechanisms, stored_values.converter()

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None

    def keep_in_memory(self) -> None:
        """Go on with a copy of the store, which can be written where the real one cannot."""
        copy = self.store.copy_in_memory()
        self.close()
        self._store = copy

    def set_aside(self, error: BaseException | str) -> None:
        """Keep a corrupt database under another name, so that a new one can start."""
        try:
            recovery.set_aside(self.root, self._opened, str(error))
        finally:
            self.close()  # only now, or SQLite would write its journal into the damaged file

    def settings(self, env: Environment, repo: Repository) -> config.Settings:
        return config.in_repository(self.root, repo, env)

    def context(
        self, env: Environment, host: Host, repo: Repository, session: SessionRecord | None = None
    ) -> Context:
        return Context(
            env=env,
            root=self.root,
            store=self.store,
            plugins=self.plugins,
            host=host,
            repo=repo,
            settings=self.settings(env, repo),
            now=self.clock(),
            session=session,
            in_worker=self.in_worker,
        )

    def repository_of(self, session: SessionRecord, env: Environment) -> Repository:
        pinned = sessions.repository(self.store, session.repo, session.checkout)
        return pinned or repos.identify(Path(session.checkout), env)

    @contextlib.contextmanager
    def guard(self, where: str) -> Iterator[None]:
        """Log a failure and go on, unless it is the store's, which concerns every mechanism."""
        try:
            yield
        except NeedsOwnProcess:
            raise
        except Exception as error:
            if is_fault(error):
                raise
            self.root.log_error(where, error)

    def start_jobs(self, ctx: Context) -> None:
        while ctx.jobs:
            name, arguments = ctx.jobs.pop(0)
            with self.guard(name):
                self._spawner(ctx, name, arguments)

    def _open(self) -> Store:
        try:
            if self.read_only:
                return Store.read_only(self.root.database)
            return self._open_for_writing()
        except Exception as error:
            if not is_corrupt(error):
                raise
            if self.read_only:
                raise Refusal(
                    f"{self.root.database} is corrupt ({error}); `te sync` sets it aside and "
                    "rebuilds what it can from the agents' logs"
                ) from error
            self.set_aside(error)
            return self._open_for_writing()

    def _open_for_writing(self) -> Store:
        self.root.folder(self.root.run)
        self._opened = recovery.identity(self.root)
        store = Store.open(self.root.database, self.wait)
        self._opened = self._opened or recovery.identity(self.root)
        return store
