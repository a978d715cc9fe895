"""Try plugins' formats from a process that lives for one result.

Finding and loading every plugin takes longer than shortening a megabyte. So when none of them has
a format, that is noted, and believed until the import path or a plugin's module changes.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Iterable

from te_core.model import Call
from te_core.safe_files import write_atomic
from te_core.state_root import StateRoot


def shorten(root: StateRoot, text: str, call: Call) -> tuple[str, str] | None:
    note = root.run / "no-plugin-formats.json"
    with contextlib.suppress(OSError, ValueError, TypeError):
        search_path, stamps = json.loads(note.read_bytes())
        if search_path == sys.path and stamps == _stamps(stamps):
            return None

    from importlib.metadata import entry_points

    from te_core.hookspecs import GROUP
    from te_core.hosts import Plugins

    stamps = _stamps(sys.path)
    plugins = Plugins()
    found = plugins.shorten(text, call)
    if not plugins.failures:
        points = entry_points(group=GROUP)
        if not any(hasattr(point.load(), "te_shorten") for point in points):
            stamps |= _stamps(sys.modules[point.module].__file__ or "" for point in points)
            root.folder(root.run)
            write_atomic(note, json.dumps([sys.path, stamps]), 0o600)
    return found


def _stamps(paths: Iterable[str]) -> dict[str, int]:
    return {path: os.stat(path).st_mtime_ns if os.path.exists(path) else 0 for path in paths}
