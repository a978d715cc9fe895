"""What a plugin provides. These docstrings are the reference for writing one.

An adapter is a module, registered under the entry-point group `tokeneconomizer` with its host's
name. Only `te_host` is required. An implementation may leave out arguments that it does not need,
and a hook that this core does not know is ignored.
It takes variables and the home folder from `env`, never from its own process, and raises `Refusal`
for what a person should read.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from te_core.model import (
    Answer,
    Call,
    Catalog,
    CatalogItem,
    Entry,
    Environment,
    Event,
    Finding,
    Finished,
    HostInfo,
    Invocation,
    Launchers,
    LimitReading,
    Log,
    ModelReply,
    Question,
    Record,
    Request,
    Research,
    SettingsFile,
    Trial,
    Vitals,
)

if TYPE_CHECKING:
    from te_core.ownership import Ownership

GROUP = "tokeneconomizer"
hookimpl = pluggy.HookimplMarker(GROUP)
_spec = pluggy.HookspecMarker(GROUP)(firstresult=True)

# Identity


@_spec
def te_host() -> HostInfo:
    """Name the agent, and declare what it can do."""


@_spec
def te_version(env: Environment) -> str | None:
    """The installed agent's version. By default, the first number that `--version` prints."""


@_spec
def te_shell_session(env: Environment) -> str | None:
    """If `env` is that of a shell command run by this agent, its session's id.

    Return an empty string if it is this agent's shell but the id is unknown.
    """


# Installation


@_spec
def te_install(env: Environment, launchers: Launchers, ownership: Ownership) -> Sequence[Path]:
    """Register the hooks for this user, and return the files that hold them.

    Safe to repeat. What is written must leave the agent working once `launchers` are gone, and
    must add nothing to a request. Entries in a file that is not wholly ours go through
    `ownership`, with the purpose `install`.
    """


@_spec
def te_consent(env: Environment, launchers: Launchers) -> str | None:
    """A yes-or-no question, if the installed hooks cannot run without the person's consent."""


@_spec
def te_grant(env: Environment, launchers: Launchers, ownership: Ownership) -> Sequence[Path]:
    """Do what the person agreed to in `te_consent`, and return the files changed."""


@_spec
def te_uninstall(env: Environment, launchers: Launchers, ownership: Ownership) -> Sequence[Path]:
    """Undo `te_install` and `te_grant`, and return the files changed.

    Afterwards the core releases whatever `ownership` still holds for this host.
    """


@_spec
def te_plugin_removal(env: Environment) -> Sequence[Sequence[str]]:
    """If our plugin is installed from the agent's marketplace, the commands that remove it."""


@_spec
def te_doctor(env: Environment, launchers: Launchers, checkout: Path) -> Sequence[Finding]:
    """Check the installation. One finding has the topic `hooks`, and is ok if they would run."""


# Events and notice rendering


@_spec
def te_decode(name: str, payload: Mapping[str, Any], env: Environment) -> Sequence[Event]:
    """The events in one hook call, `te-hook HOST NAME`. This runs on every tool call.

    Of a subagent, report only calls, with `Call.agent` set and the main session's id.
    """


@_spec
def te_render(name: str, payload: Mapping[str, Any], answer: Answer) -> str:
    """What the hook prints, to bring `answer` to the model and the person.

    The answer holds only what the events' `channels` allow. When anything fails, the hook prints
    `{}` without asking, so the host must take that as no change.
    """


@_spec
def te_status_line_setting(env: Environment, launchers: Launchers) -> tuple[SettingsFile, Entry]:
    """The user's settings file, and the entry that makes `te statusline` the status line."""


@_spec
def te_vitals(payload: Mapping[str, Any]) -> Vitals:
    """The figures in what the agent sends to that command. Any of them may be missing."""


# Trace parsing


@_spec
def te_logs(env: Environment) -> Iterable[Log]:
    """Every session that the agent has kept for this user."""


@_spec
def te_logs_at(path: Path) -> Iterable[Log]:
    """The sessions in a file or folder that the person named. Files may be gzipped."""


@_spec
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    """One session's log as it is now. `log_path` is what its events gave, and may be empty."""


