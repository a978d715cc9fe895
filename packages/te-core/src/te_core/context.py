"""Everything that a mechanism may touch, for one event, ingest, job or command."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import define, field, frozen

from te_core.config import Settings
from te_core.hosts import Host, Plugins
from te_core.model import Environment, Notice
from te_core.repos import Repository
from te_core.state_root import StateRoot
from te_core.store import Scope, SessionRecord, Store, StoredValue
from te_core.store.stored_values import Owner, owner_of

if TYPE_CHECKING:
    from te_core.ownership import Ownership

T = TypeVar("T")


@frozen
class Pruned:
    """What was left out of a session's requests when it began, and the estimated size of that."""

    names: tuple[str, ...] = ()
    tokens: int = 0


@frozen
class Announcements:
    notices: tuple[Notice, ...] = ()


PRUNED = StoredValue("pruned", Pruned, Scope.SESSION)
DEFERRED = StoredValue("deferred", Pruned, Scope.SESSION)
ANNOUNCEMENTS = StoredValue("announcements", Announcements, Scope.CHECKOUT)


class NeedsOwnProcess(Exception):
    """The worker must not be held up, so the hook is to be run again in a process of its own."""


@define(kw_only=True)
class Context:
    env: Environment
    root: StateRoot
    store: Store
    plugins: Plugins
    host: Host
    repo: Repository
    settings: Settings
    now: float
    session: SessionRecord | None = None
    importing: bool = False
    """Old logs are being read: no model may be called."""
    in_worker: bool = False
    jobs: list[tuple[str, Mapping[str, Any]]] = field(factory=list)

    @property
    def treated(self) -> bool:
        """False in shadow and in a held-out session. The runtime then withholds the answer."""
        return not (self.settings.shadow or (self.session is not None and self.session.holdout))

    @property
    def ownership(self) -> Ownership:
        from te_core.ownership import Ownership

        return Ownership(self.root.path, self.repo.checkout)

    def command(self, arguments: str) -> str:
        """A `te` command as the model is told to run it: it works with `te` off `PATH`."""
        return f"{shlex.quote(self.root.launchers.te.as_posix())} {arguments}"

    def load(self, slot: StoredValue[T]) -> T:
        return slot.load(self.store, self._owner(slot))

    def save(self, slot: StoredValue[T], record: T) -> None:
        slot.save(self.store, self._owner(slot), record)

    def announce(self, notice: Notice) -> None:
        """Tell the person once, at this checkout's next start. It replaces one of the same kind."""
        with self.store.transaction():
            others = [n for n in self.load(ANNOUNCEMENTS).notices if n.kind != notice.kind]
            self.save(ANNOUNCEMENTS, Announcements((*others, notice)))

    def spawn(self, job: str, **arguments: Any) -> None:
        """Start a detached job once the work at hand is committed.

        It gets a context like this one, environment included, and `arguments` as JSON, in memory.
        """
        self.jobs.append((job, arguments))

    def require_own_process(self) -> None:
        """Call in `after_event`, before work that takes long or much memory."""
        if self.in_worker:
            raise NeedsOwnProcess

    def _owner(self, slot: StoredValue[T]) -> Owner:
        session = self.session.id if self.session else None
        return owner_of(slot.scope, self.repo.key, self.host.name, str(self.repo.checkout), session)
