"""Numbers that change when code is installed or a file is replaced. This imports nothing slow."""

from __future__ import annotations

import os
import sys
import sysconfig

import te_core

_FOLDERS = (sysconfig.get_path("purelib"), os.path.dirname(te_core.__file__))


def of_installation() -> list[int]:
    """An install touches one of two folders."""
    return [_stat(folder, "st_mtime_ns") for folder in _FOLDERS]


def of_files(*paths: os.PathLike[str]) -> list[int]:
    return [_stat(path, "st_ino") for path in paths]


def of_sources(known: dict[str, float]) -> dict[str, float]:
    """When each loaded file of ours or of a plugin changed, which an editable install needs."""
    names = [name for name in list(sys.modules) if name.startswith("te_")]
    paths = {*known, *filter(None, (getattr(sys.modules[n], "__file__", "") for n in names))}
    return {path: os.path.getmtime(path) for path in paths if os.path.exists(path)}


def _stat(path: str | os.PathLike[str], field: str) -> int:
    try:
        return int(getattr(os.stat(path), field))
    except OSError:
        return 0
