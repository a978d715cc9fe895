"""Read a session's log into records."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve

from te_claude import paths
from te_claude.calls import command_uses, make_call
from te_claude.catalog import CatalogBuilder
from te_claude.logs import subagent_files
from te_claude.responses import Responses, requests_of
from te_claude.row_keys import LogRow, UsageRow
from te_claude.unlogged import Unlogged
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
    hookimpl,
)
from te_core.logfiles import (
    Row,
    as_count,
    as_dict,
    as_list,
    as_text,
    block_text,
    last_rows,
    parse_row,
    rows,
    seconds,
)

NOT_A_PROMPT = (
    *("<command-name>", "<local-command-", "<task-notification>"),
    *("<bash-input>", "<bash-stdout>", "<bash-stderr>"),
)
_SKILL_COMMAND = re.compile(r"<command-name>/?([^<\s]+)</command-name>")
# Unlike other built-in commands, this one sets the model to work.
_GOAL = re.compile(r"<command-name>/goal<.{0,100}?<command-args>(?!clear<)[^<]", re.DOTALL)
_BOOKMARK_BYTES = 256 * 1024
# A call whose result has not come within this much log is not waited for.
_UNANSWERED_BYTES = 16 * 1024 * 1024
_IMAGE_CHARS = 6000  # about what a screenshot costs


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterator[Record]:
    return _records(Path(log.path), _Reader(Path(log.path), cursor))


@hookimpl
def te_read_requests(log: Log) -> Iterator[Record]:
    return _records(Path(log.path), _RequestReader(Path(log.path), {}))


def _records(file: Path, reader: _Reader) -> Iterator[Record]:
    waiting = sorted((_first_time(child), child) for child in subagent_files(file))
    for row, offset in () if file.is_dir() else rows(file, reader.offsets.get("", 0), reader.shape):
        # A subagent's records go where it ran, so that its turn pays for it.
        while waiting and waiting[0][0] < seconds(row.get("timestamp")):
            yield from reader.subagent(waiting.pop(0)[1])
        yield from reader.row(row, "")
        if bookmark := reader.advance("", offset):
            yield bookmark
    for _, child in waiting:
        yield from reader.subagent(child)
    yield from reader.finish()


@hookimpl
def te_last_request(log: Log) -> Request | None:
    for row in last_rows(Path(log.path)):
        if row.get("isSidechain") or row.get("copyOf"):
            continue
        if row.get("subtype") == "compact_boundary":
            return None
        if row.get("type") == "assistant":
            requests = requests_of(row, Responses().identify(row, ""))
            if work := [request for request in requests if request.purpose is Purpose.WORK]:
                return work[-1]
    return None


def _first_time(file: Path) -> float:
    return next(filter(None, (seconds(row.get("timestamp")) for row, _ in rows(file))), 0)


class _Reader:
    shape: type = LogRow

    def __init__(self, file: Path, cursor: Mapping[str, Any]) -> None:
        self.offsets: dict[str, int] = dict(cursor.get("offsets", {}))
        self._unlogged = Unlogged.restored(cursor.get("unlogged", {}))
        self._responses = Responses.restored(cursor.get("responses", {}))
        self._start: str = cursor.get("start", "past" if self.offsets else "fresh")
        """`fresh` or `cleared` until the main conversation's first request; `answered` if a
        response came before it was logged, as in a fork; and then `past`."""
        self._catalog = CatalogBuilder([file.parent.parent.parent])
        self._version = self._cwd = self._branch = ""
        self._pending: dict[str, tuple[str, Row, str]] = {}
        self._roles: dict[str, str] = {}
        self._since_bookmark = 0
        self._response: object = None
        self._boundary: tuple[Row, str] | None = None
        """A compaction's first row, until the next message shows whether it has a summary."""

    def subagent(self, file: Path) -> Iterator[Record]:
        agent = file.name.partition(".")[0]
        with suppress(OSError):
            meta = parse_row(file.with_name(f"{agent}.meta.json").read_bytes())
            self._roles[agent] = as_text(as_dict(meta).get("agentType"))
        for row, offset in rows(file, self.offsets.get(agent, 0), self.shape):
            yield from self.row(row, agent)
            if bookmark := self.advance(agent, offset):
                yield bookmark

    def advance(self, agent: str, offset: int) -> Bookmark | None:
        """Note how far a file has been read, and return a bookmark when one is due."""
        self._since_bookmark += offset - self.offsets.get(agent, 0)
        self.offsets[agent] = offset
        if self._boundary or self._since_bookmark <= (
            _UNANSWERED_BYTES if self._pending else _BOOKMARK_BYTES
        ):
            return None
        self._since_bookmark = 0
        return self._bookmark()

    def finish(self) -> Iterator[Record]:
        yield from self._compaction()
        if (catalog := self._catalog.build(self._version)).items:
            yield catalog
        # While a result is awaited, the next reading has to start before its call.
        if not self._pending or self._unlogged.has_totals:
            yield from self._abandoned()
            yield from (evolve(one, branch=self._branch) for one in self._unlogged.requests())
            yield self._bookmark()

    def row(self, row: Row, agent: str) -> Iterator[Record]:
        kind = row.get("type")
        self._branch = as_text(row.get("gitBranch")) or self._branch
        if kind == "progress":  # older versions nest a subagent's rows in its parent's log
            data = as_dict(row.get("data"))
            use = self._pending.get(as_text(row.get("parentToolUseID")))
            if not (row := as_dict(data.get("message"))):
                return
            agent = as_text(data.get("agentId")) or "subagent"
            self._roles[agent] = as_text(use[1].get("subagent_type")) if use else ""
            kind = row.get("type")
        elif row.get("isSidechain") and not agent:
            agent = as_text(row.get("agentId")) or "subagent"
        if row.get("copyOf"):  # a kept message. If these come first, results were only cleared
            self._boundary = None
            return
        if self._boundary and kind in ("assistant", "user", "system", "cost-state"):
            yield from self._compaction()
        if kind == "assistant":
            yield from self._assistant(row, agent)
        elif kind == "user":
            yield from self._user(row, agent)
        elif kind == "system" and row.get("subtype") == "compact_boundary":
            self._boundary = row, agent
        elif kind == "api-request" and not agent:
            yield from self._first_request()
        elif not agent:
            self._session_row(kind, row)

    def _compaction(self) -> Iterator[Record]:
        if self._boundary:
            (row, agent), self._boundary = self._boundary, None
            identity, at = as_text(row.get("uuid")), seconds(row.get("timestamp"))
            before = as_count(as_dict(row.get("compactMetadata")).get("preTokens"))
            self._unlogged.add_compaction(identity, at, before)
            yield Compaction(id=identity, at=at, agent=agent)

    def _first_request(self) -> Iterator[Record]:
        start, self._start = self._start, "past"
        self._unlogged.inherited |= start == "answered"
        # After `/clear` the process keeps what it loaded earlier, perhaps before any pruning.
        if start == "fresh" and self._catalog.tools:
            yield self._catalog.sent(self._version)

    def _session_row(self, kind: object, row: Row) -> None:
        if kind == "cost-state":
            self._unlogged.add_totals(row)
        elif kind == "api-request-shape":
            self._catalog.add_tools(as_dict(row.get("shape")).get("tools"))
        elif kind == "attachment":
            self._catalog.add_attachment(as_dict(row.get("attachment")))
            self._version = as_text(row.get("version")) or self._version
            if not self._cwd and (cwd := as_text(row.get("cwd"))):
                self._cwd = cwd
                self._catalog.own_folders += paths.project_folders(Path(cwd))

    def _assistant(self, row: Row, agent: str) -> list[Request]:
        message = as_dict(row.get("message"))
        self._await_results(message, agent)
        if message.get("model") == "<synthetic>":
            return []
        if not agent and self._start != "past":
            self._start = "answered"
        # Most rows of a response repeat the last one's usage exactly.
        identity = self._responses.identify(row, agent)
        response = (identity or object(), message.get("usage"))
        is_new = response != self._response
        requests = requests_of(row, identity, agent, self._branch) if is_new else []
        self._response = response
        if role := self._roles.get(agent):
            requests = [evolve(request, role=role) for request in requests]
        if requests:
            self._unlogged.add(requests)
        return requests

    def _await_results(self, message: Row, agent: str) -> None:
        for block in _blocks(message, "tool_use"):
            use = (as_text(block.get("name")), as_dict(block.get("input")), agent)
            self._pending[as_text(block.get("id"))] = use

    def _user(self, row: Row, agent: str) -> Iterator[Record]:
        message = as_dict(row.get("message"))
        at, results = seconds(row.get("timestamp")), _blocks(message, "tool_result")
        for block in results:
            identity = as_text(block.get("tool_use_id"))
            if use := self._pending.pop(identity, None):
                yield _call(identity, use, block, at)
        self._responses.add_user_row(agent, is_prompt=not results and not row.get("isMeta"))
        if results or agent or row.get("isMeta") or row.get("isCompactSummary"):
            return
        text, identity = block_text(message.get("content")), as_text(row.get("uuid"))
        if self._start == "fresh" and text.startswith("<command-name>/clear<"):
            self._start = "cleared"
        if text.startswith("[Request interrupted"):
            yield Interruption(id=identity, at=at)
        elif text and row.get("promptSource") != "system" and _is_prompt(text):
            yield from self._abandoned(only="")
            # A built-in command, which is no prompt, begins with its name instead.
            skill = _SKILL_COMMAND.search(text) if text.startswith("<command-message>") else None
            uses = command_uses(skill[1]) if skill else ()
            planning = row.get("permissionMode") == "plan"
            yield Prompt(id=identity, at=at, text=text, uses=uses, planning=planning)

    def _abandoned(self, only: str | None = None) -> Iterator[Record]:
        """Calls that never got a result still show what the model wanted to use."""
        for identity, use in list(self._pending.items()):
            if only in (None, use[2]):
                del self._pending[identity]
                yield evolve(_call(identity, use, {}, 0), exit_code=None, refused=True)

    def _bookmark(self) -> Bookmark:
        state = {"unlogged": self._unlogged.stored(), "responses": self._responses.stored()}
        return Bookmark(cursor={"offsets": dict(self.offsets), "start": self._start, **state})


