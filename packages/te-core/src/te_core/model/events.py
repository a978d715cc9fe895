"""What a running agent reports, and what it is answered."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import Any

from attrs import field, frozen

from te_core.model.catalog import Catalog
from te_core.model.limits import LimitReading
from te_core.model.trace import Call


class EventKind(str, Enum):
    LOAD = "load"  # code in the agent asks for a folder's `Plan`, or a session's if it names one
    START = "start"
    PROMPT = "prompt"
    CALL = "call"  # a call has finished
    RESULT = "result"  # a call that `CALL` reports too, here only so that it can be replaced
    WAIT = "wait"  # a command is about to start or be polled, and the agent could wait for it
    HISTORY = "history"  # old results can be cleared now, as before a request
    CATALOG = "catalog"
    MODEL = "model"  # a request or a subagent is about to start, and could have another model
    LIMITS = "limits"  # how full a subscription's limits are, where the log does not say
    STOP = "stop"
    END = "end"
    COMMAND = "command"  # the person typed one of our commands inside the agent


class Source(str, Enum):
    """Why a conversation starts."""

    NEW = "new"
    RESUME = "resume"
    FORK = "fork"
    CLEAR = "clear"
    COMPACT = "compact"


class Channel(str, Enum):
    """What an answer to an event can carry."""

    MODEL = "model"
    PERSON = "person"
    RESULT = "result"


@frozen(kw_only=True)
class PastResult:
    id: str
    chars: int
    age: int
    """The number of messages after it."""


@frozen(kw_only=True)
class ModelChoice:
    """What bears on a `MODEL` event. `Event.model` is the model that the agent would use."""

    subagent: str = ""
    """The kind of subagent that is starting with no model named. Empty for a main request."""
    offered: Mapping[str, int] | None = field(default=None, hash=False)
    """The ids that this provider serves, each with its window or 0. None if that is unknown."""
    picked: bool = False
    """The person has picked a model since the last such event."""
    failed: bool = False
    """The model of the last `Route` could not be selected, or did not answer."""


@frozen
class Route:
    model: str = ""
    """The one to use. With no `Route`, the agent uses the person's."""
    own: str = ""
    """The person's, to go back to."""


@frozen(kw_only=True)
class Event:
    kind: EventKind
    session_id: str = ""
    """The main conversation's, also for a subagent's event."""
    cwd: str = ""
    log_path: str = ""
    channels: frozenset[Channel] = frozenset()
    """Text for a channel that is missing here waits for the session's next event that has it."""
    source: Source = Source.NEW
    parent_id: str = ""
    """The session that a fork copies."""
    prompt: str = ""
    expansion: str = ""
    """The text that a slash command stands for, where `prompt` holds only the command."""
    call: Call | None = None
    full_output_path: str = ""
    """Where the host saved the whole of a result that it cut."""
    interrupted: bool = False
    planning: bool = False
    """The agent is in plan mode."""
    headless: bool | None = None
    argv: tuple[str, ...] = ()
    """A `COMMAND`'s arguments to `te`."""
    catalog: Catalog | None = None
    choice: ModelChoice | None = None
    version: str = ""
    model: str = ""
    context_tokens: int | None = None
    """The size of the last finished request and its response, if the host says."""
    results: tuple[PastResult, ...] = ()
    limits: tuple[LimitReading, ...] = ()

    @property
    def begins_context(self) -> bool:
        """Whether the model starts here without what it was given before."""
        fresh = self.source in (Source.NEW, Source.CLEAR, Source.COMPACT)
        return self.kind is EventKind.START and fresh


@frozen
class Injection:
    """Text for the model."""

    kind: str
    """What it is counted under: `facts`, `redirect`, `anchor`."""
    text: str
    standing: bool = False
    """Part of the start context, which a resumed conversation must keep byte for byte."""
    this_turn: bool = False
    """Worthless once the turn is over, so it is dropped if it cannot go out before."""
    private: bool = False
    """It quotes a prompt, so it is never stored. Give it only to an event that can carry it."""


@frozen
class Notice:
    """Text for the person. It starts with `TokenEconomizer: `."""

    kind: str
    text: str
    urgent: bool = False
    """The person must see it, even on a host that hides what hooks print."""
    this_turn: bool = False


@frozen(kw_only=True)
class Research:
    """The research skill and its subagent."""

    skill_name: str
    skill_description: str
    skill_body: str
    agent_name: str = ""
    """Empty on a host without the `RESEARCH_SUBAGENT` capability."""
    agent_description: str = ""
    agent_prompt: str = ""
    model: str = ""


@frozen(kw_only=True)
class Plan:
    """What a bridge sets up before a session's first request. It is fixed for that session."""

    pruned: tuple[str, ...] = ()
    deferred: tuple[str, ...] = ()
    """Items to send by name alone, until the model loads them."""
    budget: int = 0
    """The context size at which the agent should compact; 0 leaves that to the agent."""
    gauge_tool: bool = False
    """Offer a `context_status` tool, which sends the command `context --json`."""
    masking: bool = False
    """Send `HISTORY` before each request."""
    research: Research | None = None
    settings: Mapping[str, Any] = field(factory=dict, hash=False)
    """The value of each lever that is on and in no file, by its key. `budget` is among them."""

    def __add__(self, other: Plan) -> Plan:
        return Plan(
            pruned=self.pruned + other.pruned,
            deferred=self.deferred + other.deferred,
            budget=self.budget or other.budget,
            gauge_tool=self.gauge_tool or other.gauge_tool,
            masking=self.masking or other.masking,
            research=self.research or other.research,
            settings={**self.settings, **other.settings},
        )


@frozen(kw_only=True)
class Masking:
    ids: tuple[str, ...]
    """Every result that is masked so far, not only the new ones."""
    keep_chars: int
    """How much stays, half from each end."""
    marker: str
    """What stands between the two ends."""


@frozen(kw_only=True)
class Answer:
    """The empty answer changes nothing."""

    injections: tuple[Injection, ...] = ()
    notices: tuple[Notice, ...] = ()
    replacement: str | None = None
    """The new text of the call's result. The adapter keeps its exit status and error flag."""
    reply: str | None = None
    """A `COMMAND`'s output, to be shown without a model call."""
    route: Route | None = None
    plan: Plan | None = None
    masking: Masking | None = None
    wait_seconds: int = 0
    """For how long the agent is to wait for the command of a `WAIT`, unless that ends first."""

    def __add__(self, other: Answer) -> Answer:
        return Answer(
            injections=self.injections + other.injections,
            notices=self.notices + other.notices,
            replacement=self.replacement if other.replacement is None else other.replacement,
            reply=self.reply if other.reply is None else other.reply,
            route=other.route or self.route,
            plan=other.plan or self.plan,
            masking=other.masking or self.masking,
            wait_seconds=other.wait_seconds or self.wait_seconds,
        )

    @property
    def for_model(self) -> str:
        return "\n\n".join(injection.text for injection in self.injections)

    @property
    def for_person(self) -> str:
        return "\n".join(notice.text for notice in self.notices)


NOTHING = Answer()
