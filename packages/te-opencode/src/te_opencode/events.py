"""Turn what the bridge reports into events."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve

from te_core import (
    Channel,
    Environment,
    Event,
    EventKind,
    PastResult,
    Refusal,
    Source,
    ToolKind,
    bridge,
    hookimpl,
)
from te_core.adapting import typed_words
from te_core.logfiles import as_count, as_dict, as_list, as_text
from te_opencode import calls, catalog, logs, messages, paths
from te_opencode.usage import usage_of

Payload = Mapping[str, Any]
_BOTH = frozenset({Channel.MODEL, Channel.PERSON})


@hookimpl
def te_decode(name: str, payload: Payload, env: Environment) -> list[Event]:
    used = usage_of(payload.get("tokens"))
    headless = payload.get("headless")
    base = Event(
        kind=EventKind.LOAD,
        session_id=as_text(payload.get("session")),
        cwd=as_text(payload.get("cwd")),
        headless=headless if isinstance(headless, bool) else None,
        version=as_text(payload.get("version")),
        model=as_text(payload.get("model")),
        context_tokens=used.context + used.output or None,
        choice=bridge.model_choice(payload) if "offered" in payload else None,
    )
    match name:
        case "load":
            return [base]
        case "prompt":
            return _prompt(base, payload, env)
        case "start":
            return [_start(base, env, _BOTH - {Channel.PERSON})]
        case "call":
            return [_call(base, payload, env)]
        case "compacted":
            channels = _to_person(base) | {Channel.MODEL}
            return [evolve(base, kind=EventKind.START, source=Source.COMPACT, channels=channels)]
        case "history":
            results = map(as_dict, as_list(payload.get("results")))
            past = (
                PastResult(
                    id=as_text(r.get("id")),
                    chars=as_count(r.get("chars")),
                    age=as_count(r.get("age")),
                )
                for r in results
            )
            return [evolve(base, kind=EventKind.HISTORY, results=tuple(past))]
        case "model":
            choice, planning = bridge.model_choice(payload), payload.get("planning") is True
            asked = evolve(base, kind=EventKind.MODEL, choice=choice, planning=planning)
            return [evolve(asked, channels=frozenset({Channel.PERSON}))]
        case "stop":
            return [_stop(base, payload)]
        case "end":
            return [evolve(base, kind=EventKind.END)]
        case "command":
            words = typed_words(messages.unquoted(as_text(payload.get("text")).strip()))
            return [evolve(base, kind=EventKind.COMMAND, argv=words or ("status",))]
    return []


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    session_id = env.get("OPENCODE_SESSION_ID")
    if not session_id:
        return "" if env.get("OPENCODE") else None
    with suppress(Refusal):
        if found := logs.te_locate(env, session_id, ""):  # 2.x gives a subagent's shell its own id
            return found.session_id
    return session_id


def _prompt(base: Event, payload: Payload, env: Environment) -> list[Event]:
    text = messages.unquoted(as_text(payload.get("text")))
    prompt = evolve(base, kind=EventKind.PROMPT, prompt=text, channels=_BOTH)
    return [_start(base, env, _BOTH), prompt] if payload.get("first") else [prompt]


def _start(base: Event, env: Environment, channels: frozenset[Channel]) -> Event:
    source, parent, path = Source.NEW, "", ""
    with suppress(Refusal):  # a session must start even while its database cannot be read
        source, parent, path = logs.origin(env, base.session_id)
    start = evolve(base, kind=EventKind.START, source=source, parent_id=parent)
    return evolve(start, log_path=path, channels=channels)


def _call(base: Event, payload: Payload, env: Environment) -> Event:
    failed, texts = payload.get("failed") is True, result_texts(payload)
    call = calls.read_call(
        as_text(payload.get("tool")),
        as_dict(payload.get("input")),
        texts,
        dict(payload),
        failed=failed,
        call_id=as_text(payload.get("id")),
        agent=as_text(payload.get("agent")),
    )
    channels = set() if call.agent else set(_BOTH)
    if not failed:
        channels.add(Channel.RESULT)
    saved = ""
    if call.kind is ToolKind.SHELL:
        saved = as_text(payload.get("outputPath")) or _saved_output(texts, env)
    return evolve(
        base, kind=EventKind.CALL, call=call, channels=frozenset(channels), full_output_path=saved
    )


def _saved_output(texts: list[str], env: Environment) -> str:
    """2.x names the file only in the result's text, where a command could name any other."""
    path = calls.split_result(texts).saved
    folder = (paths.data_folder(env) / "shell").resolve() if path else None
    return path if folder and "\0" not in path and folder in Path(path).resolve().parents else ""


def _stop(base: Event, payload: Payload) -> Event:
    offer = as_dict(payload.get("offer"))
    return evolve(
        base,
        kind=EventKind.STOP,
        interrupted=payload.get("interrupted") is True,
        catalog=catalog.build(offer, base.version) if offer else None,
        channels=_to_person(base),
    )


def _to_person(base: Event) -> frozenset[Channel]:
    """Where a turn may be about to end, a notice makes 2.x send one more request.

    Only 1.x says whether it is headless.
    """
    return frozenset() if base.headless is None else frozenset({Channel.PERSON})


def result_texts(payload: Payload) -> list[str]:
    return [as_text(text) for text in as_list(payload.get("texts"))]