@_spec
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterable[Record]:
    """The session's records in order, its subagents' included, from `cursor` on.

    `cursor` is empty, or that of a `Bookmark` from an earlier reading. Give a bookmark wherever
    no call is waiting for its result, or at least at the end. Repeating a record is harmless: of
    requests with one id, the core keeps the one with the most output. Give a `Catalog` for what
    the log shows to have been on offer; an item's size may be 0 if it is unknown. Skip rows that
    are malformed or unknown, and hold no more of the log in memory than a row needs.
    """


@_spec
def te_read_requests(log: Log) -> Iterable[Record]:
    """The same requests as `te_read_log` gives, sooner, for reports of totals. It is optional."""


@_spec
def te_title(log: Log) -> str | None:
    """The name that the person or the agent gave a session. By default, its first prompt."""


@_spec
def te_last_request(log: Log) -> Request | None:
    """The main conversation's last finished request, unless it has been compacted since.

    This runs on every tool call: read only the end of the log.
    """


@_spec
def te_read_limits(log: Log) -> Iterable[LimitReading]:
    """What the log says about a subscription's limits, in any order, without copied rows."""


@_spec
def te_last_limits(log: Log) -> Iterable[LimitReading]:
    """The newest of those, for the alert. This may run on every tool call."""


# Settings writing


@_spec
def te_settings_file(env: Environment, checkout: Path) -> SettingsFile | None:
    """The checkout's private settings file, on a host that has one."""


@_spec
def te_distrust(env: Environment, checkout: Path) -> str | None:
    """Why the agent would ignore that file, if it would."""


@_spec
def te_prune_entries(env: Environment, checkout: Path, item: CatalogItem) -> Sequence[Entry]:
    """The entries of that file that take `item` out of requests. None, if that is not safe."""


@_spec
def te_setting(lever: str, value: Any, env: Environment, checkout: Path) -> Sequence[Entry] | None:
    """The entries of that file that give a lever of `HostInfo.levers` this value.

    `lever` is its settings key, and `value` is never `off` or `auto`. Return None for a lever that
    a bridge takes from `Plan.settings` instead, and no entries if the user has set the same thing
    somewhere else. Raise `Refusal` to give any other reason why it cannot work.
    """


@_spec
def te_models(env: Environment) -> Sequence[str]:
    """The ids of the models that the agent offers, with its configured one first. May be slow."""


@_spec
def te_compacts_at(model: str, window: int) -> int | None:
    """The context size at which the agent, left alone, compacts a conversation with `model`.

    `window` is the most input that the model's API takes. By default it is nine tenths of that.
    """


@_spec
def te_budget_entries(env: Environment, checkout: Path, budget: int) -> Sequence[Entry]:
    """What `te_setting` gives for `context_budget`, from an adapter without that hook."""


@_spec
def te_output_limit_entries(limit: int) -> Sequence[Entry]:
    """Likewise for `tool_output_limit`."""


@_spec
def te_research_files(checkout: Path, research: Research) -> Mapping[Path, str]:
    """The files in the checkout that define the research skill and its subagent.

    A bridge takes them from `Plan.research` instead.
    """


@_spec
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    """A new session's first request, item by item, without calling a model or saving a session.

    Items of kind `TEXT` cover the rest, so that the sizes add up to the whole.
    """


@_spec
def te_catalog_sources(env: Environment, checkout: Path) -> Sequence[Path]:
    """Files and folders whose change calls for a new probe, where logs show no catalog."""


@_spec
def te_launch(
    env: Environment, pruned: Sequence[CatalogItem], arguments: Sequence[str]
) -> Sequence[str]:
    """The agent's arguments under `te run`: the person's own, and flags that remove `pruned`."""


# Model calls


@_spec
def te_question(env: Environment, question: Question) -> Invocation:
    """The command that asks the model once: no tools, MCP servers, hooks or saved session."""


@_spec
def te_reply(question: Question, finished: Finished) -> ModelReply:
    """The answer and its usage, from what that command left."""


@_spec
def te_task(env: Environment, prompt: str, model: str) -> Invocation:
    """The command for one ordinary headless session that may edit and run, for experiments."""


@_spec
def te_headless(env: Environment, prompt: str, model: str) -> Invocation:
    """The same with no flag that grants anything, so that the person's own permissions hold."""


# Formats, which any plugin may add


@_spec
def te_shorten(text: str, call: Call) -> tuple[str, str] | None:
    """If `text` is of a format that this plugin knows, the format's name and a shorter text.

    Plugins are asked before the built-in formats. The core keeps the original, adds the last
    line, and passes the original on if too little is saved.
    """
