"""Answers, in the form in which Claude Code's hooks print them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from te_claude.events import RESULT_EVENT
from te_claude.tools import EXIT_LINE
from te_core import Answer
from te_core.logfiles import as_text


def render(name: str, payload: Mapping[str, Any], answer: Answer) -> str:
    if name == RESULT_EVENT:
        if answer.replacement is None:
            return "{}"
        status = EXIT_LINE.match(as_text(payload.get("text"))) if payload.get("is_error") else None
        return json.dumps({"replacement": (status[0] if status else "") + answer.replacement})
    if name == "UserPromptExpansion" and answer.reply is not None:
        # Blocking the expansion shows the reason to the person, and no request is sent.
        return json.dumps({"decision": "block", "reason": answer.reply})
    reply: dict[str, object] = {}
    if answer.notices:
        reply["systemMessage"] = answer.for_person
    # Hooks' lines are ingested away in the terminal and absent from `-p`, but the model's are not.
    repeats = [
        f"Repeat this line to the user verbatim: {notice.text}"
        for notice in answer.notices
        if notice.urgent and name != "Stop"
    ]
    if context := "\n\n".join(filter(None, [answer.for_model, *repeats])):
        reply["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": context}
    return json.dumps(reply)
