"""The lines of the statement, and which of them a message, a call or a model call belongs to."""

from __future__ import annotations

from te_core.model import Call, ToolKind
from te_core.shell import parse

PRUNING, SHORTENING, BUDGET, MASKING = "pruning", "shortening", "budget", "masking"
RESEARCH, GAUGE = "research", "gauge"
ESTIMATED = (PRUNING, SHORTENING, BUDGET, MASKING)
"""Those whose benefit can be modelled. The others show only their cost."""

GAUGE_TOOL = "context_status"
_BY_KIND = {
    "redirect": "loopguard",
    "judge": "loopguard",
    "index": "playbooks",
    "playbook": "playbooks",
    "proposer": "facts",
}
_BY_COMMAND = {
    "expand": SHORTENING,
    "context": GAUGE,
    "checkpoint": "anchor",
    "playbooks": "playbooks",
    "recall": "recall",
}
_MAX_COMMAND_CHARS = 4000


def of_kind(kind: str) -> str:
    """For an injection's kind or a model call's purpose. Most are named as their mechanism is."""
    return _BY_KIND.get(kind, kind)


def of_call(call: Call) -> str:
    """The mechanism that made the model ask `te` for something. Empty for any other call."""
    if call.tool == GAUGE_TOOL:
        return GAUGE
    command = call.command[:_MAX_COMMAND_CHARS]
    if call.kind is not ToolKind.SHELL or not any(word in command for word in _BY_COMMAND):
        return ""
    words = (word for piece in parse(command) if piece.program == "te" for word in piece.words)
    return next((_BY_COMMAND[word] for word in words if word in _BY_COMMAND), "")
