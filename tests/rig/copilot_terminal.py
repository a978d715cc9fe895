"""An interactive Copilot CLI on a pseudo-terminal: slash commands exist only there."""

from __future__ import annotations

import os
import re
import select
import signal
import struct
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from rig.sandbox import Sandbox

PATIENCE = 90
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")


class Terminal:
    """A context manager. Leaving it normally types `/exit`; the process is ended either way."""

    command: tuple[str, ...] = ("copilot", "--allow-all-tools")
    ready = "/ commands"

    def __init__(self, box: Sandbox, *args: str) -> None:
        import fcntl
        import termios

        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 60, 200, 0, 0))
        self._output, self._drawn = b"", False
        self._process = subprocess.Popen(
            [*self.command, *args],
            cwd=box.repo,
            env=box.environ(),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
        )
        os.close(slave)

    def __enter__(self) -> Terminal:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.wait(self._exits)
        finally:
            if self._process.poll() is None:
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            os.close(self._master)

    def shows(self, text: str) -> bool:
        """Whether `text` was drawn. Spaces are left out: the cursor may jump over them."""
        return "".join(text.split()) in "".join(self.text.split())

    @property
    def text(self) -> str:
        return _ESCAPES.sub("", self._output.decode(errors="replace"))

    def enter(self, line: str, until: str = "") -> None:
        """Type a line once the screen is still, and wait for `until` to be drawn."""
        self.wait(lambda: self._drawn)
        self._settle(1.5)
        self._output = b""
        os.write(self._master, line.encode())
        self._settle(0.5)
        os.write(self._master, b"\r")
        self.wait(lambda: self.shows(until))

    def wait(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain, with:\n{self.text[-3000:]}"
            self._read(0.1)

    def _exits(self) -> bool:
        """`/exit` closes one session, and a fork leaves its parent open."""
        with suppress(OSError):  # it was only slow to leave
            self.enter("/exit")
        self._settle(1)
        return self._process.poll() is not None

    def _settle(self, seconds: float) -> None:
        deadline = time.monotonic() + 10 * seconds
        while self._read(seconds) and time.monotonic() < deadline:
            pass

    def _read(self, seconds: float) -> bool:
        before = len(self._output)
        if select.select([self._master], [], [], seconds)[0]:
            with suppress(OSError):  # the program has closed its end
                self._output += os.read(self._master, 1 << 16)
        self._drawn = self._drawn or self.shows(self.ready)
        return len(self._output) > before
