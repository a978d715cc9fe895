"""The long-lived process that answers hooks on a Unix socket, one at a time.

It keeps nothing but open files and loaded code. Whatever it cannot answer at once, it closes the
connection on, and the hook client then runs the same event in a process of its own.
"""

from __future__ import annotations

import contextlib
import os
import socket
import sqlite3
import sys
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

import te_core
from te_core import processes
from te_core.mechanism import NeedsOwnProcess
from te_core.model import Environment
from te_core.runtime import detached, recovery
from te_core.runtime.handle import NO_CHANGE, HookCall, handle
from te_core.runtime.services import Runtime
from te_core.safe_files import locked
from te_core.state_root import StateRoot

IDLE_SECONDS = 15 * 60
_CHECK_SECONDS = 5
_LOCK_SECONDS = 0.25
_MAX_MESSAGE_BYTES = 1 << 20
_PING = b"?"


def serve(runtime: Runtime, name: str, stops: int) -> None:
    """Become the worker called `name`, unless there is one. Returns when it is time to leave."""
    root = runtime.root
    if not hasattr(socket, "AF_UNIX"):
        return
    runtime.in_worker, runtime.wait = True, _LOCK_SECONDS
    try:
        with locked(root.run / f"{name}.lock", 0), detached.registered(root, name):
            if stops == detached.stop_count(root):
                _listen(runtime, name)
    except TimeoutError:
        pass  # another process has got there first
    except OSError as error:
        root.log_error("worker", f"cannot start, so hooks are slow: {error.strerror or error}")


def answers(root: StateRoot, name: str) -> bool:
    """Whether the worker called `name` replies within a few seconds."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as link:
        link.settimeout(3)
        with _inside(root.run):
            link.connect(f"{name}.sock")
        link.sendall(_PING)
        link.shutdown(socket.SHUT_WR)
        return bool(link.recv(1))
    return False


def end_if_hung(root: StateRoot, name: str) -> None:
    """A hook gave up on the worker. End it, unless it was only busy."""
    pids = detached.running(root, name)
    if answers(root, name):
        return
    for pid in set(pids) & set(detached.running(root, name)):
        processes.end_tree(pid)
        root.log_error("worker", f"process {pid} hung, and was ended")


@contextlib.contextmanager
def _inside(folder: Path) -> Iterator[None]:
    """A socket's whole path can be too long to name."""
    before = Environment.current().cwd
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def _listen(runtime: Runtime, name: str) -> None:
    address = runtime.root.run / f"{name}.sock"
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as server:
        with _inside(address.parent):
            server.bind(address.name)
        ours = _stamp([], [str(address)])
        try:
            address.chmod(0o600)
            server.listen(128)
            _loop(runtime, server, address)
        finally:
            runtime.close()
            # Once the state root has been replaced, the name can be another worker's.
            if _stamp([], [str(address)]) == ours:
                address.unlink(missing_ok=True)


def _loop(runtime: Runtime, server: socket.socket, address: Path) -> None:
    server.settimeout(_CHECK_SECONDS)
    # An install touches one of the first two. The files change if the state root is replaced.
    folders = [sysconfig.get_path("purelib"), os.path.dirname(te_core.__file__)]
    files = [str(address), str(runtime.root.database)]
    baseline = _stamp(folders, files)
    sources = _source_times({})
    last_call = last_check = time.monotonic()
    while time.monotonic() - last_call < IDLE_SECONDS:
        with contextlib.suppress(TimeoutError), server.accept()[0] as link:
            if _stamp(folders, files) != baseline:
                return
            _answer(runtime, link)
            last_call = time.monotonic()
        if time.monotonic() - last_check >= _CHECK_SECONDS:
            last_check = time.monotonic()
            before, sources = sources, _source_times(sources)
            if _stamp(folders, files) != baseline or before.items() - sources.items():
                return


def _answer(runtime: Runtime, link: socket.socket) -> None:
    unreadable = (EOFError, ValueError, TypeError, AttributeError)
    with contextlib.suppress(OSError, NeedsOwnProcess, sqlite3.Error, *unreadable):
        link.settimeout(1)
        message = bytearray()
        while chunk := link.recv(1 << 16):
            message += chunk
            if len(message) > _MAX_MESSAGE_BYTES:
                return
        reply = "" if message == _PING else _reply(runtime, HookCall.from_message(bytes(message)))
        link.sendall(reply.encode(errors="replace") + b"\0")


def _reply(runtime: Runtime, call: HookCall) -> str:
    try:
        return handle(runtime, call)
    except sqlite3.OperationalError:
        if not recovery.should_drop(runtime.root):
            raise
        return NO_CHANGE


def _stamp(folders: list[str], files: list[str]) -> list[int]:
    def stat(path: str, field: str) -> int:
        try:
            return int(getattr(os.stat(path), field))
        except OSError:
            return 0

    return [stat(f, "st_mtime_ns") for f in folders] + [stat(f, "st_ino") for f in files]


def _source_times(known: dict[str, float]) -> dict[str, float]:
    """When each loaded file of ours or of a plugin changed, which an editable install needs."""
    names = [name for name in list(sys.modules) if name.startswith("te_")]
    paths = {*known, *filter(None, (getattr(sys.modules[n], "__file__", "") for n in names))}
    return {path: os.path.getmtime(path) for path in paths if os.path.exists(path)}
