"""Print our answers as Codex's hooks expect. One unknown field would void a whole answer."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from te_codex import polls
from te_codex.events import header_of
from te_codex.hooks import HOLDING
from te_core import Answer, hookimpl

_TAKES_CONTEXT = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
_RELAY_REPLY = (
    "TokenEconomizer has already run this command. Run nothing, and reply with its output, "
    "unchanged:\n\n"
)
_RELAY_NOTICE = "Repeat this line to the user, unchanged, in your next message:\n"


@hookimpl
def te_render(name: str, payload: Mapping[str, Any], answer: Answer) -> str:
    if answer.wait_seconds and name == HOLDING:
        return polls.held(Path(payload["transcript_path"]), answer.wait_seconds)
    output: dict[str, object] = {}
    context = [answer.for_model]
    urgent = [notice.text for notice in answer.notices if notice.urgent]
    # `codex exec` shows nothing that a hook prints, so there only the model can pass it on.
    is_hidden = (urgent or answer.reply is not None) and _is_headless(payload)
    if is_hidden:
        context += [_RELAY_NOTICE + text for text in urgent]
    if answer.reply is not None and name == "UserPromptSubmit":
        reply = answer.reply.rstrip() or "TokenEconomizer: done."
        if is_hidden:
            context.append(_RELAY_REPLY + reply)
        else:
            output |= {"continue": False, "stopReason": reply}
    if answer.notices and name != "SessionEnd":
        output["systemMessage"] = answer.for_person
    if any(context) and name in _TAKES_CONTEXT:
        text = "\n\n".join(filter(None, context))
        output["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": text}
    return json.dumps(output)


def _is_headless(payload: Mapping[str, Any]) -> bool:
    header = header_of(payload)
    return bool(header and header.headless)
