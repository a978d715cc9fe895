"""Read one thread's file. Steps are held back until their calls and usage are complete."""

from __future__ import annotations

import re
from collections.abc import Iterator

from attrs import asdict, define, evolve

from te_codex.catalog import CatalogBuilder
from te_codex.logs import Header
from te_codex.packages import SKILLS
from te_codex.pairing import Pairing
from te_codex.skills import COMMAND_SKILL
from te_codex.usage import difference, usage_of
from te_core import Bookmark, Call, Compaction, Interruption, Prompt, Purpose, Record, Request, Step
from te_core.adapting import token_count
from te_core.logfiles import Row, as_dict, as_text, block_text, rows, seconds

CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
RESULTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_HOSTED = {"web_search_call": "web_search", "image_generation_call": "image_generation"}
_TIERS = {"priority": "priority", "fast": "priority", "flex": "flex"}
_TURN_LIMITS = ("task_started", "task_complete", "turn_aborted")
_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
# A server that runs for a whole turn must not keep that turn's results in memory.
_MAX_HELD_STEPS = 300
REPLAY_PAUSE = 1.0


@define
class Cursor:
    """All that is needed to read on from `offset`."""

    offset: int = 0
    model: str = ""
    tier: str = ""
    cwd: str = ""
    total: Row | None = None
    """The running total of the last `token_count` row."""
    has_usage_records: bool = False
    has_events: bool = False
    has_answered: bool = False


