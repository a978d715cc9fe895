"""Breaks that take no time: the wall clock of everything in a sandbox is moved forward."""

from __future__ import annotations

import sysconfig
from pathlib import Path

import pytest

from rig.sandbox import Sandbox

# `te` starts its worker and jobs with few variables, so the test environment's Python is told
# by a file in the sandbox's home.
_LOADER = (
    "import os; os.path.exists(f := os.path.expanduser('~/.rig-clock.py')) "
    "and exec(open(f).read(), {})\n"
)
_FOR_PYTHON = """
import os, select, time
if "LD_PRELOAD" in os.environ:  # libfaketime 0.9.10 makes Python's own `sleep` fail
    time.sleep = lambda seconds: select.select([], [], [], seconds) and None
elif time.time.__name__ == "time":  # a virtual environment reads its .pth files twice
    def moved(real=time.time):
        with open({file!r}) as file:
            return real() + float(file.read())
    time.time = moved
"""


class Clock:
    """Programs started in the sandbox from now on follow it. Their timers run as before."""

    def __init__(self, box: Sandbox) -> None:
        library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)
        if library is None:
            pytest.skip("moving the clock needs libfaketime")
        self.ahead, self._file = 0.0, box.root / "clock"
        self.skip(0)
        loader = Path(sysconfig.get_path("purelib"), "te_rig_clock.pth")
        if not loader.exists():
            loader.write_text(_LOADER)
        box.write(box.home / ".rig-clock.py", _FOR_PYTHON.format(file=str(self._file)))
        box.env |= {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }

    def skip(self, seconds: float) -> None:
        self.ahead += seconds
        draft = self._file.with_suffix(".new")
        draft.write_text(f"+{self.ahead:.0f}\n")
        draft.replace(self._file)
