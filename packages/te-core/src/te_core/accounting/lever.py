"""What a lever is. docs/adding-a-lever.md shows how to write one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any

from attrs import field, frozen

from te_core import placements
from te_core.accounting.harm import Harm
from te_core.accounting.history import History
from te_core.accounting.records import Charges
from te_core.accounting.replay import Replay, Trace
from te_core.config import Key, Settings
from te_core.context import Context
from te_core.model import NOTHING, Answer, Event, HostInfo
from te_core.store import Scope, StoredValue

AUTO = "auto"


class Risk(str, Enum):
    NONE = "none"
    CONTEXT = "context"  # the model sees less
    MODEL = "model"  # a cheaper model does some of the work


RISKS = {
    Risk.NONE: "Nothing that you use is lost.",
    Risk.CONTEXT: "The model sees less, which can cost it detail.",
    Risk.MODEL: "A cheaper model does some of the work, and can need more steps or do worse.",
}


@frozen
class Chosen:
    values: dict[str, Any] = field(factory=dict)
    """What `auto` came to, by key. None where no value would have paid."""
    prefix: int = 0
    """The size that the next session's first request is expected to have. 0 if unknown."""


CHOSEN = StoredValue("levers.chosen", Chosen, Scope.REPO_HOST)


class Lever:
    """A setting of the agent that changes the bill. A value of None means that it is off."""

    key: Key
    name: str
    """Its line in `te simulate` and `te savings`, and its arm in an experiment."""
    risk: Risk
    on: str | None = None
    """The setting to suggest, if there is one that suits anybody."""
    uncertain = False
    """Its effect depends on `Replay.outlook`, so its saving has a range."""
    listens_while_off = False
    """`on_event` and `after_ingest` are called even while its setting is off."""
    own_mechanism = False
    """A mechanism puts it into force, so it has no entries and is in no plan."""

    def title(self, values: Sequence[Any]) -> str:
        """What it does with these values, which are sorted, as advice: "Compact sooner"."""
        raise NotImplementedError

    def apply(self, charges: Charges, value: Any, replay: Replay) -> Charges:
        """The requests of an untreated session, had it run with `value`."""
        raise NotImplementedError

    def undo(self, charges: Charges, value: Any, replay: Replay) -> Charges:
        """The requests of a session that ran with `value`, had it not."""
        raise NotImplementedError

    def harm(self, charges: Charges, value: Any, replay: Replay) -> Harm | None:
        """How often an untreated session used text that `value` removes, if it removes any."""
        return None

    def ignored(self, charges: Charges, value: Any) -> str:
        """What shows that the agent ran without `value`, if its requests do show that."""
        return ""

    def evidence(self, trace: Trace, replay: Replay) -> Trace:
        """An earlier session as `choose` is to see it."""
        return trace

    def choose(
        self, earlier: Sequence[Trace], saving: Callable[[Any], float], host: HostInfo
    ) -> Any:
        """The value of `auto`. `saving` gives the dollars that one saves on `earlier`, at worst."""
        return AUTO

    def learns(self, settings: Settings) -> bool:
        """Whether `choice` is to be kept up to date."""
        return bool(self.setting(settings) == AUTO)

    def choice(self, ctx: Context, history: History, replay: Replay) -> Any:
        """What goes into `CHOSEN`. This is off the hook path."""
        return history.choice(self, replay)

    def unavailable(self, host: HostInfo) -> str:
        """Why this agent cannot have it, if it cannot."""
        if host.has_lever(self.key.name):
            return ""
        return f"{self.key.name} has no effect on {host.title}."

    def needs_upgrade(self, host: HostInfo, version: str) -> list[str]:
        """A warning, if the agent is older in its newest session than this lever needs."""
        key = self.key.name
        if not host.is_too_old(version, key):
            return []
        needed = f"{host.title} {host.levers_since[key]}"
        return [f"{key} is known to work from {needed} on, but the newest session ran {version}."]

    def fitted(self, value: Any, host: HostInfo) -> Any:
        """The nearest value that this agent honours."""
        return value

    def notes(self, history: History, values: Sequence[Any], replay: Replay) -> Iterable[str]:
        """What a reader should know about a replay with these values, one for each session."""
        return ()

    def values(self, history: History, replay: Replay) -> Sequence[Any]:
        """Its value in each replayed session. `auto` knows only the sessions before that one."""
        setting, host = self.setting(replay.settings), history.host.info
        if setting != AUTO:
            return [self.fitted(setting, host)] * len(history.traces)
        return [history.choice(self, replay, before=trace) for trace in history.traces]

    def suggestion(self, history: History, settings: Settings) -> str:
        """The command that would turn it on for these sessions' agent, unless that is done."""
        if self.on is None or self.setting(settings) is not None:
            return ""
        return f"te config set {self.key.name}={self.on}"

    def setting(self, settings: Settings) -> Any:
        value = settings.value(self.key.name)
        return None if value == self.key.off else value

    def wanted(self, ctx: Context) -> Any:
        """Its value for this repository and agent."""
        value = self.setting(ctx.settings)
        if value is None or placements.why_withdrawn(ctx, self.key.name):
            return None
        if value != AUTO:
            return self.fitted(value, ctx.host.info)
        chosen = ctx.load(CHOSEN).values
        if self.key.name in chosen:
            return chosen[self.key.name]
        return self.choose((), lambda _: 0, ctx.host.info)

    def in_force(self, ctx: Context) -> Any:
        """The value that a session starting now gets, as far as we know."""
        value = None if self.unavailable(ctx.host.info) else self.wanted(ctx)
        if value is None or placements.goes_by_plan(ctx, self.key.name, value):
            return value if ctx.treated else None
        placement = placements.get(ctx, self.key.name)
        return value if placement.placed and not placement.problem else None

    def described(self, ctx: Context) -> str:
        """The wanted value in words, for `te status` and `te config set`."""
        value = self.wanted(ctx)
        auto = self.setting(ctx.settings) == AUTO
        if value is None:
            return "off, since it would not have paid on earlier sessions" if auto else "off"
        title = self.title([value])
        return title[0].lower() + title[1:] + (" (auto)" if auto else "")

    def on_event(self, ctx: Context, event: Event) -> Answer:
        """Called as `Mechanism.on_event` is, while its setting is on."""
        return NOTHING

    def after_event(self, ctx: Context, event: Event) -> Answer:
        """Likewise as `Mechanism.after_event` is, with no lock held."""
        return NOTHING

    def after_ingest(self, ctx: Context) -> None:
        """New sessions may have been stored. This is off the hook path, so it may be slow."""

    def on_setting(self, ctx: Context) -> None:
        """The person has set or unset its key."""