class Thread:
    def __init__(self, header: Header, cursor: Cursor, agent: str) -> None:
        self._header, self._cursor, self._agent = header, cursor, agent
        self._steps: list[Step] = []
        self._pairing = Pairing(self._steps, agent)
        self._replaying = header.replays and not cursor.offset
        self._at = header.started
        self._catalog: CatalogBuilder | None = None
        self._prompt_source = ""
        self._searches = 0
        self._response_start: int | None = None
        """Where in `_steps` the response began whose usage has not been logged yet."""

    def read(self) -> Iterator[Record]:
        for row, offset in rows(self._header.path, self._cursor.offset):
            payload = as_dict(row.get("payload"))
            kind = row.get("type")
            if kind in ("event_msg", "response_item"):
                kind = payload.get("type") or "message"
            kind = as_text(kind)
            if self._is_copy(row, kind, payload):
                self._note_context(kind, payload)
                if kind == "token_count":
                    self._added_usage(payload)
                continue
            if _is_response(kind, payload):
                yield from self._begin_response()
            elif kind == "task_started":
                yield from self._flush()
            self._take(kind, payload, row)
            self._cursor.offset = offset
            if kind in _TURN_LIMITS[1:]:
                yield from self._flush()
        if self._pairing.is_waiting or self._response_start is not None or self._catalog:
            # These are read again from the last bookmark, when a running command may have ended.
            yield from (s for s in self._steps if not (isinstance(s, Call) and s.running))
        else:
            yield from self._flush()

    def _is_copy(self, row: Row, kind: str, payload: Row) -> bool:
        at = seconds(row.get("timestamp"))
        if self._replaying:
            # Copies are written in one burst, and their turns are older than this thread.
            turn = as_text(payload.get("turn_id")) if kind == "task_started" else ""
            is_own_turn = _TIME_ORDERED_ID.match(turn) and turn[:13] >= self._header.id[:13]
            has_paused = kind != "session_meta" and at > self._at + REPLAY_PAUSE
            self._replaying = not (is_own_turn or has_paused)
        self._at = max(self._at, at) if self._replaying else at or self._at
        ordinal = row.get("ordinal")
        return self._replaying or (
            isinstance(ordinal, int) and ordinal < self._header.first_own_row
        )

    def _begin_response(self) -> Iterator[Record]:
        if self._catalog and not self._agent:
            if not (self._cursor.has_answered or self._header.continues):
                yield self._catalog.sent(self._header.version)
            yield self._catalog.build(self._header.version)
        self._catalog = None
        is_complete = self._response_start is None and not self._pairing.is_waiting
        if is_complete or len(self._steps) > _MAX_HELD_STEPS:
            yield from self._flush()
        if self._response_start is None:
            self._response_start = len(self._steps)
        self._cursor.has_answered = True

    def _flush(self) -> Iterator[Record]:
        """Give out the steps held so far, and a bookmark after them."""
        self._pairing.give_up(self._at)
        yield from self._steps
        self._steps.clear()
        self._response_start = None
        if not self._catalog:
            yield Bookmark(cursor={self._header.key: asdict(self._cursor)})

    def _take(self, kind: str, payload: Row, row: Row) -> None:
        self._note_context(kind, payload)
        if kind in CALLS:
            self._pairing.add_call(payload, self._cursor.cwd)
        elif kind in RESULTS:
            self._pairing.add_result(row, self._at, self._cursor.model)
        elif kind in _HOSTED:
            self._pairing.add_hosted(_HOSTED[kind], payload, self._row_id(kind), self._at)
            action = as_dict(payload.get("action")).get("type", "search")
            self._searches += kind == "web_search_call" and action == "search"
        elif kind == "item_completed":
            self._take_item(as_dict(payload.get("item")))
        elif kind == "exec_command_end":
            ended = {"type": "CommandExecution", "id": payload.get("call_id")}
            self._pairing.add_item(payload | ended, self._at)
        elif kind == "token_usage_record":
            self._cursor.has_usage_records = True
            key = as_text(payload.get("response_id")) or self._row_id("request")
            self._add_request(key, as_dict(payload.get("usage")), payload)
        elif kind == "token_count":
            spent = self._added_usage(payload)
            # Until it has had an answer of its own, a file repeats the counts that it continues.
            is_own = self._cursor.has_answered or not self._header.continues
            if is_own and not self._cursor.has_usage_records:
                self._add_request(self._row_id("request"), spent, as_dict(payload.get("info")))
        elif kind == "user_message":
            self._add_prompt(kind, self._row_id("prompt"), as_text(payload.get("message")))
        elif kind == "message" and payload.get("role") != "assistant":
            self._take_message(payload)
        elif kind == "additional_tools":
            self._catalog = CatalogBuilder()
            self._catalog.add_item(payload)
        elif kind == "compacted":
            self._add_compaction(as_text(payload.get("compaction_response_id")))
        elif kind == "turn_aborted" and payload.get("reason") == "interrupted" and not self._agent:
            self._steps.append(Interruption(id=self._row_id(kind), at=self._at))

    def _note_context(self, kind: str, payload: Row) -> None:
        if kind == "turn_context":
            self._cursor.model = as_text(payload.get("model")) or self._cursor.model
            self._cursor.cwd = as_text(payload.get("cwd")) or self._cursor.cwd
        elif kind == "thread_settings_applied":
            tier = as_text(as_dict(payload.get("thread_settings")).get("service_tier"))
            self._cursor.tier = _TIERS.get(tier, "")
        self._cursor.has_events |= kind in ("task_started", "user_message")

    def _take_item(self, item: Row) -> None:
        if item.get("type") == "UserMessage":
            key = as_text(item.get("id")) or self._row_id("prompt")
            self._add_prompt("item", key, block_text(item.get("content")))
        else:
            self._pairing.add_item(item, self._at)

    def _take_message(self, message: Row) -> None:
        if self._catalog:
            self._catalog.add_item(message)
        if message.get("role") != "user":
            return
        text, last = block_text(message.get("content")), self._steps[-1] if self._steps else None
        if text.startswith("<skill>") and isinstance(last, Prompt):
            if f"<name>{COMMAND_SKILL}</name>" not in text[:200]:
                self._steps[-1] = evolve(last, uses=(SKILLS,))
        elif not self._cursor.has_events and not text.startswith(("<", "# AGENTS.md")):
            self._add_prompt("message", self._row_id("prompt"), text)

    def _add_prompt(self, source: str, key: str, text: str) -> None:
        """Some logs hold one prompt in rows of two kinds."""
        last = self._steps[-1] if self._steps else None
        if self._agent or (isinstance(last, Prompt) and source != self._prompt_source):
            return
        self._prompt_source = source
        self._steps.append(Prompt(id=key, at=self._at, text=text))

    def _added_usage(self, payload: Row) -> Row:
        """The usage that a `token_count` row adds. Many only repeat the one before."""
        info = as_dict(payload.get("info"))
        last = as_dict(info.get("last_token_usage"))
        total = {k: token_count(v) for k, v in as_dict(info.get("total_token_usage")).items()}
        if not total:
            return last
        before, self._cursor.total = self._cursor.total or {}, total
        return {} if total == before else last or difference(total, before)

    def _add_request(self, key: str, counts: Row, source: Row) -> None:
        usage = usage_of(counts)
        if not (usage.context or usage.output or "response_id" in source):
            return
        model = as_text(source.get("model")) or self._cursor.model
        place = len(self._steps) if self._response_start is None else self._response_start
        request = Request(
            id=key,
            at=self._at,
            model=model,
            usage=usage,
            agent=self._agent,
            tier=self._cursor.tier,
            searches=self._searches,
        )
        self._searches = 0
        self._steps.insert(place, request)
        self._response_start = None

    def _add_compaction(self, response: str) -> None:
        """The summary was written by the request before, if that one called no tool."""
        last = self._steps[-1] if self._steps else None
        if isinstance(last, Request) and response in ("", last.id):
            self._steps[-1] = evolve(last, purpose=Purpose.COMPACTION)
        self._steps.append(
            Compaction(id=self._row_id("compaction"), at=self._at, agent=self._agent)
        )

    def _row_id(self, kind: str) -> str:
        return f"{self._header.key}:{kind}:{self._cursor.offset}"


def _is_response(kind: str, payload: Row) -> bool:
    is_answer = kind == "message" and payload.get("role") == "assistant"
    return is_answer or kind in CALLS or kind in _HOSTED or kind == "reasoning"
