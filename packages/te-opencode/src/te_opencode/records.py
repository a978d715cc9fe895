"""Read a session's messages, and those of its subagents, as records."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from attrs import astuple

from te_core import Bookmark, Log, Purpose, Record, Request, Usage, hookimpl
from te_opencode import database, exports, messages
from te_opencode.database import Database, SessionRow
from te_opencode.messages import Message

_LOOK_BACK = 50


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterator[Record]:
    """A cursor holds, for each session, the time of the first message that is still to be read."""
    path = Path(log.path)
    if not database.is_database(path):
        yield from _read_export(path, cursor)
        return
    with database.opened(path) as store:
        if not (root := store.session(log.session_id)):
            return
        streams = [
            _tagged(store, session, session is root, cursor) for session in store.family(root)
        ]
        marks = dict(cursor)
        for session_id, agent, message in heapq.merge(*streams, key=lambda item: item[2].created):
            yield from messages.steps(message, agent)
            marks[session_id] = _mark(message, marks.get(session_id))
        if root.tables is database.V2:
            yield from _title(root.id, root.totals, store.messages(root, root.created))
        yield Bookmark(cursor=marks)


@hookimpl
def te_last_request(log: Log) -> Request | None:
    path = Path(log.path)
    if not database.is_database(path):
        export = exports.load(path)
        return _last_request(reversed(export.messages)) if export else None
    with database.opened(path) as store:
        session = store.session(log.session_id)
        return _last_request(store.newest_first(session)) if session else None


def _tagged(
    store: Database, session: SessionRow, main: bool, cursor: Mapping[str, Any]
) -> Iterator[tuple[str, str, Message]]:
    agent = "" if main else session.agent or "subagent"
    # What is older than its session is a fork's copy, and belongs to the original.
    since = max(session.created, messages.milliseconds(cursor.get(session.id)))
    return ((session.id, agent, message) for message in store.messages(session, since))


def _mark(message: Message, before: int | None) -> int:
    """Only a response moves the mark, since a prompt may be queued behind an unfinished one."""
    if message.kind in ("assistant", "compaction"):
        return message.created + message.finished
    return before or 0


def _read_export(path: Path, cursor: Mapping[str, Any]) -> Iterator[Record]:
    if not (export := exports.load(path)):
        return
    own = [m for m in export.messages if not 0 < m.created < export.created]
    mark = since = messages.milliseconds(cursor.get(export.id))
    for message in own:
        if not 0 < message.created < since:
            yield from messages.steps(message, "subagent" if export.parent else "")
            mark = _mark(message, mark)
    yield from _title(export.id, export.totals, own)
    yield Bookmark(cursor={export.id: mark})


def _title(session_id: str, totals: Usage, own: Iterable[Message]) -> Iterator[Request]:
    """2.x adds the request for a title to the session's sums, and gives it no message."""
    requests = [found for message in own if (found := messages.request(message))]
    counted = Usage.total(request.usage for request in requests)
    rest = [whole - part for whole, part in zip(astuple(totals), astuple(counted), strict=True)]
    # A remainder as large as a request with tools is one that the person undid, and no title.
    if requests and min(rest) >= 0 and 0 < Usage(*rest).context < requests[0].usage.context:
        yield Request(
            id=f"{session_id}/title",
            at=requests[0].at,
            model="",
            usage=Usage(*rest),
            purpose=Purpose.ASIDE,
        )


def _last_request(newest_first: Iterable[Message]) -> Request | None:
    for message in islice(newest_first, _LOOK_BACK):
        if message.compacted:
            break
        if not message.summarizes and (found := messages.request(message)):
            return found
    return None
