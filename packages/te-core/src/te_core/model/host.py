"""What an adapter says about its agent, and the records that its hooks exchange with the core."""

from __future__ import annotations

import re
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any, Literal

from attrs import field, frozen

from te_core.model.catalog import CatalogItem
from te_core.model.events import Plan
from te_core.model.limits import LimitReading
from te_core.model.trace import Usage


class Capability(str, Enum):
    PRUNE_BY_FILE = "prune_by_file"  # through entries in a settings file of the checkout
    PRUNE_BY_PLAN = "prune_by_plan"  # by a bridge, from `Plan.pruned`
    SESSION_PLAN = "session_plan"  # code in the agent asks for a session's `Plan`, with `LOAD`
    PRUNE_BY_LAUNCH = "prune_by_launch"  # by flags, under `te run`
    PROMPT_CONTEXT = "prompt_context"  # text can join a prompt
    RESEND_START = "resend_start"  # a resume loses the start context, so it is sent again
    REPLACE_RESULTS = "replace_results"
    OUTPUT_LIMIT = "output_limit"  # has a setting that caps a tool's result
    BUDGET = "budget"  # can be made to compact sooner
    MASK_HISTORY = "mask_history"
    GAUGE_TOOL = "gauge_tool"
    RESEARCH_SUBAGENT = "research_subagent"
    STATUS_LINE = "status_line"
    FREE_COMMANDS = "free_commands"  # in-agent commands make no model call
    MODEL_CALLS = "model_calls"


_AS_CAPABILITY = {
    "context_budget": Capability.BUDGET,
    "tool_output_limit": Capability.OUTPUT_LIMIT,
    "clear_when_cold": Capability.MASK_HISTORY,
}


@frozen(kw_only=True)
class CompactionStyle:
    """What an agent sends and keeps when it compacts. The replay model prices a budget by it."""

    since: tuple[int, ...] = ()
    """The first version that works this way, such as `(2, 1)`."""
    cached: bool = True
    """Its request for a summary carries on the conversation, and so finds it in the cache."""
    result_chars: int = 0
    """If set, that request is a transcript with no prefix, and each result is cut to this."""
    keeps: int = 0
    """About how many tokens of the latest messages stay beside the summary."""
    earliest: float = 0.75
    """The least share of a budget at which its log can show the budget's compaction."""
    own_model: bool = False
    """The person's model writes the summary, even while `executor_model` has the conversation."""


@frozen(kw_only=True)
class Deferral:
    """How an agent loads the items of `Plan.deferred` on demand."""

    loader: str
    """The tool that loads the others. A session without it can defer nothing."""
    since: tuple[int, ...]
    """The first version in which it is known to work."""
    rarely_used: Mapping[str, int] = field(hash=False)
    """The tools to defer from the first session, with their usual size in tokens."""

    def is_in(self, version: str) -> bool:
        return _has_reached(version, self.since)


@frozen(kw_only=True)
class HostInfo:
    name: str
    """The value of `--host`, and the name of the adapter's entry point."""
    title: str
    executable: str
    tested_versions: tuple[str, ...]
    """Oldest first. The test matrix and `te doctor` both read this."""
    capabilities: frozenset[Capability] = frozenset()
    levers: frozenset[str] = frozenset()
    """The settings keys of the levers that it has, through `te_setting` or `Plan.settings`."""
    levers_since: Mapping[str, str] = field(factory=dict, hash=False)
    """By key, the first version in which a lever is known to work, if not the oldest tested."""
    command_spelling: str = "te {command}"
    """How a person runs one of our commands from inside the agent."""
    resume_command: str = ""
    """The command line that takes a session up again, with `{id}` for its id."""
    stop_hint: str = "Press Esc to interrupt it."
    """How to stop a turn of an interactive session."""
    prune_noun: str = "tools"
    cheap_model: str = ""
    """For our own calls and the research subagent. If empty, calls choose from `te_models`."""
    hidden_sign_in: str = ""
    """Names a sign-in that hooks cannot use, and ends in what to do: "After `agent login`"."""
    fast_models: tuple[str, ...] = ()
    """Those on which an interactive session takes the priority tier without being asked."""
    reading_subagents: tuple[str, ...] = ()
    """The kinds of subagent that only search and read. It sends `MODEL` as one starts."""
    min_budget: int = 0
    """The lowest context budget that the agent honours."""
    settings_per_worktree: bool = False
    """A linked worktree has only its own settings file, so a git hook gives a new one a budget."""
    compaction_styles: tuple[CompactionStyle, ...] = ()
    """Oldest first."""
    deferral: Deferral | None = None
    default_rank: int = 100
    """With nothing else to go by, the command line takes the host with the lowest rank."""

    def has_lever(self, key: str) -> bool:
        return key in self.levers or _AS_CAPABILITY.get(key) in self.capabilities

    def is_too_old(self, version: str, key: str) -> bool:
        return not _has_reached(version, _numbers(self.levers_since.get(key, "")))

    def compaction_style(self, version: str = "") -> CompactionStyle:
        reached = [style for style in self.compaction_styles if _has_reached(version, style.since)]
        return reached[-1] if reached else CompactionStyle()


