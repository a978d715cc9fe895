"""The moments at which the runtime calls a mechanism."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import field, frozen

from te_core.config import Settings
from te_core.context import Context
from te_core.model import NOTHING, Answer, Event, Finding, Plan, Session


@frozen
class Job:
    run: Callable[[Context, Mapping[str, Any]], None]
    limit: float
    """Seconds after which its process and that process's children are ended."""


@frozen(kw_only=True)
class Status:
    rows: Sequence[tuple[str, str]] = ()
    """Lines of `te status`: a heading and its text."""
    data: Mapping[str, object] = field(factory=dict)
    """Keys of `te status --json`."""


class Mechanism:
    """Each method does nothing unless overridden. One that raises costs the others nothing.

    A mechanism checks its own switch in `ctx.settings`. It keeps nothing between calls except in
    the store. It decides as usual in a session that is not `ctx.treated`, and the runtime
    withholds its answers and plan; but in shadow it must write to no agent's file.
    """

    name: str
    jobs: Mapping[str, Job] = {}

    def on_event(self, ctx: Context, event: Event) -> Answer:
        """Applied exactly once, under the write lock, while the agent waits: be quick.

        `ctx.session` is set, and already counts this event. A turn that is still open at the next
        prompt or at the end gets a `STOP` with `interrupted` first. Subagents' calls and `RESULT`
        events do not come here. The runtime records what is answered, holds it back until an
        event can carry it, and sends standing injections again where a resume loses them.
        """
        return NOTHING

    def after_event(self, ctx: Context, event: Event) -> Answer:
        """Then, with no lock held, and for every event. It may run twice for one event.

        `ctx.session` may be None for a `RESULT`.
        """
        return NOTHING

    def on_start_plan(self, ctx: Context) -> Plan:
        """This mechanism's part of a new session's plan. `ctx.session` may be None."""
        return Plan()

    def study(self, ctx: Context, batch: Session) -> Any:
        """The slow half of an ingest, with no lock held. What it returns goes to `learn`."""

    def learn(self, ctx: Context, batch: Session, studied: Any, first: bool) -> None:
        """Store what a batch of `ctx.session`'s log shows, under the write lock.

        Each step is passed exactly once, however often it is copied or read. `first` is false for
        later batches of a long or resumed session, which is still one piece of evidence.
        """

    def relearn(self, ctx: Context, batch: Session, first: bool) -> None:
        """An ingested batch once more: add what is missing, and count nothing twice.

        Either the session has moved to `ctx.repo`, or this mechanism may have been off before.
        """

    def wants_history(self, settings: Settings) -> bool:
        """When a change of settings makes this true, `relearn` gets the sessions so far."""
        return False

    def merge(self, ctx: Context, old_repo: str) -> None:
        """Sessions of this host have moved from `old_repo` to `ctx.repo`. Delete nothing."""

    def reconcile(self, ctx: Context, at_once: bool) -> None:
        """Do whatever is due in this checkout: after ingests, and on a change of settings.

        No lock is held, and `ctx.session` is the last session ingested, or None. `at_once` is set
        by `te setup`, which does not wait for a quiet moment.
        """

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        """The person has set or unset `keys`. Returns notes for them. `reconcile` follows."""
        return ()

    def after_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        """Notes on how that `reconcile` went."""
        return ()

    def tidy(self, ctx: Context) -> None:
        """About once a day: drop what is past its retention, in every repository."""

    def status(self, ctx: Context) -> Status:
        """`ctx.store` is read-only here, and in `doctor`."""
        return Status()

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        return ()
