"""Turn Codex's hook payloads into events."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from te_codex import calls, logs, polls, tail
from te_codex.hooks import HOLDING
from te_codex.logs import Header
from te_codex.skills import COMMAND_SKILL, text_of_named
from te_core import Call, Channel, Environment, Event, EventKind, Source, ToolKind, hookimpl
from te_core.adapting import COMMANDS
from te_core.logfiles import as_dict, as_text, block_text, canonical

_BOTH = frozenset({Channel.MODEL, Channel.PERSON})
_SOURCES = {source.value: source for source in Source}
# Hooks join a namespace and its tool with nothing between.
_JOINED = re.compile(r"(collaboration|multi_agent_v1|clock|image_gen|web(?=run))(?!_)(.+)")
# The desktop app sends a skill as a link.
_COMMAND = re.compile(rf"(?:\${COMMAND_SKILL}|\[\${COMMAND_SKILL}\]\([^)\n]*\))(?:[ \t](.*))?")


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    session = env.get("CODEX_SESSION_ID") or env.get("CODEX_THREAD_ID")
    return session if session or env.get("CODEX_SANDBOX") else None


@hookimpl
def te_decode(name: str, payload: Mapping[str, Any], env: Environment) -> list[Event]:
    header = header_of(payload)
    event = Event(
        kind=EventKind.CALL,
        session_id=as_text(payload.get("session_id")),
        cwd=as_text(payload.get("cwd")),
        log_path=as_text(payload.get("transcript_path")),
        channels=_BOTH,
        model=as_text(payload.get("model")),
        headless=header.headless if header else None,
    )
    agent = as_text(payload.get("agent_id")) or (header.id if header and header.is_subagent else "")
    if name in ("PreToolUse", "PostToolUse"):
        call = _call(event, payload) if name == "PostToolUse" else _failed_patch(event)
        if call and agent:
            # The path is the subagent's own log, and an answer would reach the subagent.
            event = evolve(event, log_path="", model="", channels=frozenset())
        return [evolve(event, call=evolve(call, agent=agent))] if call else []
    if name == HOLDING:
        polled = polls.just_polled(Path(event.log_path)) if event.log_path else None
        waiting = evolve(event, kind=EventKind.WAIT, channels=frozenset())
        return [evolve(waiting, call=polled.call)] if polled else []
    if agent:
        return []
    if name == "SessionStart":
        return [_start(event, as_text(payload.get("source")), header)]
    if name == "UserPromptSubmit":
        prompt = as_text(payload.get("prompt"))
        if argv := _arguments(prompt):
            return [evolve(event, kind=EventKind.COMMAND, argv=argv, channels=frozenset())]
        called = text_of_named(prompt, env, env.cwd / event.cwd)
        return [evolve(event, kind=EventKind.PROMPT, prompt=prompt, expansion=called)]
    if name == "Stop":
        return [evolve(event, kind=EventKind.STOP, channels=frozenset({Channel.PERSON}))]
    if name == "SessionEnd":
        return [evolve(event, kind=EventKind.END, channels=frozenset())]
    return []


def header_of(payload: Mapping[str, Any]) -> Header | None:
    path = as_text(payload.get("transcript_path"))
    return logs.header(Path(path)) if path else None


def _start(event: Event, given: str, header: Header | None) -> Event:
    source = _SOURCES.get(given, Source.NEW)
    parent = header.forked_from if header else ""
    if parent and source is Source.NEW:  # older versions call a fork a startup
        source = Source.FORK
    return evolve(
        event,
        kind=EventKind.START,
        source=source,
        parent_id=parent if source is Source.FORK else "",
        # A resumed log names the version that began it.
        version=header.version if header and source is Source.NEW else "",
    )


def _call(event: Event, payload: Mapping[str, Any]) -> Call:
    tool, response = as_text(payload.get("tool_name")), payload.get("tool_response")
    if joined := _JOINED.fullmatch(tool):
        tool = "__".join(joined.groups())
    text = block_text(as_dict(response).get("content", response))
    if not text and response and not isinstance(response, str):
        text = canonical(response)
    call = evolve(
        calls.describe(tool, payload.get("tool_input"), event.cwd),
        id=as_text(payload.get("tool_use_id")),
        output=text,
        output_chars=len(text),
        is_error=as_dict(response).get("isError") is True,
    )
    if call.kind is ToolKind.EDIT:
        return calls.unwrap(text).of(call)
    if call.kind is not ToolKind.SHELL or not call.id or not event.log_path:
        return call
    logged = tail.finished_call(Path(event.log_path), call.id)
    if logged is None:
        return call
    return evolve(
        call,
        # After a poll, the hook has only the last piece of the output.
        output=logged.output if logged.output.endswith(text) else text,
        cwd=logged.cwd or call.cwd,
        exit_code=logged.exit_code,
        is_error=logged.is_error,
        refused=logged.refused,
    )


def _failed_patch(event: Event) -> Call | None:
    return tail.failed_patch(Path(event.log_path)) if event.log_path else None


def _arguments(prompt: str) -> tuple[str, ...]:
    """The command in a prompt. Any other words after the skill's name are for the model."""
    typed = _COMMAND.fullmatch(prompt.strip())
    if typed is None:
        return ()
    try:
        words = shlex.split(typed[1] or "status")
    except ValueError:  # prose, as in `status isn't working`
        return ()
    return tuple(words) if words and words[0] in (*COMMANDS, "--help") else ()
