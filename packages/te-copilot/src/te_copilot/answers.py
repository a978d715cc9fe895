"""Write an answer in the form that Copilot expects from a hook."""

from __future__ import annotations

import json
import re

from te_copilot import calls, commands, events
from te_core import Answer, bridge, hookimpl
from te_core.logfiles import Row, as_dict, as_text


@hookimpl
def te_render(name: str, payload: events.Payload, answer: Answer) -> str:
    """A progress line for each notice, which only the person sees, and then the answer proper."""
    if name == events.LOAD:
        return bridge.to_json(answer)
    output: Row = {}
    if answer.injections:
        output["additionalContext"] = answer.for_model
    if answer.replacement is not None and name == events.SUCCESS:
        output["modifiedResult"] = _replaced_result(payload, answer.replacement)
    if answer.reply is not None and name == events.PROMPT:
        output |= _command_reply(as_text(payload.get("prompt")), answer.reply)
    arguments = payload.get("toolArgs")
    if name == events.BEFORE and answer.wait_seconds > max(calls.initial_wait(arguments), 0):
        # These replace all the arguments. Permissions are judged afterwards, on the same command.
        output["modifiedArgs"] = as_dict(arguments) | {"initial_wait": answer.wait_seconds}
    progress = [{"type": "progress", "message": notice.text} for notice in answer.notices]
    return "\n".join(map(json.dumps, [*progress, output]))


def _replaced_result(payload: events.Payload, text: str) -> Row:
    old = calls.split_result(as_text(payload.get("toolName")), events.result_text(payload))
    whole = f"{text}\n{old.status_line}" if old.status_line else text
    return as_dict(payload.get("toolResult")) | {"textResultForLlm": whole}


def _command_reply(prompt: str, reply: str) -> Row:
    """Show the reply to one of our commands, without a request to the model.

    A blocked prompt leaves no trace in the conversation, but makes a headless run exit with 1.
    So there, where the prompt arrives as typed, it is marked as handled instead.
    """
    if commands.as_typed(prompt) == prompt:
        return {"handled": True, "responseContent": reply}
    return {"decision": "block", "reason": _fenced(reply)}


def _fenced(text: str) -> str:
    """A reply is drawn as Markdown, which would collapse its columns and swallow its asterisks."""
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}text\n{text.rstrip()}\n{fence}"
