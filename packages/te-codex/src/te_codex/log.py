"""A session's records: those of its threads, merged by time."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from te_codex import rollouts
from te_codex.rollouts import Family, Header
from te_codex.thread import Mark, Place, Thread
from te_core.api import Bookmark, Catalog, Log, Record, Refusal, Step
from te_core.logfiles import as_count, as_dict, as_text


def read(log: Log, cursor: Mapping[str, Any]) -> Iterator[Record]:
    """The cursor holds one `Place` for each thread."""
    main = rollouts.header(Path(log.path))
    if main is None:
        if not Path(log.path).is_file():
            raise Refusal(f"cannot read {log.path}: there is no such file")
        return
    children = log.children if isinstance(log, Family) else rollouts.children_of(main)
    places = dict(cursor)
    streams = [_timed(main, places, "")]
    streams += [_timed(child, places, child.id) for child in children if child.path.exists()]
    for _, record in heapq.merge(*streams, key=lambda pair: pair[0]):
        if isinstance(record, Mark):
            places[record.thread] = record.place
            yield Bookmark(cursor=dict(places))
        elif record is not None:
            yield record
    yield Bookmark(cursor=places)


def _timed(
    header: Header, places: Mapping[str, Any], agent: str
) -> Iterator[tuple[float, Step | Catalog | Mark | None]]:
    at = header.started
    yield at, None  # so that a subagent's file is not opened before its time has come
    for record in Thread(header, _place(header, places), agent).read():
        if not isinstance(record, Mark | Catalog):
            at = max(at, record.at)
        yield at, record


def _place(header: Header, places: Mapping[str, Any]) -> Place:
    stored = as_dict(places.get(header.id))
    offset = as_count(stored.get("offset"))
    if header.path.suffix != ".gz" and offset > header.path.stat().st_size:
        return Place(cwd=header.cwd)
    return Place(
        offset=offset,
        model=as_text(stored.get("model")),
        cwd=as_text(stored.get("cwd")) or header.cwd,
        total=as_dict(stored.get("total")),
        has_usage_records=bool(stored.get("has_usage_records")),
        has_events=bool(stored.get("has_events")),
        has_answered=bool(stored.get("has_answered")),
    )
