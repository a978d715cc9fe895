"""What happened in a session, in terms that fit every host.

Times are seconds since the epoch, and 0 where unknown. A record's `id` is the same wherever the
host repeats or copies that record (in a fork, say), and differs from that of every other record
of the host: the core counts each id once. `agent` is empty in the main conversation and names the
subagent otherwise.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum
from operator import attrgetter
from typing import Any

from attrs import field, frozen

from te_core.model.catalog import Catalog

_COUNTS = attrgetter("input", "cache_read", "cache_write", "output", "cache_write_1h")


@frozen
class Usage:
    input: int = 0
    """Fresh input only: neither read from the cache nor written to it."""
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    """Reasoning included."""
    cache_write_1h: int = 0
    """The part of `cache_write` that went to the one-hour cache."""

    @property
    def context(self) -> int:
        """The size of the request."""
        return self.input + self.cache_read + self.cache_write

    @classmethod
    def total(cls, usages: Iterable[Usage]) -> Usage:
        return cls(*map(sum, zip(*map(_COUNTS, usages), strict=True)))

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.cache_write_1h + other.cache_write_1h,
        )


class Purpose(str, Enum):
    WORK = "work"
    COMPACTION = "compaction"
    ASIDE = "aside"  # outside the conversation: a title, or keeping the cache warm


@frozen(kw_only=True)
class Request:
    """One model request. It comes before the calls that its response made."""

    id: str
    at: float
    model: str
    usage: Usage
    agent: str = ""
    role: str = ""
    """The kind of subagent, as the agent names it, if the log says."""
    purpose: Purpose = Purpose.WORK
    count: int = 1
    """More than 1 where the log has only the total of several requests."""
    tier: str = ""
    """`priority`, `fast`, `flex` or `batch`. Empty is the standard tier."""
    region: str = ""
    """Where the request was pinned to, such as `us`. Empty is global routing."""
    searches: int = 0
    """Web searches that the provider ran for it, and charges for."""
    logged_usd: float | None = None
    """Its cost as the agent worked it out."""
    lifetime_unlogged: bool = False
    """`cache_lifetime` applies to it, but the log does not say which writes were for an hour."""
    branch: str = ""
    """The git branch that was checked out, where the log shows it for each request."""


class ToolKind(str, Enum):
    SHELL = "shell"
    READ = "read"
    EDIT = "edit"
    SEARCH = "search"
    FETCH = "fetch"
    MCP = "mcp"
    POLL = "poll"  # waits for, or reads from, a process that is already running
    SUBAGENT = "subagent"
    OTHER = "other"


@frozen(kw_only=True)
class Call:
    """One finished tool use."""

    tool: str
    """The host's name for the tool. It is shown, and never decides anything in the core."""
    kind: ToolKind
    id: str = ""
    at: float = 0
    command: str = ""
    """A shell command as the model wrote it, or a search's pattern, or a fetch's URL."""
    paths: tuple[str, ...] = ()
    """The files that a read, edit or search tool was pointed at."""
    arguments: str = ""
    """All its input, spelled the same way whenever the input is the same."""
    cwd: str = ""
    """Where a shell command started, if the host says."""
    output: str = ""
    """The result's text, without the host's wrapping. From a log, the core clips it."""
    output_chars: int = field()
    """How much the result added to the conversation."""
    cut_chars: int = 0
    """How much more it would have added, had the agent kept its usual limit on a result."""
    exit_code: int | None = None
    is_error: bool = False
    """The tool failed, or the command's exit status was not 0."""
    refused: bool = False
    """It never ran, or was cancelled: a permission rule, the person, or an unknown tool."""
    running: bool = False
    """The command goes on in the background, so this is not its outcome."""
    polled: Call | None = None
    """For a poll that waiting longer would have spared: the command, with the time of its start."""
    spared_polls: int = 0
    """How often the agent would have polled during this call, had it not been made to wait."""
    uses: tuple[str, ...] = ()
    """Names of the catalog items that it used, or tried to."""
    agent: str = ""

    @output_chars.default
    def _whole_output(self) -> int:
        return len(self.output)


@frozen(kw_only=True)
class Prompt:
    """What the person asked. Text that the host or a hook adds is no prompt."""

    id: str
    at: float
    text: str
    uses: tuple[str, ...] = ()
    """Catalog items that it invoked by itself, such as a skill."""
    planning: bool = False
    """It was given in plan mode."""


@frozen(kw_only=True)
class Compaction:
    id: str
    at: float
    agent: str = ""


@frozen(kw_only=True)
class Interruption:
    """The person stopped the turn."""

    id: str
    at: float


@frozen(kw_only=True)
class Bookmark:
    """A place from which a log can be read on. It is stored, so it holds no text of the session."""

    cursor: Mapping[str, Any]


Step = Prompt | Request | Call | Compaction | Interruption
Record = Step | Catalog | Bookmark


@frozen(kw_only=True)
class Log:
    """Where one session's trace is. Its subagents belong to it, wherever the host keeps them."""

    session_id: str
    path: str
    """A file, or a database that holds many sessions."""
    cwd: str = ""
    """Where the session started."""
    started: float = 0
    modified: float = 0
    size: int = 0
    """Any number that changes when the trace grows."""
    branch: str = ""
    """The git branch on which the session started. It stands in for a request's own."""
    remote: str = ""
    """The URL of its repository, which tells where a deleted worktree belonged."""
    left_out: tuple[tuple[float, float], ...] = ()
    """Set by the core: the times, from and to, whose steps the person has kept out."""

    def is_left_out(self, at: float) -> bool:
        return any(start <= at < end for start, end in self.left_out)


@frozen(kw_only=True)
class Turn:
    """The work of the main conversation on one prompt."""

    prompt: Prompt | None
    """None where the turn began before this stretch of the log."""
    calls: tuple[Call, ...] = ()
    requests: tuple[Request, ...] = ()
    """Those of its subagents too, since the turn pays for them."""
    interrupted: bool = False


@frozen(kw_only=True)
class Session:
    """A session's steps in order: all of them, or the stretch that one ingest reads."""

    host: str
    log: Log
    steps: tuple[Step, ...] = ()
    catalog: Catalog | None = None
    sent: frozenset[str] = frozenset()
    """The items of that catalog that the log shows in the first request."""

    @property
    def prompts(self) -> list[Prompt]:
        return [step for step in self.steps if isinstance(step, Prompt)]

    @property
    def requests(self) -> list[Request]:
        return [step for step in self.steps if isinstance(step, Request)]

    @property
    def calls(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]

    @property
    def usage(self) -> Usage:
        return Usage.total(request.usage for request in self.requests)

    @property
    def turns(self) -> list[Turn]:
        groups: list[list[Step]] = []
        for step in self.steps:
            if isinstance(step, Prompt) or not groups:
                groups.append([])
            groups[-1].append(step)
        return [
            Turn(
                prompt=group[0] if isinstance(group[0], Prompt) else None,
                calls=tuple(s for s in group if isinstance(s, Call) and not s.agent),
                requests=tuple(s for s in group if isinstance(s, Request)),
                interrupted=any(isinstance(s, Interruption) for s in group),
            )
            for group in groups
        ]
