"""Read a session's log into records: those of all its threads, merged by time."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from te_codex import logs
from te_codex.config import lookup
from te_codex.logs import Header, SessionLog
from te_codex.tail import newest_rows
from te_codex.thread import Cursor, Thread
from te_codex.usage import usage_of
from te_core import Bookmark, Catalog, Log, Record, Refusal, Request, hookimpl
from te_core.logfiles import COMPRESSED, Row, as_count, as_dict, as_text, seconds


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterator[Record]:
    """The cursor holds one `Cursor` for each file."""
    files = logs.files_of(log)
    if not files:
        if not Path(log.path).is_file():
            raise Refusal(f"cannot read {log.path}: there is no such file")
        return
    cursors = dict(cursor)
    streams = [_timed(header, files, cursors) for header in files]
    for _, record in heapq.merge(*streams, key=lambda pair: pair[0]):
        if isinstance(record, Bookmark):
            cursors |= record.cursor
            yield Bookmark(cursor=dict(cursors))
        elif record is not None:
            yield record
    yield Bookmark(cursor=cursors)


@hookimpl
def te_last_request(log: Log) -> Request | None:
    files = logs.files_of(log) if isinstance(log, SessionLog) else []
    own = [header.path for header in files if header.id == files[0].id] or [Path(log.path)]
    counted = None
    for row, payload in newest_rows(own[-1]):
        if row.get("type") == "compacted":
            break
        if row.get("type") == "token_usage_record":
            return _request(row, payload, as_dict(payload.get("usage")))
        if payload.get("type") == "token_count":
            info = as_dict(payload.get("info"))
            request = _request(row, info, as_dict(info.get("last_token_usage")))
            # Where there are usage records, one lies between any two different counts.
            if counted and request.usage.context and request.usage != counted.usage:
                break
            counted = counted or (request if request.usage.context else None)
    return counted


def _request(row: Row, source: Row, counts: Row) -> Request:
    return Request(
        id=as_text(source.get("response_id")) or as_text(row.get("timestamp")),
        at=seconds(row.get("timestamp")),
        model=as_text(source.get("model")),
        usage=usage_of(counts),
    )


def _timed(
    header: Header, files: list[Header], cursors: Mapping[str, Any]
) -> Iterator[tuple[float, Record | None]]:
    at = header.started
    yield at, None  # so that a file is not opened before its time has come
    cursor = _restore(header, as_dict(cursors.get(header.key)))
    if header.segment and not cursor.offset:
        earlier = [h for h in files[: files.index(header)] if h.id == header.id]
        cursor.tier = as_text(lookup(cursors, earlier[-1].key, "tier")) if earlier else ""
    agent = "" if header.id == files[0].id else header.id
    for record in Thread(header, cursor, agent).read():
        if not isinstance(record, Bookmark | Catalog):
            at = max(at, record.at)
        yield at, record


def _restore(header: Header, stored: Row) -> Cursor:
    offset = as_count(stored.get("offset"))
    if header.path.suffix not in COMPRESSED and offset > header.path.stat().st_size:
        return Cursor(cwd=header.cwd)
    return Cursor(
        offset=offset,
        model=as_text(stored.get("model")),
        tier=as_text(stored.get("tier")),
        cwd=as_text(stored.get("cwd")) or header.cwd,
        total=as_dict(stored.get("total")),
        has_usage_records=bool(stored.get("has_usage_records")),
        has_events=bool(stored.get("has_events")),
        has_answered=bool(stored.get("has_answered")),
    )
