"""Check that any payload becomes sound events, and that answers arrive and decide nothing."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from te_core.conformance.bad_input import variants
from te_core.conformance.base import Base, HookSample, mistyped, needs
from te_core.hosts import Host
from te_core.logfiles import Row
from te_core.model import (
    NOTHING,
    Answer,
    Capability,
    Channel,
    Environment,
    Event,
    EventKind,
    Injection,
    Masking,
    Notice,
    Plan,
)

AWKWARD = ' with "quotes", a \\ and é\non two lines'
# Keys, without case or underscores, by which agents let a hook rule on a call or rewrite it.
DECIDING = {"permissiondecision", "permission", "behavior", "updatedinput", "modifiedargs"}


def fields(value: Any) -> Iterator[tuple[str, Any]]:
    """Every key of a JSON value with what it holds, at any depth."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield key.replace("_", "").lower(), inner
            yield from fields(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from fields(inner)


def parsed(output: str) -> list[Any]:
    """A hook prints one JSON object, or one on each line."""
    try:
        documents = [json.loads(output)]
    except ValueError:
        documents = [json.loads(line) for line in output.strip().split("\n")]
    assert all(isinstance(document, dict) for document in documents)
    return documents


def fullest_answer(host: Host, events: Sequence[Event]) -> tuple[Answer, list[str]]:
    """All that the runtime could answer to `events`, and the texts that must then arrive."""
    channels = {channel for event in events for channel in event.channels}
    kinds = {event.kind for event in events}
    answer, texts = NOTHING, []

    def text(word: str) -> str:
        texts.append(word + AWKWARD)
        return texts[-1]

    if EventKind.COMMAND in kinds:
        return Answer(reply=text("REPLY")), texts
    if Channel.MODEL in channels:
        note = Injection("facts", text("NOTE"), standing=EventKind.START in kinds)
        answer += Answer(injections=(note,))
    if Channel.PERSON in channels:
        answer += Answer(notices=(Notice("facts", text("TokenEconomizer: NOTICE")),))
    if Channel.RESULT in channels:
        answer += Answer(replacement=text("SHORTER"))
    if EventKind.HISTORY in kinds:
        answer += Answer(masking=Masking(ids=("a",), keep_chars=800, marker=text("MARKER")))
    if host.can(Capability.PRUNE_BY_PLAN) and kinds & {EventKind.LOAD, EventKind.START}:
        texts.append("mcp:unused")
        answer += Answer(plan=Plan(pruned=("mcp:unused",)))
    return answer, texts


class Hooks(Base):
    def test_a_payload_gives_its_events(
        self, host: Host, env: Environment, hook_sample: HookSample
    ) -> None:
        events = host.decode(hook_sample.name, hook_sample.payload, env)
        assert hook_sample.kinds in (None, tuple(event.kind for event in events))
        assert events == host.decode(hook_sample.name, hook_sample.payload, env)
        for event in events:
            assert not mistyped(event)
            assert event.session_id or event.kind in (EventKind.LOAD, EventKind.COMMAND)
            about_a_call = event.kind in (EventKind.CALL, EventKind.RESULT, EventKind.WAIT)
            assert (event.call is not None) == about_a_call
            assert event.call or Channel.RESULT not in event.channels

    def test_the_samples_show_what_the_capabilities_promise(
        self, host: Host, env: Environment
    ) -> None:
        needs(host, "te_decode")
        events = [e for sample in self.hooks for e in host.decode(sample.name, sample.payload, env)]
        shown = {
            Capability.REPLACE_RESULTS: any(Channel.RESULT in e.channels for e in events),
            Capability.MASK_HISTORY: any(e.kind is EventKind.HISTORY for e in events),
            Capability.PROMPT_CONTEXT: any(
                e.kind is EventKind.PROMPT and Channel.MODEL in e.channels for e in events
            ),
        }
        for capability, is_shown in shown.items():
            assert host.can(capability) == is_shown, f"declare {capability} and give a sample of it"

    def test_an_unknown_hook_gives_no_event(self, host: Host, env: Environment) -> None:
        needs(host, "te_decode")
        assert host.decode("AHookFromALaterVersion", {}, env) == []

    def test_missing_and_wrongly_typed_fields_are_survived(
        self, host: Host, env: Environment, hook_sample: HookSample
    ) -> None:
        payloads: list[Row] = [{}, *variants(dict(hook_sample.payload))]
        for payload in payloads:
            events = host.decode(hook_sample.name, payload, env)
            assert not mistyped(tuple(events)), payload
            parsed(host.render(hook_sample.name, payload, fullest_answer(host, events)[0]))

    def test_the_answer_arrives_as_json(
        self, host: Host, env: Environment, hook_sample: HookSample
    ) -> None:
        name, payload = hook_sample.name, hook_sample.payload
        answer, texts = fullest_answer(host, host.decode(name, payload, env))
        printed = json.dumps(parsed(host.render(name, payload, answer)))
        for text in texts:
            for line in text.split("\n"):  # a host may show a text line by line
                assert json.dumps(line)[1:-1] in printed

    def test_no_answer_rules_on_a_call_or_stops_the_turn(
        self, host: Host, env: Environment, hook_sample: HookSample
    ) -> None:
        name, payload = hook_sample.name, hook_sample.payload
        for answer in (NOTHING, fullest_answer(host, host.decode(name, payload, env))[0]):
            for key, value in fields(parsed(host.render(name, payload, answer))):
                assert key not in DECIDING
                # One of our own commands is answered by keeping its prompt from the model.
                if answer.reply is None:
                    assert key != "decision"
                    assert (key, value) not in (("continue", False), ("block", True))
