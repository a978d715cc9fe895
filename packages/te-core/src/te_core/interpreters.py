"""Name this installation's Python by paths that outlast an upgrade of it."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

# Homebrew deletes `Cellar/NAME/VERSION` at an upgrade, and points `opt/NAME` at the new one.
_CELLAR = re.compile(r"/Cellar/([^/]+)/[^/]+/")


def own() -> str:
    """The interpreter that holds our packages."""
    return _lasting(sys.executable)


def base() -> str:
    """The one behind that environment, which is still there once the environment is deleted."""
    path: str = getattr(sys, "_base_executable", sys.executable)
    if Path(path).is_relative_to(sys.prefix) and sys.prefix != sys.base_prefix:
        path = os.path.realpath(path)
    return _lasting(path)


def _lasting(path: str) -> str:
    linked = _CELLAR.sub(r"/opt/\1/", path, count=1)
    return linked if os.path.exists(linked) else path
