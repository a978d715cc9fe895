"""Finding sessions, in the database and in export files, and reading them as traces."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from attrs import astuple

from te_core.logfiles import files_under, seconds
from te_core.model import Bookmark, Environment, Log, Purpose, Record, Request, Source, Usage
from te_opencode import database, exports, messages, places
from te_opencode.database import Database, Stored
from te_opencode.messages import Message

ASIDE_TITLE = "TokenEconomizer's own call"
_SQLITE = b"SQLite format 3\0"
_LOOK_BACK = 50


def logs(env: Environment) -> Iterator[Log]:
    for path in places.databases(env):
        yield from _stored_logs(path)


def logs_at(path: Path) -> Iterator[Log]:
    """A subagent's export stands alone, since its parent's file does not lead to it."""
    for file in files_under(path, "*.db", "*.json", "*.jsonl"):
        if _is_database(file):
            yield from _stored_logs(file)
        elif export := exports.load(file):
            yield Log(
                session_id=export.id,
                path=str(file),
                cwd=export.directory,
                started=seconds(export.created),
                modified=seconds(export.updated) or file.stat().st_mtime,
                size=file.stat().st_size,
            )


def locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    """The log that holds this session, which for a subagent's is the main conversation's."""
    named = [Path(log_path)] if log_path and Path(log_path).is_file() else []
    for path in dict.fromkeys(named + places.databases(env)):
        if not _is_database(path):
            if found := next((log for log in logs_at(path) if log.session_id == session_id), None):
                return found
            continue
        with database.opened(path) as store:
            if session := store.session(session_id):
                return _log(path, store, store.family(store.root(session)))
    return None


def origin(env: Environment, session_id: str) -> tuple[Source, str, str]:
    """Why a session starts, the session that it copies and its database, before it is prompted."""
    for path in places.databases(env):
        with database.opened(path) as store:
            if not (session := store.session(session_id)):
                continue
            recent = islice(store.newest_first(session), _LOOK_BACK)
            last = next((m for m in recent if m.kind in ("user", "assistant")), None)
            if last and last.created < session.created:
                return Source.FORK, store.original(session), str(path)
            return Source.RESUME if last else Source.NEW, "", str(path)
    return Source.NEW, "", ""


def read(log: Log, cursor: Mapping[str, Any]) -> Iterator[Record]:
    """A cursor holds, for each session, the time of the first message that is still to be read."""
    path = Path(log.path)
    if not _is_database(path):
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
        if root.tables is database.TWO:
            yield from _title(root.id, root.totals, store.messages(root, root.created))
        yield Bookmark(cursor=marks)


def last_request(log: Log) -> Request | None:
    path = Path(log.path)
    if not _is_database(path):
        export = exports.load(path)
        return _last_request(reversed(export.messages)) if export else None
    with database.opened(path) as store:
        session = store.session(log.session_id)
        return _last_request(store.newest_first(session)) if session else None


def _is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except OSError:
        return False


def _stored_logs(path: Path) -> list[Log]:
    with database.opened(path) as store:
        sessions = store.sessions()
        ids = {session.id for session in sessions}
        roots = [s for s in sessions if s.parent not in ids and s.title != ASIDE_TITLE]
        return [_log(path, store, store.family(root)) for root in roots]


def _log(path: Path, store: Database, family: list[Stored]) -> Log:
    root, activity = family[0], [store.activity(session) for session in family]
    written = max(root.created, *(written for _, written in activity))
    return Log(
        session_id=root.id,
        path=str(path),
        cwd=root.directory,
        started=seconds(root.created),
        modified=seconds(written),
        # The title's usage arrives without a message.
        size=written - root.created + sum(count for count, _ in activity) + root.totals.context,
    )


def _tagged(
    store: Database, session: Stored, main: bool, cursor: Mapping[str, Any]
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
