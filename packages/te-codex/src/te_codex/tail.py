"""Find at the end of a log what hooks do not say about a call. This runs on every tool call."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from te_codex import calls
from te_codex.pairing import Pairing
from te_codex.thread import CALLS, RESULTS
from te_core import Call, Step
from te_core.logfiles import Row, as_dict, as_text, last_rows, seconds

_NEAR_ROWS = 80


def finished_call(path: Path, call_id: str) -> Call | None:
    """A call as the log reports it, exit code included."""
    for _, payload in islice(newest_rows(path), _NEAR_ROWS):
        item = as_dict(payload.get("item"))
        if item.get("id") == call_id:
            return calls.from_item(item)
    return None


def failed_patch(path: Path) -> Call | None:
    """This turn's previous patch, if it did not apply. No hook follows such a patch."""
    results: dict[str, Row] = {}
    for row, payload in islice(newest_rows(path), _NEAR_ROWS):
        kind, key = payload.get("type"), as_text(payload.get("call_id"))
        item = as_dict(payload.get("item"))
        if kind == "task_started" or item.get("type") == "FileChange":
            break
        if kind in RESULTS:
            results[key] = row
        elif kind in CALLS and key in results:
            steps: list[Step] = []
            pairing = Pairing(steps, "")
            pairing.add_call(payload, "")
            pairing.add_result(results[key], seconds(row.get("timestamp")))
            for step in steps:
                if isinstance(step, Call) and step.tool == calls.PATCH:
                    return step if step.is_error else None
    return None


def newest_rows(path: Path) -> Iterator[tuple[Row, Row]]:
    return ((row, as_dict(row.get("payload"))) for row in last_rows(path))
