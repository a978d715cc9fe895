"""Whether git tracks a file or a text. The index is searched in place: no program is started.

Every doubt counts as tracked, which only means that a result is not shortened.
"""

from __future__ import annotations

import hashlib
import os
from functools import lru_cache
from pathlib import Path

from te_core import repos
from te_core.model import Environment

_PLAIN_VERSIONS = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")  # version 4 abbreviates its paths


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
