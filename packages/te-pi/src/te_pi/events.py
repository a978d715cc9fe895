"""Turn what bridge.js reports into events. The names are Pi's own, and `command` is `/te`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from attrs import evolve

from te_core import (
    Channel,
    Environment,
    Event,
    EventKind,
    PastResult,
    Source,
    hookimpl,
)
from te_core.adapting import typed_words
from te_core.bridge import model_choice
from te_core.logfiles import as_count, as_dict, as_list, as_text, seconds
from te_pi.calls import read_call
from te_pi.usage import usage_of

PERSON = frozenset({Channel.PERSON})
BOTH = PERSON | {Channel.MODEL}
_SESSION_FILE = re.compile(r"_([^_/\\]+)\.jsonl\Z")


@hookimpl
def te_decode(name: str, payload: Mapping[str, Any]) -> list[Event]:
    used, has_ui = usage_of(payload.get("usage")), payload.get("has_ui")
    event = partial(
        Event,
        session_id=as_text(payload.get("session_id")),
        cwd=as_text(payload.get("cwd")),
        log_path=as_text(payload.get("log")),
        headless=not has_ui if isinstance(has_ui, bool) else None,
        model=as_text(payload.get("model")),
        context_tokens=used.context + used.output if used else None,
    )
    match name:
        case "session_start":
            source, parent = _origin(payload)
            start = event(kind=EventKind.START, channels=BOTH, source=source, parent_id=parent)
            return [evolve(start, choice=model_choice(payload)) if "offered" in payload else start]
        case "session_compact":
            return [event(kind=EventKind.START, channels=BOTH, source=Source.COMPACT)]
        case "before_agent_start":
            prompt = as_text(payload.get("prompt"))
            return [event(kind=EventKind.PROMPT, channels=BOTH, prompt=prompt)]
        case "tool_result" | "tool_execution_end":
            return [_with_call(event(kind=EventKind.CALL), payload, ran=name == "tool_result")]
        case "context":
            return [event(kind=EventKind.HISTORY, channels=PERSON, results=_results(payload))]
        case "model":
            model, choice = as_text(payload.get("selected")), model_choice(payload)
            return [event(kind=EventKind.MODEL, channels=PERSON, model=model, choice=choice)]
        case "agent_settled":
            stopped = payload.get("aborted") is True or payload.get("stopReason") == "aborted"
            return [event(kind=EventKind.STOP, channels=PERSON, interrupted=stopped)]
        case "session_shutdown" if payload.get("reason") != "reload":
            return [event(kind=EventKind.END)]
        case "command":
            argv = typed_words(as_text(payload.get("args"))) or ("status",)
            return [event(kind=EventKind.COMMAND, argv=argv)]
    return []


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    return env.get("PI_SESSION_ID") or ("" if env.get("AI_AGENT") == "pi" else None)


def _origin(payload: Mapping[str, Any]) -> tuple[Source, str]:
    """`pi --continue` and `pi --fork` give the reason `startup`, so the rows must tell."""
    header, last = as_dict(payload.get("header")), seconds(payload.get("last_message"))
    if payload.get("reason") == "reload":
        return Source.RESUME, ""
    if not last:
        return Source.NEW, ""
    parent = as_text(header.get("parentSession"))
    if parent and last < seconds(header.get("timestamp")):
        found = _SESSION_FILE.search(parent)
        return Source.FORK, found[1] if found else ""
    return Source.RESUME, ""


def _with_call(event: Event, payload: Mapping[str, Any], *, ran: bool) -> Event:
    made = read_call(payload, payload.get("input"))
    if not ran:
        made = evolve(made, is_error=True, refused=True, exit_code=None)
    in_script = bool(payload.get("parentToolCallId"))
    if in_script:  # its result is the script's data, and the model never sees it
        made = evolve(made, output_chars=0)
    all_text = all(as_dict(b).get("type") == "text" for b in as_list(payload.get("content")))
    return evolve(
        event,
        call=made,
        channels=BOTH | {Channel.RESULT} if ran and all_text and not in_script else BOTH,
        full_output_path=as_text(as_dict(payload.get("details")).get("fullOutputPath")),
    )


def _results(payload: Mapping[str, Any]) -> tuple[PastResult, ...]:
    return tuple(
        PastResult(id=one["id"], chars=as_count(one.get("chars")), age=as_count(one.get("age")))
        for one in map(as_dict, as_list(payload.get("results")))
        if as_text(one.get("id"))
    )
