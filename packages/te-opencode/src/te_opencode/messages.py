"""Turn one stored message, of opencode 1.x or 2.x, into steps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import frozen

from te_core import Call, Compaction, Interruption, Prompt, Purpose, Request, Step, Usage
from te_core.logfiles import Row, as_dict, as_list, as_text, seconds
from te_opencode import calls
from te_opencode.usage import usage_of

_FINISHED = ("completed", "error")


@frozen
class Message:
    id: str
    created: int
    """In milliseconds. A fork's copies keep the time of their originals."""
    kind: str
    """1.x's role, or 2.x's type."""
    data: Row
    parts: Sequence[Row] = ()
    """1.x keeps text and calls apart from their message."""

    @property
    def summarizes(self) -> bool:
        return self.kind == "compaction" or self.data.get("summary") is True

    @property
    def finished(self) -> bool:
        if self.kind == "assistant":
            return bool(as_dict(self.data.get("time")).get("completed") or self.data.get("error"))
        return self.data.get("status") != "running"

    @property
    def compacted(self) -> bool:
        """Whether the conversation goes on from this summary."""
        return self.summarizes and self.finished and not self.data.get("error")


def milliseconds(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < 1e14 else 0


def request(message: Message, agent: str = "") -> Request | None:
    used = usage_of(message.data.get("tokens"))
    if message.kind not in ("assistant", "compaction") or used == Usage():
        return None
    model = message.data.get("modelID") or as_dict(message.data.get("model")).get("id")
    return Request(
        id=message.id,
        at=seconds(message.created),
        model=as_text(model),
        usage=used,
        agent=agent,
        purpose=Purpose.COMPACTION if message.summarizes else Purpose.WORK,
    )


def steps(message: Message, agent: str) -> Iterator[Step]:
    at = seconds(message.created)
    if message.kind == "user" and not agent and (prompt := _prompt(message)):
        yield prompt
    if found := request(message, agent):
        yield found
    for place, part in enumerate([*message.parts, *as_list(message.data.get("content"))]):
        if call := _call(as_dict(part), f"{message.id}/{place}", at, agent):
            yield call
    if message.compacted:
        yield Compaction(id=f"{message.id}/compaction", at=at, agent=agent)
    aborted = as_dict(message.data.get("error")).get("name") == "MessageAbortedError"
    if not agent and (aborted or message.data.get("outcome") == "interrupted"):
        yield Interruption(id=f"{message.id}/interruption", at=at)


def unquoted(text: str) -> str:
    """A prompt without the quotes that `opencode run` puts around an argument with spaces."""
    inner = text[1:-1]
    quoted = text[:1] == text[-1:] == '"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if quoted else text


def _prompt(message: Message) -> Prompt | None:
    typed = [
        part
        for part in message.parts
        if part.get("type") in ("text", "file", "agent", "subtask")
        and not (part.get("synthetic") or part.get("ignored"))
    ]
    if not typed and "text" not in message.data:
        return None
    texts = (as_text(row.get("text") or row.get("prompt")) for row in (message.data, *typed))
    agents = [part.get("name") for part in typed if part["type"] == "agent"]
    agents += [part.get("agent") for part in typed if part["type"] == "subtask"]
    agents += [as_dict(agent).get("name") for agent in as_list(message.data.get("agents"))]
    skills = [as_dict(skill).get("id") for skill in as_list(message.data.get("skills"))]
    return Prompt(
        id=message.id,
        at=seconds(message.created),
        text=unquoted("\n".join(filter(None, texts))),
        uses=(*(f"agent:{a}" for a in agents if a), *(f"skill:{s}" for s in skills if s)),
    )


def _call(part: Row, fallback_id: str, at: float, agent: str) -> Call | None:
    state = as_dict(part.get("state"))
    if part.get("type") != "tool" or state.get("status") not in _FINISHED:
        return None
    error = state.get("error")
    blocks = (as_dict(block).get("text") for block in as_list(state.get("content")))
    texts = (state.get("output"), as_dict(error).get("message") or error, *blocks)
    ended = as_dict(state.get("time")).get("end") or as_dict(part.get("time")).get("completed")
    return calls.read_call(
        as_text(part.get("tool") or part.get("name")),
        as_dict(state.get("input")),
        [text for text in texts if isinstance(text, str)],
        as_dict(state.get("metadata")),
        failed=state["status"] == "error",
        call_id=as_text(part.get("callID") or part.get("id")) or fallback_id,
        at=seconds(ended) or at,
        agent=agent,
    )
