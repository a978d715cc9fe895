"""Decide which files may be shortened when they are printed: never one that git tracks.

Git's index is searched in place, and every doubt counts as tracked.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from te_core import repos
from te_core.model import Environment
from te_core.text import compiled

# A file of any other name is taken for source, tracked or not.
_OUTPUT_NAME = r".*\.(?:log(?:\.[\w-]+)*|txt|out|output|err|stdout|stderr|tap|jsonl?|ndjson|har)$"
_SYSTEM_LOG = r"/var/log/|.*/(?:syslog|[\w-]+_log)$"
_EDITED_NAME = (
    r"\.|(?:package|composer|deno|manifest|cmakelists|requirements)|.*(?:config|settings)"
)
_FILE_KEY = r"(?i).*(?:path|file|filename|uri)s?$"
_PLAIN_VERSIONS = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")  # version 4 abbreviates its paths


def is_output(file: Path, checkout: Path) -> bool:
    """Whether `file` is something that a program wrote, which nobody is going to edit."""
    path, name = file.as_posix(), file.name.lower()
    if len(path) > 1000 or compiled(r"[*?$`{\0]").search(path):
        return False
    if not (re.match(_OUTPUT_NAME, name) or re.match(_SYSTEM_LOG, path)):
        return False
    if name.endswith((".json", ".txt")) and re.match(_EDITED_NAME, name):
        return False
    return not is_tracked(file, checkout)


def named_files(arguments: str) -> Iterator[str]:
    """The files among a tool's arguments, going by the arguments' names."""
    try:
        pending: list[tuple[str, object]] = [("", json.loads(arguments))]
    except (ValueError, RecursionError):
        return
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((key, item) for item in value)
        elif isinstance(value, str) and value.startswith("file://"):
            yield value.removeprefix("file://")
        elif isinstance(value, str) and "://" not in value and re.match(_FILE_KEY, key[:80]):
            yield value


def is_tracked(file: Path, checkout: Path) -> bool:
    if os.path.exists(file):
        file = Path(os.path.realpath(file))
        top = repos.identify(file.parent, Environment({"HOME": os.sep}, checkout)).checkout
        name = file.relative_to(top).as_posix() if file != top else ""
    else:  # the shell may have been in another folder than we think
        top, name = checkout, file.name
    index = _index(top)
    return index is None or os.fsencode(name) + b"\0" in index


def is_tracked_text(data: bytes, checkout: Path) -> bool:
    """Whether `data` is the whole of a tracked file as last staged, however it was printed."""
    index = _index(checkout)
    if not index:
        return False
    blobs = (b"blob %d\0%b" % (len(body), body) for body in (data, data + b"\n"))
    return any(hashlib.sha1(blob, usedforsecurity=False).digest() in index for blob in blobs)


def _index(top: Path) -> bytes | None:
    """The index of the checkout at `top`: empty if it has none, None if it cannot be searched."""
    folder = top / ".git"
    try:
        if folder.is_file():
            folder = top / folder.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
        status = (folder / "index").stat()
        return _read_index(folder, status.st_mtime_ns, status.st_size)
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=1)
def _read_index(folder: Path, modified: int, size: int) -> bytes | None:
    parts = [file.read_bytes() for file in (folder / "index", *folder.glob("sharedindex.*"))]
    return b"".join(parts) if all(part.startswith(_PLAIN_VERSIONS) for part in parts) else None