class _RequestReader(_Reader):
    """Passes over prompts, calls and results, which are most of a log."""

    shape = UsageRow

    def advance(self, agent: str, offset: int) -> None:
        return None

    def _await_results(self, message: Row, agent: str) -> None:
        pass

    def _user(self, row: Row, agent: str) -> Iterator[Record]:
        is_result = _blocks(as_dict(row.get("message")), "tool_result")
        self._responses.add_user_row(agent, is_prompt=not is_result and not row.get("isMeta"))
        return iter(())


def _is_prompt(text: str) -> bool:
    return not text.startswith(NOT_A_PROMPT) or bool(_GOAL.match(text))


def _blocks(message: Row, kind: str) -> list[Row]:
    content = as_list(message.get("content"))
    return [block for block in content if isinstance(block, dict) and block.get("type") == kind]


def _call(identity: str, use: tuple[str, Row, str], result: Row, at: float) -> Call:
    tool, arguments, agent = use
    content, failed = result.get("content"), result.get("is_error") is True
    text = block_text(content)
    call = make_call(tool, arguments, text, failed=failed, id=identity, at=at, agent=agent)
    images = 0 if text is content else len(_blocks(result, "image"))
    return evolve(call, output_chars=call.output_chars + images * _IMAGE_CHARS) if images else call