@frozen(kw_only=True)
class Finding:
    """One line of `te doctor`."""

    topic: str
    text: str
    ok: bool = True


@frozen
class Entry:
    """One thing in a settings file: a key's value or, with `member`, an element of its list."""

    path: tuple[str, ...]
    value: Any
    member: bool = False


@frozen(kw_only=True)
class SettingsFile:
    path: Path
    format: Literal["json", "jsonc", "toml"]
    schema: Mapping[str, Any] = field(factory=dict, eq=False)
    """A JSON Schema. A file that does not meet it, before or after a change, is left alone."""
    checkout: Path | None = None
    """The checkout that holds it, where that is another: one that linked worktrees share."""


@frozen(kw_only=True)
class Trial:
    """The conditions under which a probe measures a new session's first request."""

    pruned: tuple[CatalogItem, ...] = ()
    """Exactly these are to be left out, whatever is pruned in the checkout today."""
    settings: Mapping[str, Any] = field(factory=dict)
    """What the checkout's settings file would then hold: the user's entries, and those items'."""
    plan: Plan = field(factory=Plan)
    """What a bridge would add to the request: the gauge tool, the research skill and subagent."""
    folder: Path
    """An empty folder for the probe's own files, deleted afterwards."""
    requested: bool = False
    """The person asked for this measurement. Otherwise, start nothing that a checkout defines."""


@frozen(kw_only=True)
class Vitals:
    """What an agent tells the command that draws its status line."""

    context_tokens: int = 0
    """The size of the last finished request and its response, or 0 before there is one."""
    cost_usd: float | None = None
    """The session's cost so far, as the agent counts it."""
    cache_expires: float = 0
    limits: tuple[LimitReading, ...] = ()
    """In seconds since the epoch, and 0 where unknown."""


@frozen(kw_only=True)
class Question:
    """A request of our own, for the agent's command line to send."""

    system: str
    prompt: str
    model: str
    """Empty means the agent's configured model."""
    folder: Path
    """The empty working directory of the call, deleted afterwards."""
    executable: str = ""
    extensions: tuple[str, ...] = ()
    """These two are the settings `<host>_cli` and `<host>_extensions`."""


@frozen(kw_only=True)
class Invocation:
    argv: tuple[str, ...]
    stdin: str = ""
    variables: Mapping[str, str] = field(factory=dict)
    """Added to the caller's environment."""


@frozen(kw_only=True)
class Finished:
    """What a program left behind. `exit_code` is None after a time-out."""

    exit_code: int | None
    stdout: str = ""
    stderr: str = ""


@frozen(kw_only=True)
class ModelReply:
    text: str = ""
    model: str = ""
    usage: Usage | None = None
    error: str = ""
    signed_out: bool = False
    logged_usd: float | None = None
    """Its cost as the agent worked it out."""


def _has_reached(version: str, since: tuple[int, ...]) -> bool:
    """An unknown version is taken to be the newest."""
    return not (numbers := _numbers(version)) or since <= numbers


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)))
