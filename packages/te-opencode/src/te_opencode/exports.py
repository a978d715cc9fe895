"""The files that `opencode export` (1.x) and `opencode session export` (2.x) write."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from te_core import Refusal
from te_core.logfiles import Row, as_dict, as_list, as_text, note_damage, parse_row
from te_opencode.messages import Message, SessionInfo, from_json, session_info

_HEAD_BYTES = 1024 * 1024
MAX_BYTES = 512 * 1024 * 1024
_OPENING = re.compile(rb'\{\s*"info"\s*:\s*\{\s*"id"\s*:\s*"(ses_\w+)"')


@frozen
class Export:
    session: SessionInfo
    messages: list[Message]


def load(path: Path) -> Export | None:
    """The session in a file, or None if the file holds none. An export is one JSON document."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            raw = file.readline(_HEAD_BYTES)
            if (
                parse_row(raw) is None
            ):  # a whole object on the first line is all that there is to read
                raw += file.read(MAX_BYTES - len(raw))
    except EOFError:
        return None
    except (OSError, zlib.error) as error:
        raise Refusal(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    # Some releases print a line of progress first.
    start = max(raw.find(b"{"), 0)
    document = parse_row(raw[start:]) or {}
    if not document and (opening := _OPENING.match(raw, start)):
        note_damage(path, "the whole file")
        return Export(SessionInfo(id=opening[1].decode()), [])
    info = as_dict(document.get("info"))
    if not as_text(info.get("id")) or not isinstance(document.get("messages"), list):
        return None
    return Export(session_info(info), list(_messages(info["id"], document)))


def _messages(session_id: str, document: Row) -> Iterator[Message]:
    for place, entry in enumerate(map(as_dict, document["messages"])):
        parts = [as_dict(part) for part in as_list(entry.get("parts"))]
        yield from_json(as_dict(entry.get("info")) or entry, f"{session_id}/{place}", parts)
