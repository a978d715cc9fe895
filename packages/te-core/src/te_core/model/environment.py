"""Where a call comes from, and the programs by which it arrives."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from attrs import field, frozen

# Python exits with 2 if its script is gone, which tells an agent to block. This exits with 1.
_RUN_SCRIPT = "import sys;del sys.argv[0];exec(open(sys.argv[0],'rb').read())"


@frozen
class Environment:
    """The variables and working directory of whoever called, never the worker's own."""

    variables: Mapping[str, str] = field(repr=False)
    cwd: Path

    @classmethod
    def current(cls) -> Environment:
        """This process's own, for a command line."""
        try:
            cwd = Path.cwd()
        except OSError:  # the folder has been deleted
            cwd = Path.home()
        return cls(dict(os.environ), cwd)

    def get(self, name: str) -> str:
        """A variable's value. Unset and empty are the same."""
        return self.variables.get(name, "")

    @property
    def home(self) -> Path:
        return Path(self.get("HOME") or self.get("USERPROFILE") or Path.home())

    def folder(self, variable: str, default: str) -> Path:
        """The folder that `variable` names, or else `default` inside the home folder."""
        value = self.get(variable)
        if value == "~" or value.startswith("~/"):
            return self.home / value[2:]
        return self.cwd / value if value else self.home / default

    def which(self, program: str) -> str | None:
        """Find a program on `PATH`. Relative entries are left out: they lead into the checkout."""
        folders = [entry for entry in self.get("PATH").split(os.pathsep) if os.path.isabs(entry)]
        return shutil.which(program, path=os.pathsep.join(folders))


@frozen(kw_only=True)
class Launchers:
    """The programs that an agent's hooks and bridges run. Their paths survive upgrades."""

    hook: Path
    """Run as `te-hook HOST EVENT`, with the payload on stdin. It always exits 0."""
    te: Path
    interpreter: Path | None = None
    """On Windows, which cannot start a script by itself, the Python that runs `hook`."""

    @property
    def hook_argv(self) -> tuple[str, ...]:
        """The words that start `hook` with no shell, on any system. The last is its path."""
        before = (str(self.interpreter), "-ISc", _RUN_SCRIPT) if self.interpreter else ()
        return (*before, str(self.hook))
