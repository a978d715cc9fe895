"""Answering one hook without a worker: `python -m te_core.runtime.hook ROOT [WORKER [hung]]`.

The hook client waits for this process's reply, not for the process. So an event that
cannot be applied in time still is, after the agent has gone on; and having paid for the imports,
the process stays as the worker if there is none.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from te_core.runtime import fingerprints

_SECONDS = {"end": 1.5, "prompt": 30.0, "command": 55.0}
_DEFAULT_SECONDS = 10.0
_LOCK_SECONDS = 1.0
_LIFE_SECONDS = 240.0
# A larger payload would leave the worker holding the memory that it took.
_MAX_WORKER_MESSAGE = 1 << 20


class Reply:
    """Stdout, which is written once: with the answer or, at the deadline, with none."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._pipe = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # a stray print must not reach the agent
        self._timer: threading.Timer | None = None
        self.allow(_DEFAULT_SECONDS)

    def allow(self, seconds: float) -> bool:
        """Move the deadline. Returns whether the agent is still waiting."""
        if self._timer:
            self._timer.cancel()
        self._timer = _later(self._started + seconds - time.monotonic(), self.send)
        return not self._pipe.closed

    def send(self, text: str = "") -> None:
        with self._lock, contextlib.suppress(OSError):
            if not self._pipe.closed:
                with self._pipe:
                    self._pipe.write(text.encode(errors="replace") + b"\0")


def _later(seconds: float, action: Callable[[], object]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


def main() -> None:
    reply = Reply()
    installation = fingerprints.of_installation()
    limit = _later(_LIFE_SECONDS, lambda: os._exit(0))
    message = sys.stdin.buffer.read()
    root_path, worker_name, hung = (*sys.argv[1:], "", "")[:3]

    # Imported after the deadline is set, since they are what can be slow.
    from te_core.model import Event
    from te_core.runtime import detached, recovery, worker
    from te_core.runtime.handle import HookCall, handle
    from te_core.runtime.services import Runtime
    from te_core.state_root import StateRoot

    root = StateRoot(Path(root_path))
    stops = detached.stop_count(root)
    runtime = Runtime(root, wait=_LOCK_SECONDS)
    inquest = _later(0, lambda: worker.end_if_hung(root, worker_name) if hung else None)

    def is_awaited(event: Event) -> bool:
        return reply.allow(_SECONDS.get(event.kind.value, _DEFAULT_SECONDS))

    try:
        call = HookCall.from_message(message)
        try:
            reply.send(handle(runtime, call, is_awaited))
        except sqlite3.OperationalError:
            reply.send()
            runtime.close()
            runtime.wait = recovery.PATIENCE_SECONDS
            recovery.when_unlocked(root, lambda: handle(runtime, call, is_awaited))
    except Exception as error:
        root.log_error("hook", error)
        return
    finally:
        reply.send()
        runtime.close()
    inquest.join()
    limit.cancel()
    if worker_name and len(message) < _MAX_WORKER_MESSAGE:
        del message
        worker.serve(runtime, worker_name, stops, installation)


if __name__ == "__main__":
    main()
