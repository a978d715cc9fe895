"""The files that `opencode export` (1.x) and `opencode session export` (2.x) write."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from te_core import Refusal, Usage
from te_core.logfiles import Row, as_dict, as_list, as_text, parse_row
from te_opencode.messages import Message, milliseconds
from te_opencode.usage import usage_of

MAX_BYTES = 512 * 1024 * 1024


@frozen(kw_only=True)
class Export:
    id: str
    parent: str
    directory: str
    created: int
    updated: int
    totals: Usage
    """2.x's own sums, which include the title request. Empty for 1.x."""
    messages: list[Message]


def load(path: Path) -> Export | None:
    """The session in a file, or None if the file holds none. An export is one JSON document."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            raw = file.read(MAX_BYTES)
    except EOFError:
        return None
    except (OSError, zlib.error) as error:
        raise Refusal(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    # Some releases print a line of progress first.
    document = parse_row(raw[max(raw.find(b"{"), 0) :]) or {}
    info = as_dict(document.get("info"))
    if not as_text(info.get("id")) or not isinstance(document.get("messages"), list):
        return None
    times, location = as_dict(info.get("time")), as_dict(info.get("location"))
    return Export(
        id=info["id"],
        parent=as_text(info.get("parentID")),
        directory=as_text(info.get("directory") or location.get("directory")),
        created=milliseconds(times.get("created")),
        updated=milliseconds(times.get("updated")),
        totals=usage_of(info.get("tokens")) if location else Usage(),
        messages=list(_messages(info["id"], document)),
    )


def _messages(session_id: str, document: Row) -> Iterator[Message]:
    for place, entry in enumerate(map(as_dict, document["messages"])):
        data = as_dict(entry.get("info")) or entry
        yield Message(
            as_text(data.get("id")) or f"{session_id}/{place}",
            milliseconds(as_dict(data.get("time")).get("created")),
            as_text(data.get("role") or data.get("type")),
            data,
            [as_dict(part) for part in as_list(entry.get("parts"))],
        )
