"""Read a session's `events.jsonl` as records, with the database's requests merged in by time.

Every reading starts at the top and withholds what the cursor has passed: requests are named by
counting, totals are differences, and a rewind makes Copilot cut the file short.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from te_copilot import calls, commands, database, paths
from te_copilot.usage import RequestCounter, logged_request
from te_core import (
    Bookmark,
    Call,
    Compaction,
    Interruption,
    Log,
    Prompt,
    Purpose,
    Record,
    Request,
    Step,
    hookimpl,
)
from te_core.logfiles import Row, as_count, as_dict, as_text, last_rows, rows, seconds

_SHELL_ID = re.compile(r"<command with shellId: (\S+)")
_LONGEST_WAIT, _SLACK = 240, 2
_NEVER_RAN = ("denied", "rejected", "cancelled", "aborted")


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterator[Record]:
    path = Path(log.path)
    branch = ""  # once it is no longer the one that the session started on
    counter = RequestCounter(
        log.session_id,
        database.requests(paths.database_beside(path), log.session_id),
        stored_until=seconds(cursor.get("stored_until")),
        replies_until=seconds(cursor.get("replies_until")),
    )
    conversation = _Conversation(log.session_id)
    read_offset, read_until = as_count(cursor.get("offset")), seconds(cursor.get("until"))
    offset, until = 0, 0.0

    def bookmark() -> Bookmark:
        counted = {"stored_until": counter.stored_until, "replies_until": counter.replies_until}
        return Bookmark(cursor={"offset": offset, "until": until, **counted})

    def on_branch(requests: Iterable[Request]) -> Iterable[Request]:
        return (evolve(request, branch=branch) for request in requests) if branch else requests

    for row, at, end in _own_rows(path):
        yield from on_branch(counter.stored_before(at))
        branch = _new_branch(row) or branch
        is_new = end > read_offset or at > read_until
        if is_new and row.get("type") == "user.message" and not row.get("agentId"):
            yield bookmark()
        requests = counter.read(row, at)
        step = conversation.read(row, at)
        if is_new:
            yield from on_branch(requests)
            if step:
                yield step
        offset, until = end, max(until, at)
    yield from on_branch(counter.rest())
    yield bookmark()


@hookimpl
def te_last_request(log: Log) -> Request | None:
    path = Path(log.path)
    # The log is written in batches, and may be two requests behind the database.
    request = database.newest(paths.database_beside(path), log.session_id)
    if request is None:
        logged = map(logged_request, last_rows(path, 512 * 1024))
        request = next((found for found in logged if found and not found.agent), None)
    return request if request and request.purpose is Purpose.WORK else None


def _new_branch(row: Row) -> str:
    data = as_dict(row.get("data"))
    if row.get("type") == "session.resume":
        return as_text(as_dict(data.get("context")).get("branch"))
    return as_text(data.get("branch")) if row.get("type") == "session.context_changed" else ""


def _own_rows(path: Path) -> Iterator[tuple[Row, float, int]]:
    """Rows with their time and end. A fork opens with copies that are older than its own start."""
    copied_before = 0.0
    for number, (row, end) in enumerate(rows(path) if path.exists() else ()):
        at = seconds(row.get("timestamp"))
        if number == 0 and row.get("type") == "session.start":
            copied_before = at
        elif 0 < at < copied_before:
            continue
        elif at:
            copied_before = 0
        yield row, at, end


class _Conversation:
    """Prompts, calls, compactions and interruptions."""

    def __init__(self, session_id: str) -> None:
        self._session_id = session_id
        self._started: dict[tuple[str, str], Row] = {}
        self._shells: dict[tuple[str, str], Call] = {}
        """The commands that outlasted their wait, by subagent and shell id."""
        self._handled = False
        self._continuation = ""

    def read(self, row: Row, at: float) -> Step | None:
        kind, data = row.get("type"), as_dict(row.get("data"))
        agent = as_text(row.get("agentId"))
        name = as_text(row.get("id")) or f"{self._session_id}:{kind}:{at}"
        if kind == "tool.execution_start" and data:
            self._started[agent, as_text(data.get("toolCallId"))] = data | {"at": at}
        elif kind == "tool.execution_complete":
            start = self._started.pop((agent, as_text(data.get("toolCallId"))), None)
            # Named after its row: some providers number their calls from 0 in every response.
            return (
                self._with_waiting(_call(start, data, name, at, agent), start, data)
                if start
                else None
            )
        elif kind == "permission.completed":  # a command starts only now
            self._started = {key: start | {"at": at} for key, start in self._started.items()}
        elif kind == "session.compaction_complete" and data.get("success"):
            return Compaction(id=name, at=at, agent=agent)
        elif agent:
            return None
        elif kind == "user.message":
            return self._prompt(data, name, at)
        elif kind == "abort":
            return Interruption(id=name, at=at)
        elif kind == "hook.end":
            output = as_dict(data.get("output"))
            if data.get("hookType") == "userPromptSubmitted":
                self._handled = output.get("handled") is True
            elif output.get("decision") == "block":
                self._continuation = as_text(output.get("reason"))
        return None

    def _with_waiting(self, call: Call, start: Row, end: Row) -> Call:
        """Link a poll to its command, and count the polls that a lengthened wait spared."""
        arguments = as_dict(start.get("arguments"))
        if call.tool == "read_bash":
            return evolve(
                call, polled=self._shells.get((call.agent, str(arguments.get("shellId"))))
            )
        if not (command := calls.awaitable(call.tool, arguments)):
            return call
        text = as_text(as_dict(end.get("result")).get("content"))
        if call.running and (shell := _SHELL_ID.search(text[-700:])):
            self._shells[call.agent, shell[1]] = evolve(command, at=start["at"])
        # The log has the model's own arguments, so a longer wait shows only in the time taken.
        over = min(call.at - start["at"], _LONGEST_WAIT) - calls.initial_wait(arguments) - _SLACK
        return evolve(call, spared_polls=math.ceil(over / calls.USUAL_WAIT)) if over > 0 else call

    def _prompt(self, data: Row, name: str, at: float) -> Prompt | None:
        text = as_text(data.get("content"))
        by_a_hook = self._handled or (bool(text) and text == self._continuation)
        self._handled, self._continuation = False, ""
        by_the_host = data.get("source") not in (None, "", "user")
        if by_a_hook or by_the_host or data.get("isAutopilotContinuation") or commands.argv(text):
            return None
        return Prompt(id=name, at=at, text=text, uses=commands.skills_invoked(text))


def _call(start: Row, end: Row, name: str, at: float, agent: str) -> Call:
    error = as_dict(end.get("error"))
    return calls.read_call(
        as_text(start.get("toolName")),
        start.get("arguments"),
        as_text(as_dict(end.get("result")).get("content")) or as_text(error.get("message")),
        failed=end.get("success") is False,
        denied=error.get("code") in _NEVER_RAN,
        server=as_text(start.get("mcpConfigServerName")) or as_text(start.get("mcpServerName")),
        id=name,
        at=at,
        agent=agent,
    )
