"""Find the command that the model has just polled, and hold the next request until it ends."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path

from attrs import evolve, frozen

from te_codex import calls
from te_codex.scripts import Script
from te_codex.tail import newest_rows
from te_codex.thread import CALLS, RESULTS
from te_core import Call, ToolKind
from te_core.adapting import hold
from te_core.logfiles import Row, as_text, block_text, seconds

_NEAR_ROWS = 400
_PROCESS = re.compile(r'(?:"session_id":\s*|^Process running with session ID )(\d+)', re.M)
_TERMINAL = re.compile(r"""\btty["']?\s*:\s*true""")
_OUTPUT_CHARS = 20_000


@frozen
class Polled:
    process: str
    call: Call
    """The call that started it, with all that it has printed since."""


def just_polled(path: Path) -> Polled | None:
    """The running command, if the newest thing in the conversation is a poll that typed nothing."""
    results: dict[str, list[str]] = {}
    ended: set[str] = set()
    process, output = "", ""
    for row, payload in islice(newest_rows(path), _NEAR_ROWS):
        kind, key = payload.get("type"), as_text(payload.get("call_id"))
        if kind == "item_completed" and isinstance(item := payload.get("item"), dict):
            ended.add(str(item.get("process_id")))
        elif kind in RESULTS:
            results[key] = _parts(payload.get("output"))
        elif kind == "message" and payload.get("role") != "developer" and not process:
            return None
        elif kind in CALLS:
            source = as_text(payload.get("input") or payload.get("arguments"))
            parts = results.get(key, [])
            running = _PROCESS.findall("\n".join(parts))
            if not process:
                if len(running) != 1 or not _only_polls(payload, source):
                    return None
                process = running[0]
            if process not in running:
                continue
            output = ("".join(map(_printed, parts)) + output)[-_OUTPUT_CHARS:]
            if started := [c for c in _calls(payload, source) if c.kind is ToolKind.SHELL]:
                # A command that is given a terminal is one that the model means to type into.
                if process in ended or len(started) > 1 or _TERMINAL.search(source):
                    return None
                at = seconds(row.get("timestamp"))
                return Polled(process, evolve(started[0], output=output, at=at, running=True))
    return None


def held(path: Path, at_most: int) -> str:
    """The reply with which `te-hook` waits until the log says that the command has ended."""
    size = path.stat().st_size  # first, so that an end is either seen now or lies beyond it
    polled = just_polled(path)
    return hold(path, size, f'"process_id":"{polled.process}"', at_most) if polled else "{}"


def _calls(payload: Row, source: str) -> tuple[Call, ...]:
    name = as_text(payload.get("name"))
    if name == "exec":
        return Script.parse(source, "").sites
    return (calls.describe(name, calls.json_object(source)),)


def _only_polls(payload: Row, source: str) -> bool:
    tools = {call.tool for call in _calls(payload, source)}
    return tools == {calls.POLL} and not calls.types_into(source)


def _parts(output: object) -> list[str]:
    return [block_text([part]) for part in output] if isinstance(output, list) else [str(output)]


def _printed(part: str) -> str:
    chunk = calls.json_object(part)
    return as_text(chunk.get("output")) if chunk else calls.unwrap(part).text
