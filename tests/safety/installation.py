"""An environment of a sandbox's own, whose packages and clock a test may change."""

import os
import shutil
import sys
from pathlib import Path

import te_core

_CLOCK = """\
import pathlib, time
_real, _offset = time.time, pathlib.Path(__file__).with_name("clock") / "offset"
time.time = lambda: _real() + float(_offset.read_text() or 0)
"""


class Installation:
    NEWER = "99.0.0"

    def __init__(self, box):
        self._box, self._venv = box, box.root / "venv"
        box.run(sys.executable, "-m", "venv", "--without-pip", self._venv, check=True, cwd=box.root)
        self._site = next(self._venv.glob("lib/*/site-packages"))
        self.move_clock(0)
        box.write(self._site / "moved_clock.py", _CLOCK)
        box.write(self._site / "clock.pth", "import moved_clock")
        box.write(self._site / "te.pth", "\n".join(filter(os.path.isdir, sys.path[1:])))

    def te(self, *words):
        command = (self._venv / "bin/python", "-I", "-m", "te_core.cli", "--cwd", self._box.repo)
        return self._box.run(*command, *words, check=True)

    def move_clock(self, seconds):
        """For this environment's processes only, running ones too. It looks like no install."""
        self._box.write(self._site / "clock/offset", str(seconds))

    def upgrade(self):
        """Put a core of a later version in front of the present one."""
        new = Path(shutil.copytree(Path(te_core.__file__).parent, self._venv / "te_core"))
        with (new / "__init__.py").open("a") as file:
            file.write(f"__version__ = {self.NEWER!r}\n")
        new.rename(self._site / "te_core")

    def remove_packages(self):
        (self._site / "te.pth").unlink()
        shutil.rmtree(self._site / "te_core", ignore_errors=True)
