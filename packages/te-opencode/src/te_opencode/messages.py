"""opencode's sessions and messages, of 1.x or 2.x, and the steps that a message holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from attrs import evolve, frozen

from te_core import Call, Compaction, Interruption, Prompt, Purpose, Request, Step, Usage
from te_core.adapting import logged_cost
from te_core.logfiles import Row, as_dict, as_list, as_text, seconds
from te_opencode import calls
from te_opencode.usage import usage_of

_FINISHED = ("completed", "error")
_TIERS = ("priority", "flex", "fast")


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
    def content(self) -> list[Row]:
        return [*self.parts, *map(as_dict, as_list(self.data.get("content")))]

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


@frozen(kw_only=True)
class SessionInfo:
    """What opencode keeps about a session, apart from its messages."""

    id: str
    parent: str = ""
    forked_from: str = ""
    directory: str = ""
    title: str = ""
    agent: str = ""
    created: int = 0
    updated: int = 0
    totals: Usage | None = None
    """2.x's own sums, which include requests that have no message. None for 1.x."""
    cost: float | None = None


def milliseconds(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < 1e14 else 0


def session_info(info: Row) -> SessionInfo:
    """Read a session's record in its JSON form."""
    times, location = as_dict(info.get("time")), as_dict(info.get("location"))
    return SessionInfo(
        id=as_text(info.get("id")),
        parent=as_text(info.get("parentID")),
        directory=as_text(info.get("directory") or location.get("directory")),
        title=as_text(info.get("title")),
        created=milliseconds(times.get("created")),
        updated=milliseconds(times.get("updated")),
        totals=usage_of(info.get("tokens")) if location else None,
        cost=logged_cost(info.get("cost")),
    )


def from_json(data: Row, fallback_id: str, parts: Sequence[Row] = ()) -> Message:
    created = milliseconds(as_dict(data.get("time")).get("created"))
    kind = as_text(data.get("role") or data.get("type"))
    return Message(as_text(data.get("id")) or fallback_id, created, kind, data, parts)


def request(message: Message, agent: str = "") -> Request | None:
    data = message.data
    used = usage_of(data.get("tokens"))
    if message.kind not in ("assistant", "compaction") or used == Usage():
        return None
    # 2.x keeps what the provider said about the response.
    tier = as_dict(data.get("native") or data.get("providerState")).get("serviceTier")
    provider = data.get("providerID") or as_dict(data.get("model")).get("providerID")
    return Request(
        id=message.id,
        at=seconds(message.created),
        model=as_text(data.get("modelID") or as_dict(data.get("model")).get("id")),
        usage=used,
        agent=agent,
        role=agent,
        purpose=Purpose.COMPACTION if message.summarizes else Purpose.WORK,
        tier=as_text(tier) if tier in _TIERS else "",
        searches=sum(map(_is_providers_search, message.content)),
        logged_usd=logged_cost(data.get("cost")),
        lifetime_unlogged=provider == "anthropic" and not message.summarizes,
    )


def steps(message: Message, agent: str) -> Iterator[Step]:
    at = seconds(message.created)
    if message.kind == "user" and not agent and (prompt := _prompt(message)):
        yield prompt
    for response in _responses(message):
        if found := request(response, agent):
            yield found
        for place, part in enumerate(response.content):
            if call := _call(part, f"{response.id}/{place}", at, agent):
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


def _responses(message: Message) -> Iterator[Message]:
    """A message for each request. Early releases kept a whole turn in one, with its last usage."""
    ends = [n + 1 for n, part in enumerate(message.parts) if part.get("type") == "step-finish"]
    if len(ends) < 2:
        yield message
        return
    for start, end in pairwise([0, *ends]):
        finish, is_last = message.parts[end - 1], end == ends[-1]
        yield evolve(
            message,
            id=message.id if is_last else f"{message.id}/step{end}",
            data=message.data | {"tokens": finish.get("tokens"), "cost": finish.get("cost")},
            parts=message.parts[start : None if is_last else end],
        )


def _is_providers_search(part: Row) -> bool:
    by_provider = part.get("executed") or as_dict(part.get("metadata")).get("providerExecuted")
    done = as_dict(part.get("state")).get("status") == "completed"
    name = as_text(part.get("tool") or part.get("name"))
    return bool(by_provider) and done and name.startswith("web_search")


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
        planning=message.data.get("agent") == "plan",
    )


def _call(part: Row, fallback_id: str, at: float, agent: str) -> Call | None:
    state = as_dict(part.get("state"))
    if part.get("type") != "tool" or state.get("status") not in _FINISHED:
        return None
    error = state.get("error")
    blocks = (as_dict(block).get("text") for block in as_list(state.get("content")))
    texts = (state.get("output"), as_dict(error).get("message") or error, *blocks)
    ended = as_dict(state.get("time")).get("end") or as_dict(part.get("time")).get("completed")
    given = as_text(part.get("callID") or part.get("id")) or fallback_id
    return calls.read_call(
        as_text(part.get("tool") or part.get("name")),
        as_dict(state.get("input")),
        [text for text in texts if isinstance(text, str)],
        as_dict(state.get("metadata")),
        failed=state["status"] == "error",
        # Some providers number their calls (`call_0`), so only a long id is unique by itself.
        call_id=given if len(given) >= 24 else f"{given}@{at}",
        at=seconds(ended) or at,
        agent=agent,
    )
