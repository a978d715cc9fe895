"""What hooks do not say and the end of the log does. This runs on every tool call."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from te_codex import calls
from te_codex.pairing import Pairing
from te_codex.thread import CALLS, RESULTS
from te_codex.usage import usage_of
from te_core.api import Call, Request, Step
from te_core.logfiles import Row, as_dict, as_text, last_rows, seconds

_NEAR_ROWS = 80


def last_request(path: Path) -> Request | None:
    counted = None
    for row, payload in _newest(path):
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


def finished(path: Path, call_id: str) -> Call | None:
    """A call as the log reports it, exit code included."""
    for _, payload in islice(_newest(path), _NEAR_ROWS):
        item = as_dict(payload.get("item"))
        if item.get("id") == call_id:
            return calls.from_item(item)
    return None


def failed_patch(path: Path) -> Call | None:
    """This turn's previous patch, if it did not apply. No hook follows such a patch."""
    results: dict[str, Row] = {}
    for row, payload in islice(_newest(path), _NEAR_ROWS):
        kind, key = payload.get("type"), as_text(payload.get("call_id"))
        item = as_dict(payload.get("item"))
        if kind == "task_started" or item.get("type") == "FileChange":
            break
        if kind in RESULTS:
            results[key] = payload
        elif kind in CALLS and key in results:
            steps: list[Step] = []
            pairing = Pairing(steps, "")
            pairing.issue(payload, "")
            pairing.finish(results[key], seconds(row.get("timestamp")))
            for step in steps:
                if isinstance(step, Call) and step.tool == calls.PATCH:
                    return step if step.is_error else None
    return None


def _newest(path: Path) -> Iterator[tuple[Row, Row]]:
    return ((row, as_dict(row.get("payload"))) for row in last_rows(path))


def _request(row: Row, source: Row, counts: Row) -> Request:
    return Request(
        id=as_text(source.get("response_id")) or as_text(row.get("timestamp")),
        at=seconds(row.get("timestamp")),
        model=as_text(source.get("model")),
        usage=usage_of(counts),
    )
