"""Turn what Copilot passes to its hooks into events."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from te_copilot import calls, commands, database, logs, paths
from te_core import Channel, Environment, Event, EventKind, Source, hookimpl
from te_core.logfiles import as_dict, as_text, parse_row, seconds

START, PROMPT = "sessionStart", "userPromptSubmitted"
SUCCESS, FAILURE = "postToolUse", "postToolUseFailure"
COMPACT, STOP, END = "preCompact", "agentStop", "sessionEnd"
# When a hook of this event fails, the call is denied.
BEFORE = "preToolUse"
HOOKED = (START, PROMPT, BEFORE, SUCCESS, FAILURE, COMPACT, STOP, END)
LOAD = "extensionLoad"
"""Sent by our extension, which asks for the session's plan."""

_BOTH = frozenset({Channel.MODEL, Channel.PERSON})
_PERSON = frozenset({Channel.PERSON})
_JOINS_START_CONTEXTS = (1, 0, 102)

Payload = Mapping[str, Any]


@hookimpl
def te_decode(name: str, payload: Payload, env: Environment) -> list[Event]:
    own_id = as_text(payload.get("sessionId"))
    if name == LOAD:
        return [Event(kind=EventKind.LOAD, session_id=own_id, cwd=as_text(payload.get("cwd")))]
    if not own_id or name not in HOOKED:
        return []
    is_call = name in (BEFORE, SUCCESS, FAILURE)
    agent = ""
    session_id = _main_session(own_id, payload, env)
    if session_id != own_id:
        if not (session_id and is_call):
            return []
        agent = own_id
    log = paths.log_path(paths.home(env), session_id)
    event = Event(
        kind=EventKind.END,
        session_id=session_id,
        cwd=as_text(payload.get("cwd")),
        log_path=as_text(payload.get("transcriptPath")) or str(log or ""),
        # No payload says which it is, but only an interactive session has a loader process.
        headless=not env.get("COPILOT_LOADER_PID") if env.get("COPILOT_CLI") else None,
        version=env.get("COPILOT_CLI_BINARY_VERSION"),
    )
    if name == BEFORE:
        call = calls.awaitable(as_text(payload.get("toolName")), payload.get("toolArgs"))
        return [evolve(event, kind=EventKind.WAIT, call=call)] if call else []
    if is_call:
        return [_call(event, payload, failed=name == FAILURE, agent=agent)]
    if name == PROMPT:
        return _prompt(event, as_text(payload.get("prompt")), env)
    if name == START:
        return [_start(event, payload, env)]
    if name == COMPACT:
        # Compaction drops the start context and no start follows, so it rides on the next event.
        return [evolve(event, kind=EventKind.START, source=Source.COMPACT)]
    if name == STOP:
        return [evolve(event, kind=EventKind.STOP, channels=_PERSON)]
    return [event]


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    return env.get("COPILOT_AGENT_SESSION_ID") or ("" if env.get("COPILOT_CLI") else None)


def result_text(payload: Payload) -> str:
    return as_text(as_dict(payload.get("toolResult")).get("textResultForLlm"))


def _main_session(own_id: str, payload: Payload, env: Environment) -> str:
    """The session to which a payload belongs: a subagent fires hooks under an id of its own.

    Empty for a subagent whose session cannot be told.
    """
    if _has_folder(env, own_id):
        return own_id
    parent = as_text(payload.get("parentAgentId"))
    if parent and _has_folder(env, parent):
        return parent
    # Older versions mark no subagent's payload, and a nested subagent's parent is no session.
    if found := database.session_of(paths.home(env) / paths.DATABASE, own_id) or parent:
        return found
    transcript = Path(as_text(payload.get("transcriptPath")))
    if transcript.parent.parent.name == paths.SESSIONS:
        return transcript.parent.name
    # Copilot makes a session's folder before the first hook, and none for a subagent.
    run_by_copilot = env.get("COPILOT_CLI") and os.path.isdir(paths.home(env) / paths.SESSIONS)
    return "" if run_by_copilot else own_id


def _has_folder(env: Environment, session_id: str) -> bool:
    log = paths.log_path(paths.home(env), session_id)
    return log is not None and os.path.isdir(log.parent)


def _call(event: Event, payload: Payload, *, failed: bool, agent: str) -> Event:
    text = as_text(payload.get("error")) if failed else result_text(payload)
    arguments = payload.get("toolArgs")
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = parse_row(arguments.encode(errors="replace")) or arguments
    call = calls.read_call(
        as_text(payload.get("toolName")),
        arguments,
        text,
        failed=failed,
        at=seconds(payload.get("timestamp")),
        agent=agent,
    )
    # Text added to a subagent's result would never reach the main conversation.
    channels = _PERSON if agent else _BOTH
    return evolve(
        event,
        kind=EventKind.CALL,
        call=call,
        channels=channels if failed or call.running else channels | {Channel.RESULT},
        full_output_path=calls.saved_output(text),
    )


def _prompt(event: Event, prompt: str, env: Environment) -> list[Event]:
    if prompt.startswith("<system_notification>"):  # Copilot's own, when background work ends
        return []
    typed = commands.as_typed(prompt)
    if argv := commands.argv(typed):
        return [evolve(event, kind=EventKind.COMMAND, argv=argv, channels=_PERSON)]
    event = evolve(event, expansion=commands.expansion(prompt, env, env.cwd / event.cwd))
    return [evolve(event, kind=EventKind.PROMPT, prompt=typed, channels=_BOTH)]


def _start(event: Event, payload: Payload, env: Environment) -> Event:
    source, parent = Source.NEW, ""
    if payload.get("source") == "resume":
        parent = logs.forked_from(Path(event.log_path), event.session_id)
        source = Source.FORK if parent else Source.RESUME
    channels = _PERSON if _would_displace_context(event, env) else _BOTH
    return evolve(event, kind=EventKind.START, source=source, parent_id=parent, channels=channels)


def _would_displace_context(event: Event, env: Environment) -> bool:
    """Older versions keep one start hook's context only. If the user has such a hook, it wins."""
    version = tuple(map(int, re.findall(r"\d{1,9}", event.version)))
    if not version or version >= _JOINS_START_CONTEXTS:
        return False
    user, project = paths.home(env), Path(env.get("COPILOT_PROJECT_DIR") or event.cwd)
    files = [
        *(file for file in user.glob("hooks/*.json") if file != user / paths.HOOKS),
        user / "settings.json",
        *project.glob(".github/hooks/*.json"),
        *project.glob(".github/copilot/settings*.json"),
        *project.glob(".claude/settings*.json"),
    ]
    hooked = (name for file in files for name in as_dict(paths.read_json(file).get("hooks")))
    return START.lower() in map(str.lower, hooked)
