"""Collect the model's replies from a log, one for each request."""

from __future__ import annotations

from attrs import evolve

from te_core import Request, Usage
from te_core.adapting import token_count
from te_core.logfiles import Row, as_count, as_dict, as_text

_BETWEEN_REPLIES = ("user.message", "assistant.turn_start", "tool.execution_complete")
_MODEL_KEYS = ("model", "newModel", "selectedModel")


class Replies:
    """Each reply as a request without an id, whose usage is at most its output."""

    def __init__(self) -> None:
        self._replies: list[Request] = []
        self._open: dict[str, tuple[str, int]] = {}
        self._model = ""

    def read(self, row: Row, at: float) -> None:
        kind, data = as_text(row.get("type")), as_dict(row.get("data"))
        agent = as_text(row.get("agentId"))
        model = next(filter(None, (as_text(data.get(key)) for key in _MODEL_KEYS)), "")
        if kind in ("session.start", "session.resume", "session.model_change"):
            self._model = model or self._model
        elif kind in _BETWEEN_REPLIES:
            self._open.pop(agent, None)  # some gateways give every reply the same id
        elif kind == "assistant.message":
            usage = Usage(output=token_count(data.get("outputTokens")))
            reply = Request(id="", at=at, model=model or self._model, usage=usage, agent=agent)
            self._add(reply, as_text(data.get("apiCallId")), as_count(data.get("chunkIndex")))

    def take(self) -> list[Request]:
        """The replies since this was last called."""
        taken, self._replies, self._open = self._replies, [], {}
        return taken

    def _add(self, reply: Request, call: str, chunk: int) -> None:
        """A reply may be logged in several messages. One from a hook has no id and no tokens."""
        open_call, place = self._open.get(reply.agent, ("", -1))
        if place >= 0 and (chunk or (call and call == open_call)):
            if reply.usage.output > self._replies[place].usage.output:
                self._replies[place] = evolve(self._replies[place], usage=reply.usage)
        elif call or reply.usage.output:
            self._open[reply.agent] = call, len(self._replies)
            self._replies.append(reply)
