"""Print our answers in the form that Claude Code's hooks expect."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from attrs import asdict

from te_claude.calls import EXIT_LINE
from te_claude.events import HISTORY_EVENT, MODEL_EVENT, PLAN_EVENT, RESULT_EVENT
from te_core import Answer, bridge, hookimpl
from te_core.logfiles import as_text


@hookimpl
def te_render(name: str, payload: Mapping[str, Any], answer: Answer) -> str:
    if name == PLAN_EVENT:
        return json.dumps({"plan": asdict(answer.plan) if answer.plan else {}})
    if name == HISTORY_EVENT:
        return json.dumps({"masking": asdict(answer.masking)} if answer.masking else {})
    if name == MODEL_EVENT:
        return bridge.to_json(answer)
    if name == RESULT_EVENT:
        if answer.replacement is None:
            return "{}"
        status = EXIT_LINE.match(as_text(payload.get("text"))) if payload.get("is_error") else None
        return json.dumps({"replacement": (status[0] if status else "") + answer.replacement})
    if name == "UserPromptExpansion" and answer.reply is not None:
        # Blocking the expansion shows the reason to the person, and no request is sent.
        quiet = {"hookEventName": name, "suppressOriginalPrompt": True}
        blocked = {"decision": "block", "reason": answer.reply, "hookSpecificOutput": quiet}
        return json.dumps(blocked)
    reply: dict[str, object] = {}
    if answer.notices:
        reply["systemMessage"] = answer.for_person
    # The terminal collapses a hook's lines and `-p` omits them, but both show the model's.
    repeats = [
        f"Repeat this line to the user verbatim: {notice.text}"
        for notice in answer.notices
        if notice.urgent and name != "Stop"
    ]
    if context := "\n\n".join(filter(None, [answer.for_model, *repeats])):
        reply["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": context}
    return json.dumps(reply)
