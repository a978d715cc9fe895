"""Turn Claude Code's hook payloads into events."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from te_claude import limits, paths
from te_claude.calls import REJECTED, make_call
from te_claude.models import offered
from te_claude.paths import PLUGIN
from te_claude.records import NOT_A_PROMPT
from te_core import Call, Channel, Environment, Event, EventKind, PastResult, Source, hookimpl
from te_core.adapting import text_of_files, typed_words
from te_core.bridge import model_choice
from te_core.logfiles import as_count, as_dict, as_list, as_text, block_text, canonical

RESULT_EVENT = "ToolResult"
"""Sent by our hooks module, which alone can replace the result of a failing command."""
PLAN_EVENT = "Plan"
"""Sent by our hooks module, when a lever first needs the session's plan."""
HISTORY_EVENT = "History"
"""Sent by our hooks module, between turns, with the results that could be cleared."""
MODEL_EVENT = "Model"
"""Sent by our hooks module before a request or a subagent. Notices wait for the next hook."""
LIMITS_EVENT = "Limits"
"""Sent by our hooks module, with what a response said about the subscription's limits."""
_BOTH = frozenset({Channel.MODEL, Channel.PERSON})
_SOURCES = {source.value: source for source in Source}
_SLASH_COMMAND = re.compile(r"/(\w[\w.-]*(?::\w[\w.-]*)*)(?!\S)")
_SAVED_TO = re.compile(r"<persisted-output>\n.{0,80}saved to: (.+)")


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    return env.get("CLAUDE_CODE_SESSION_ID") if env.get("CLAUDECODE") else None


@hookimpl
def te_decode(name: str, payload: Mapping[str, Any], env: Environment) -> list[Event]:
    attended = env.get("CLAUDE_CODE_SESSION_ATTENDED")
    base = Event(
        kind=EventKind.CALL,
        session_id=as_text(payload.get("session_id")),
        cwd=as_text(payload.get("cwd")),
        log_path=as_text(payload.get("transcript_path")),
        headless=attended == "0" if attended else None,
        model=as_text(payload.get("model")),
        planning=payload.get("permission_mode") == "plan",
    )
    agent = as_text(payload.get("agent_id"))
    if name == PLAN_EVENT:
        return [evolve(base, kind=EventKind.LOAD)]
    if name == HISTORY_EVENT:
        results = (
            PastResult(
                id=as_text(r.get("id")), chars=as_count(r.get("chars")), age=as_count(r.get("age"))
            )
            for r in map(as_dict, as_list(payload.get("results")))
        )
        return [evolve(base, kind=EventKind.HISTORY, results=tuple(results))]
    if name == MODEL_EVENT:
        choice = evolve(model_choice(payload), offered=offered(payload.get("allowed"), env))
        tokens = as_count(payload.get("context_tokens")) or None
        return [evolve(base, kind=EventKind.MODEL, choice=choice, context_tokens=tokens)]
    if name == LIMITS_EVENT:
        readings = limits.from_module(payload.get("rateLimits"))
        return [evolve(base, kind=EventKind.LIMITS, limits=readings)]
    if name == RESULT_EVENT:
        return [_result(base, payload, agent)]
    if calls := _calls(name, payload, agent):
        return [evolve(base, call=call, channels=frozenset() if agent else _BOTH) for call in calls]
    if agent:
        return []
    if name == "SessionStart":
        source = _SOURCES.get(as_text(payload.get("source")), Source.NEW)
        if source is Source.COMPACT and env.get("TE_CLEARING"):
            return []  # our module cleared old results, and all else is still there
        tokens = as_count(payload.get("context_tokens")) or None
        return [
            evolve(base, kind=EventKind.START, channels=_BOTH, source=source, context_tokens=tokens)
        ]
    if name == "UserPromptSubmit":
        prompt = as_text(payload.get("prompt"))
        event = evolve(base, kind=EventKind.PROMPT, channels=_BOTH, prompt=prompt)
        event = evolve(event, expansion=_command_text(prompt, env.cwd / base.cwd, env))
        return [] if prompt.startswith(NOT_A_PROMPT) else [event]
    if name == "UserPromptExpansion":
        plugin, _, command = as_text(payload.get("command_name")).partition(":")
        argv = (command, *typed_words(as_text(payload.get("command_args"))))
        return [evolve(base, kind=EventKind.COMMAND, argv=argv)] if plugin == PLUGIN else []
    if name == "Stop":
        return [evolve(base, kind=EventKind.STOP, channels=frozenset({Channel.PERSON}))]
    return [evolve(base, kind=EventKind.END)] if name == "SessionEnd" else []


def _command_text(prompt: str, cwd: Path, env: Environment) -> str:
    """What the files of the user's own slash command or skill say, if the prompt runs one."""
    command = _SLASH_COMMAND.match(prompt)
    if command is None:
        return ""
    name = command[1].replace(":", "/")
    folders = (paths.config_folder(env), *paths.project_folders(cwd))
    files = (f"commands/{name}.md", f"skills/{name}/SKILL.md")
    return text_of_files(folder / file for folder in folders for file in files)


def _calls(name: str, payload: Mapping[str, Any], agent: str) -> list[Call]:
    response = payload.get("tool_response")
    if name == "PostToolUse":
        call = _call(payload, _response_text(response), False, agent)
        details = as_dict(response)
        if details.get("backgroundTaskId") or details.get("timedOutAfterMs"):
            return [evolve(call, running=True, exit_code=None)]
        return [evolve(call, refused=True) if details.get("interrupted") else call]
    if name == "PostToolUseFailure":
        call = _call(payload, as_text(payload.get("error")), True, agent)
        return [evolve(call, refused=True) if payload.get("is_interrupt") else call]
    if name == "PostToolBatch":
        # The only event for a call that was rejected before it ran. The others have had theirs.
        batch = [
            (c, block_text(c.get("tool_response")))
            for c in map(as_dict, as_list(payload.get("tool_calls")))
        ]
        return [_call(call, text, True, agent) for call, text in batch if text.startswith(REJECTED)]
    return []


def _call(payload: Mapping[str, Any], text: str, failed: bool, agent: str) -> Call:
    tool, arguments = as_text(payload.get("tool_name")), as_dict(payload.get("tool_input"))
    identity = as_text(payload.get("tool_use_id"))
    return make_call(tool, arguments, text, failed=failed, id=identity, agent=agent)


def _result(base: Event, payload: Mapping[str, Any], agent: str) -> Event:
    text = as_text(payload.get("text"))
    saved = _SAVED_TO.match(text)
    return evolve(
        base,
        kind=EventKind.RESULT,
        channels=frozenset({Channel.RESULT}),
        call=_call(payload, text, payload.get("is_error") is True, agent),
        full_output_path=saved[1].strip() if saved else "",
    )


def _response_text(response: object) -> str:
    if not isinstance(response, dict):
        return block_text(response)
    if "stdout" in response:
        return "\n".join(filter(None, (as_text(response.get(key)) for key in ("stdout", "stderr"))))
    content = as_dict(response.get("file")).get("content") or response.get("content")
    return block_text(content) if content else canonical(response)[:2000]
