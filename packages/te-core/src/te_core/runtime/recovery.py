"""A database that is corrupt, or that another program keeps locked."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from te_core.safe_files import locked
from te_core.state_root import StateRoot
from te_core.store import Store, is_busy, is_corrupt

KEPT_COPIES = 5
PATIENCE_SECONDS = 8
"""A lock that is held for this long, with nothing written meanwhile, is stuck."""
_LATE_SECONDS = 90
_COMPANIONS = ("-wal", "-shm")
_STUCK_SECONDS = 120


def identity(root: StateRoot) -> int:
    """Tells the database's file from one that takes its place."""
    try:
        return root.database.stat().st_ino
    except OSError:
        return 0


def rebuild_marker(root: StateRoot) -> Path:
    """Present from a database being set aside until the logs have been read again."""
    return root.run / "rebuild"


def damage(store: Store) -> str:
    """What a reading of every page finds wrong, or nothing."""
    try:
        verdict = str(store.value("PRAGMA quick_check(1)"))
    except sqlite3.DatabaseError as error:
        if not is_corrupt(error):
            raise
        return str(error)
    return "" if verdict == "ok" else verdict.splitlines()[-1]


def set_aside(root: StateRoot, corrupt: int, reason: str) -> None:
    """Keep the database with the identity `corrupt` under another name, unless that is done."""
    with locked(root.folder(root.run) / "set-aside.lock", 10):
        if not corrupt or identity(root) != corrupt:
            return
        rebuild_marker(root).touch(0o600)
        name = f"{root.database.name}.corrupt-{time.time_ns()}"
        earlier = copies(root)
        for suffix in (*_COMPANIONS, ""):
            with contextlib.suppress(FileNotFoundError):
                Path(f"{root.database}{suffix}").rename(root.path / f"{name}{suffix}")
        # The first holds the most history. A disk that keeps corrupting must not fill with more.
        for copy in earlier[1 : max(len(earlier) + 2 - KEPT_COPIES, 1)]:
            for suffix in (*_COMPANIONS, ""):
                Path(f"{copy}{suffix}").unlink(missing_ok=True)
    root.log_error("store", f"{reason}; the database was set aside as {name}")


def copies(root: StateRoot) -> list[Path]:
    """The databases that were set aside, oldest first."""
    return sorted(root.path.glob(f"{root.database.name}.corrupt-*[0-9]"))


def when_unlocked(root: StateRoot, apply: Callable[[], object]) -> None:
    """Try `apply`, which waits `PATIENCE_SECONDS` for the lock, until it gets it or time is up."""
    if should_drop(root):
        return
    deadline = time.monotonic() + _LATE_SECONDS
    while time.monotonic() < deadline:
        before = _modified(Path(f"{root.database}-wal"))
        try:
            apply()
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                raise
            if _modified(Path(f"{root.database}-wal")) == before:
                _mark_stuck(root)
            time.sleep(0.1)
        else:
            (root.run / "stuck").unlink(missing_ok=True)
            return


def should_drop(root: StateRoot) -> bool:
    """For an event that found the lock held. Behind a stuck one, processes would pile up."""
    stuck = abs(time.time() - _modified(root.run / "stuck")) < _STUCK_SECONDS
    if stuck:
        _mark_stuck(root)
    return stuck


def _mark_stuck(root: StateRoot) -> None:
    with contextlib.suppress(OSError):
        (root.run / "stuck").touch(0o600)
    root.log_error("store", "the database stays locked; events are dropped until it frees")


def _modified(path: Path) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0
