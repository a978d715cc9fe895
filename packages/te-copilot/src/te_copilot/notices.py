"""An answer as what a Copilot hook prints."""

from __future__ import annotations

import json
import re

from te_copilot import commands, events, tools
from te_core import Answer
from te_core.logfiles import Row, as_dict, as_text


def render(name: str, payload: events.Payload, answer: Answer) -> str:
    """A progress line for each notice, which only the person sees, and then the answer proper."""
    output: Row = {}
    if answer.injections:
        output["additionalContext"] = answer.for_model
    if answer.replacement is not None and name == events.SUCCESS:
        output["modifiedResult"] = _replaced(payload, answer.replacement)
    if answer.reply is not None and name == events.PROMPT:
        output |= _shown(as_text(payload.get("prompt")), answer.reply)
    progress = [{"type": "progress", "message": notice.text} for notice in answer.notices]
    return "\n".join(map(json.dumps, [*progress, output]))


def _replaced(payload: events.Payload, text: str) -> Row:
    old = tools.split_result(as_text(payload.get("toolName")), events.result_text(payload))
    whole = f"{text}\n{old.status_line}" if old.status_line else text
    return as_dict(payload.get("toolResult")) | {"textResultForLlm": whole}


def _shown(prompt: str, reply: str) -> Row:
    """A blocked prompt leaves no trace in the conversation, where a handled one stays.

    But a headless run whose prompt is blocked exits with 1, and only there is it left as typed.
    """
    if commands.as_typed(prompt) == prompt:
        return {"handled": True, "responseContent": reply}
    return {"decision": "block", "reason": _fenced(reply)}


def _fenced(text: str) -> str:
    """A reply is drawn as Markdown, which would ingest its columns and swallow its asterisks."""
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}text\n{text.rstrip()}\n{fence}"
