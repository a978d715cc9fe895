"""Read the subscription's limits, which Codex logs beside its token counts."""

from __future__ import annotations

from collections.abc import Iterator

from te_codex import logs
from te_codex.logs import Header
from te_codex.tail import newest_rows
from te_codex.thread import REPLAY_PAUSE
from te_core import LimitReading, Log, hookimpl
from te_core.logfiles import Row, as_count, as_dict, as_text, rows_with, seconds

_MAIN_LIMIT = "codex"


@hookimpl
def te_read_limits(log: Log) -> Iterator[LimitReading]:
    for header in logs.files_of(log):
        for row in _own_rows(header):
            yield from _readings(row)


@hookimpl
def te_last_limits(log: Log) -> list[LimitReading]:
    files = logs.files_of(log)
    own = [header.path for header in files if header.id == files[0].id]
    for row, payload in newest_rows(own[-1]) if own else ():
        if payload.get("type") == "token_count":
            return list(_readings(row))
    return []


def _own_rows(header: Header) -> Iterator[Row]:
    """Without a fork's copies and the repeats that open a turn: they give old figures new times."""
    before: object = None
    is_copy, last = header.replays, header.started
    for row in rows_with(header.path, b'"used_percent"'):
        payload, at = as_dict(row.get("payload")), seconds(row.get("timestamp"))
        if payload.get("type") != "token_count":
            continue
        is_copy, last = is_copy and at <= last + REPLAY_PAUSE, max(at, last)
        said = as_dict(payload.get("info")).get("total_token_usage"), payload.get("rate_limits")
        if not is_copy and said != before and as_count(row.get("ordinal")) >= header.first_own_row:
            yield row
        before = said


def _readings(row: Row) -> Iterator[LimitReading]:
    at, limits = seconds(row.get("timestamp")), as_dict(row["payload"].get("rate_limits"))
    kind = as_text(limits.get("limit_id")) or _MAIN_LIMIT
    for window in (as_dict(limits.get(slot)) for slot in ("primary", "secondary")):
        used, minutes = window.get("used_percent"), as_count(window.get("window_minutes"))
        # Early versions give the time that is left, and a window that is a minute short.
        left = as_count(window.get("resets_in_seconds"))
        if at and isinstance(used, int | float):
            yield LimitReading(
                at=at,
                name="" if kind == _MAIN_LIMIT else as_text(limits.get("limit_name")) or kind,
                minutes=minutes + (minutes % 60 == 59),
                used_percent=used,
                resets_at=seconds(window.get("resets_at")) or at + left,
            )
