"""Starting, finding and stopping our own background processes.

Each one holds a lock on `run/<name>.<pid>.alive` for as long as it lives. Where a home is shared
between machines or containers, that pid may be a stranger's here, so it is checked before a signal.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from te_core import processes
from te_core.context import Context
from te_core.safe_files import locked
from te_core.state_root import StateRoot

_PROGRAMS = ("te_core.runtime.hook", "te_core.runtime.job")
_KEPT_VARIABLES = (
    *("HOME", "USERPROFILE", "APPDATA", "SYSTEMROOT", "LD_LIBRARY_PATH"),
    *("LANG", "LC_ALL", "LC_CTYPE", "TZ"),
)


def start_job(ctx: Context, name: str, arguments: Mapping[str, Any]) -> None:
    """The caller's environment goes through a pipe, so it is never on disk."""
    order = {
        "job": name,
        "arguments": arguments,
        "host": ctx.host.name,
        "repo": ctx.repo.key,
        "checkout": str(ctx.repo.checkout),
        "session": ctx.session.session_id if ctx.session else "",
        "variables": dict(ctx.env.variables),
        "stops": stop_count(ctx.root),
    }
    child = subprocess.Popen(
        [sys.executable, "-E", "-m", "te_core.runtime.job", str(ctx.root.path)],
        cwd=ctx.root.folder(ctx.root.run),  # where `-m` finds no module of anyone else's
        env={key: os.environ[key] for key in _KEPT_VARIABLES if key in os.environ},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **processes.own_group(),
    )
    assert child.stdin
    with child.stdin:
        child.stdin.write(json.dumps(order).encode())
    threading.Thread(target=child.wait, daemon=True).start()


@contextlib.contextmanager
def registered(root: StateRoot, name: str) -> Iterator[None]:
    """Let `running` find this process."""
    path = root.run / f"{name}.{os.getpid()}.alive"
    signal.signal(signal.SIGTERM, lambda *_: leave())
    try:
        with locked(path, 5):
            yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()


def leave() -> None:
    """Exit now, from any thread. What was committed stays, and the rest is rolled back."""
    processes.end_children()
    os._exit(0)


def running(root: StateRoot, name: str = "*") -> list[int]:
    """The pids of the live processes whose name matches a glob."""
    return [pid for _, pid in named(root, name)]


def running_here(root: StateRoot, name: str = "*") -> list[int]:
    """Those of them that this machine knows as our processes. No other may be signalled."""
    import psutil

    found = []
    for pid in running(root, name):
        with contextlib.suppress(psutil.Error, OSError):
            words = psutil.Process(pid).cmdline()
            if any(a in _PROGRAMS and root.path.samefile(b) for a, b in pairwise(words)):
                found.append(pid)
    return found


def named(root: StateRoot, name: str) -> list[tuple[str, int]]:
    """The same, each with its name."""
    held = filter(_is_held, root.run.glob(f"{name}.*[0-9].alive"))
    return [(path.name.rsplit(".", 2)[0], _pid(path)) for path in held]


def stop_count(root: StateRoot) -> int:
    """A number that changes at each `stop_all`. A process that was starting then must leave."""
    try:
        return (root.run / "stopped").stat().st_mtime_ns
    except OSError:
        return 0


def stop_all(root: StateRoot) -> list[int]:
    """Stop the workers and their jobs, and wait until they are gone.

    A worker on another machine cannot be signalled, and leaves by itself within seconds.
    """
    with contextlib.suppress(OSError):
        (root.run / "stopped").touch(0o600)
    pids = running_here(root)
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + 2
    # A process that is dying has no command line left, but still holds its lock.
    while (running_here(root) or set(pids) & set(running(root))) and time.monotonic() < deadline:
        time.sleep(0.02)
    for pid in running_here(root):
        processes.end_tree(pid)
    return pids


def _pid(path: Path) -> int:
    return int(path.suffixes[-2][1:])


def _is_held(path: Path) -> bool:
    try:
        with locked(path, 0):
            pass
    except TimeoutError:
        return True
    except OSError:
        return _is_held_on_a_read_only_disk(path)
    if not processes.is_alive(_pid(path)):
        with contextlib.suppress(OSError):
            path.unlink()
    return False


def _is_held_on_a_read_only_disk(path: Path) -> bool:
    """The pid alone would not do: after a restart it is another program's."""
    if sys.platform != "win32":
        import fcntl

        with contextlib.suppress(OSError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
    return False
