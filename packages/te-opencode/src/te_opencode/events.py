"""What the bridge reports, as events, and the answer in the form that it applies."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve

from te_core import bridge
from te_core.adapting import typed_words
from te_core.logfiles import as_count, as_dict, as_list, as_text
from te_core.model import (
    Answer,
    Channel,
    Environment,
    Event,
    EventKind,
    Injection,
    PastResult,
    Refusal,
    Source,
    ToolKind,
)
from te_opencode import calls, catalog, log, messages, places

Payload = Mapping[str, Any]
_BOTH = frozenset({Channel.MODEL, Channel.PERSON})
_RELAY = "Repeat this line to the user, unchanged, in your next message:\n"


def decode(name: str, payload: Payload, env: Environment) -> list[Event]:
    used = messages.usage(payload.get("tokens"))
    headless = payload.get("headless")
    base = Event(
        kind=EventKind.LOAD,
        session_id=as_text(payload.get("session")),
        cwd=as_text(payload.get("cwd")),
        headless=headless if isinstance(headless, bool) else None,
        version=as_text(payload.get("version")),
        model=as_text(payload.get("model")),
        context_tokens=used.context + used.output or None,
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
        case "stop":
            return [_stop(base, payload)]
        case "end":
            return [evolve(base, kind=EventKind.END)]
        case "command":
            words = typed_words(messages.unquoted(as_text(payload.get("text")).strip()))
            return [evolve(base, kind=EventKind.COMMAND, argv=words or ("status",))]
    return []


def render(payload: Payload, answer: Answer) -> str:
    shell = calls.KINDS.get(as_text(payload.get("tool"))) is ToolKind.SHELL
    status = calls.shell_text(_texts(payload)).status if shell else ""
    if answer.replacement is not None and status:
        answer = evolve(answer, replacement=f"{answer.replacement}\n\n{status}")
    if payload.get("headless") is None:
        # 2.x shows no notice under `opencode run` and gives no sign of running so.
        urgent = (notice for notice in answer.notices if notice.urgent)
        answer += Answer(injections=tuple(Injection(n.kind, _RELAY + n.text) for n in urgent))
    return bridge.to_json(answer)


def _prompt(base: Event, payload: Payload, env: Environment) -> list[Event]:
    text = messages.unquoted(as_text(payload.get("text")))
    prompt = evolve(base, kind=EventKind.PROMPT, prompt=text, channels=_BOTH)
    return [_start(base, env, _BOTH), prompt] if payload.get("first") else [prompt]


def _start(base: Event, env: Environment, channels: frozenset[Channel]) -> Event:
    source, parent, path = Source.NEW, "", ""
    with suppress(Refusal):  # a session must start even while its database cannot be read
        source, parent, path = log.origin(env, base.session_id)
    start = evolve(base, kind=EventKind.START, source=source, parent_id=parent)
    return evolve(start, log_path=path, channels=channels)


def _call(base: Event, payload: Payload, env: Environment) -> Event:
    failed, texts = payload.get("failed") is True, _texts(payload)
    call = calls.build(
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
        saved = as_text(payload.get("outputPath")) or _opencodes(calls.shell_text(texts).saved, env)
    return evolve(
        base, kind=EventKind.CALL, call=call, channels=frozenset(channels), full_output_path=saved
    )


def _opencodes(path: str, env: Environment) -> str:
    """2.x names the file only in the result's text, where a command could name any other."""
    folder = (places.data_folder(env) / "shell").resolve() if path else None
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


def _texts(payload: Payload) -> list[str]:
    return [as_text(text) for text in as_list(payload.get("texts"))]
