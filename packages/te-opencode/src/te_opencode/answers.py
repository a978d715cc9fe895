"""Write an answer as the JSON that the bridge applies."""

from __future__ import annotations

from attrs import evolve

from te_core import Answer, Injection, ToolKind, bridge, hookimpl
from te_core.logfiles import as_text
from te_opencode import calls
from te_opencode.events import Payload, result_texts

_RELAY = "Repeat this line to the user, unchanged, in your next message:\n"


@hookimpl
def te_render(payload: Payload, answer: Answer) -> str:
    shell = calls.KINDS.get(as_text(payload.get("tool"))) is ToolKind.SHELL
    status = calls.split_result(result_texts(payload)).status if shell else ""
    if answer.replacement is not None and status:
        answer = evolve(answer, replacement=f"{answer.replacement}\n\n{status}")
    if payload.get("headless") is None:
        # 2.x shows no notice under `opencode run` and gives no sign of running so.
        urgent = (notice for notice in answer.notices if notice.urgent)
        answer += Answer(injections=tuple(Injection(n.kind, _RELAY + n.text) for n in urgent))
    return bridge.to_json(answer)
