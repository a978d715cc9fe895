"""Read a session file as records. Its rows form a tree, and every branch was paid for."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import asdict, define, evolve, field

from te_core import (
    Bookmark,
    Compaction,
    Interruption,
    Log,
    Prompt,
    Purpose,
    Record,
    Request,
    hookimpl,
)
from te_core.logfiles import (
    Row,
    as_dict,
    as_list,
    as_text,
    block_text,
    canonical,
    last_rows,
    rows,
    seconds,
)
from te_pi.calls import read_call
from te_pi.catalog import catalog, unusual_skill_files
from te_pi.usage import cost_of, usage_of

_SPLIT_TURN = "\n\n---\n\n**Turn Context (split turn):**"
_SKILL_PROMPT = re.compile(r'<skill name="([^"\n]+)"')


@define
class _Cursor:
    """What a later reading needs to know of the rows before it."""

    offset: int = 0
    model: str = ""
    forked_at: float = 0
    has_catalog: bool = False
    summary: str = ""
    """A digest of the last compaction's summary."""
    skills: dict[str, str] = field(factory=dict)


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterator[Record]:
    state = _Cursor(**cursor)
    waiting: dict[str, object] = {}
    for row, offset in rows(Path(log.path), state.offset):
        state.offset = offset
        for record in _records(row, state, waiting):
            # A fork starts with its parent's rows, which are the parent's work and spending.
            if not 0 < getattr(record, "at", 0) < state.forked_at:
                yield record
        if not waiting:
            yield Bookmark(cursor=asdict(state))


@hookimpl
def te_last_request(log: Log) -> Request | None:
    parent = None
    for row in last_rows(Path(log.path)):
        if "parentId" in row:
            if parent and row.get("id") != parent:
                continue  # on a branch that the person has left
            parent = row["parentId"]
        if row.get("type") == "compaction":
            return None
        message = as_dict(row.get("message"))
        failed = message.get("stopReason") in ("error", "aborted")
        if message.get("role") == "assistant" and not failed:
            for request in _request(message, _id(row), _time(row)):
                return request
    return None


def _skills_invoked(text: str) -> tuple[str, ...]:
    """`/skill:NAME` reaches the model as the skill's whole text."""
    return (f"skill:{found[1]}",) if (found := _SKILL_PROMPT.match(text)) else ()


def _records(row: Row, state: _Cursor, waiting: dict[str, object]) -> Iterator[Record]:
    kind, message = row.get("type"), as_dict(row.get("message"))
    if kind == "session":
        state.forked_at = seconds(row.get("timestamp")) if row.get("parentSession") else 0
    elif kind == "model_change":
        state.model = as_text(row.get("modelId"))
    elif kind == "message" and message.get("role") == "system":
        state.skills.update(unusual_skill_files(message))
        if not state.has_catalog:  # later system rows are patches, such as a tool found by search
            state.has_catalog = True
            yield catalog(message)  # never `sent`: Pi logs it before the bridge prunes it
    elif kind in ("message", "message_end"):  # the second is what `--mode json` prints
        if message.get("role") == "assistant":
            state.model = as_text(message.get("model")) or state.model
        yield from _message(message, _id(row), _time(row), state, waiting)
    elif kind == "compaction":
        count = _summary_requests(as_text(row.get("summary")), state)
        for request in _request(row, _id(row), _time(row), state.model):
            yield evolve(request, purpose=Purpose.COMPACTION, count=count)
        yield Compaction(id=f"{_id(row)}:compaction", at=_time(row))
    elif kind in ("usage", "branch_summary"):
        for request in _request(row, _id(row), _time(row), state.model):
            yield evolve(request, purpose=Purpose.ASIDE)


def _message(
    message: Row, key: str, at: float, state: _Cursor, waiting: dict[str, object], agent: str = ""
) -> Iterator[Record]:
    role = message.get("role")
    if role == "user" and not agent:
        waiting.clear()
        text = block_text(message.get("content"))
        yield Prompt(id=key, at=at, text=text, uses=_skills_invoked(text))
    elif role == "assistant":
        waiting.clear()
        for request in _request(message, key, at, state.model):
            yield evolve(request, agent=agent)
        if _was_stopped(message) and not agent:
            yield Interruption(id=f"{key}:interruption", at=at)
        for block in map(as_dict, as_list(message.get("content"))):
            if block.get("type") == "toolCall":
                waiting[as_text(block.get("id"))] = block.get("arguments")
    elif role == "toolResult":
        inner = [] if agent else list(_subagents(message, key, at, state))
        yield from inner
        if not any(isinstance(record, Request) for record in inner):
            # A tool that asked a model itself says so here.
            for request in _request(message, f"{key}:usage", at, state.model):
                yield evolve(request, purpose=Purpose.ASIDE, agent=agent)
        arguments = waiting.pop(as_text(message.get("toolCallId")), None)
        yield read_call(message, arguments, at=at, agent=agent, skills=state.skills)


def _was_stopped(message: Row) -> bool:
    """Older versions record Esc during a tool call as an error."""
    cancelled = message.get("errorMessage") == "This operation was aborted"
    return cancelled or message.get("stopReason") == "aborted"


def _subagents(result: Row, key: str, at: float, state: _Cursor) -> Iterator[Record]:
    """Pi's example subagent extension keeps its children's messages in the tool's result."""
    children = map(as_dict, as_list(as_dict(result.get("details")).get("results")))
    for number, child in enumerate(children):
        waiting: dict[str, object] = {}
        agent = f"{as_text(child.get('agent')) or 'subagent'}:{key}:{number}"
        for index, message in enumerate(map(as_dict, as_list(child.get("messages")))):
            when = seconds(message.get("timestamp")) or at
            yield from _message(message, f"{key}:{number}:{index}", when, state, waiting, agent)


def _request(holder: Row, key: str, at: float, model: str = "") -> Iterator[Request]:
    if used := usage_of(holder.get("usage")):
        # A router or a fallback answers with another model than the one that was asked for.
        model = as_text(holder.get("responseModel")) or as_text(holder.get("model")) or model
        yield Request(id=key, at=at, model=model, usage=used, logged_usd=cost_of(holder["usage"]))


def _summary_requests(summary: str, state: _Cursor) -> int:
    """A compaction inside a prompt sums two requests, unless the part before it was not new."""
    history, split, _ = summary.rpartition(_SPLIT_TURN)
    is_new = history != "No prior history." and _digest(history) != state.summary
    state.summary = _digest(summary)
    return 2 if split and is_new else 1


def _id(row: Row) -> str:
    """A row's own id is short, and unique only in its file. Old files have none."""
    if own := as_text(row.get("id")):
        return f"{own}@{row.get('timestamp')}"
    return _digest(canonical(row))


def _time(row: Row) -> float:
    return seconds(row.get("timestamp")) or seconds(as_dict(row.get("message")).get("timestamp"))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
