"""The long-lived process that answers hooks on a Unix socket, one at a time.

It keeps nothing but open files and loaded code. Whatever it cannot answer at once, it closes the
connection on, and the hook client then runs the same event in a process of its own.
"""

from __future__ import annotations

import contextlib
import os
import socket
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from te_core import processes
from te_core.context import NeedsOwnProcess
from te_core.model import Environment
from te_core.runtime import detached, fingerprints, recovery
from te_core.runtime.handle import NO_CHANGE, HookCall, handle
from te_core.runtime.services import Runtime
from te_core.safe_files import locked
from te_core.state_root import StateRoot

IDLE_SECONDS = 15 * 60
_CHECK_SECONDS = 5
_LOCK_SECONDS = 0.25
_MAX_MESSAGE_BYTES = 1 << 20
_PING = b"?"


def serve(runtime: Runtime, name: str, stops: int, installation: list[int]) -> None:
    """Become the worker called `name`, unless there is one. Returns when it is time to leave.

    `stops` and `installation` are as they were before this process imported anything.
    """
    root = runtime.root
    if not hasattr(socket, "AF_UNIX"):
        return
    runtime.in_worker, runtime.wait = True, _LOCK_SECONDS
    try:
        with locked(root.run / f"{name}.lock", 0), detached.registered(root, name):
            if stops == detached.stop_count(root):
                _listen(runtime, name, installation)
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
    for pid in set(pids) & set(detached.running_here(root, name)):
        processes.end_tree(pid)
        root.log_error("worker", f"process {pid} hung, and was ended")
        with contextlib.suppress(OSError), locked(root.run / f"{name}.lock", 2):
            pass  # its successor needs the lock, which it holds until it is quite gone


@contextlib.contextmanager
def _inside(folder: Path) -> Iterator[None]:
    """A socket's whole path can be too long to name."""
    before = Environment.current().cwd
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def _listen(runtime: Runtime, name: str, installation: list[int]) -> None:
    address = runtime.root.run / f"{name}.sock"
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as server:
        with _inside(address.parent):
            server.bind(address.name)
        ours = fingerprints.of_files(address)
        try:
            address.chmod(0o600)
            server.listen(128)
            _loop(runtime, server, address, installation)
        finally:
            runtime.close()
            # Once the state root has been replaced, the name can be another worker's.
            if fingerprints.of_files(address) == ours:
                address.unlink(missing_ok=True)


def _loop(runtime: Runtime, server: socket.socket, address: Path, installation: list[int]) -> None:
    server.settimeout(_CHECK_SECONDS)
    files = fingerprints.of_files(address, runtime.root.database)

    def is_outdated() -> bool:
        replaced = fingerprints.of_files(address, runtime.root.database) != files
        return replaced or fingerprints.of_installation() != installation

    sources, stops = fingerprints.of_sources({}), detached.stop_count(runtime.root)
    last_call = last_check = time.monotonic()
    while time.monotonic() - last_call < IDLE_SECONDS:
        with contextlib.suppress(TimeoutError), server.accept()[0] as link:
            if is_outdated():
                return
            _answer(runtime, link)
            last_call = time.monotonic()
        if time.monotonic() - last_check >= _CHECK_SECONDS:
            last_check = time.monotonic()
            before, sources = sources, fingerprints.of_sources(sources)
            stopped = detached.stop_count(runtime.root) != stops
            if stopped or is_outdated() or before.items() - sources.items():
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
