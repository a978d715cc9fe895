"""Locate the folder that holds everything `te` keeps, and the files in it."""

from __future__ import annotations

import contextlib
import os
import sys
import time
import traceback
from pathlib import Path

from attrs import frozen

from te_core import interpreters
from te_core.model import Environment, Launchers, Refusal
from te_core.repos import Repository, digest, main_checkout
from te_core.safe_files import private_dir
from te_core.secrets import mask
from te_core.text import one_line

VARIABLE = "TOKENECONOMIZER_HOME"
ERROR_LOG_BYTES = 256 * 1024
_RECENT_BYTES = 16 * 1024


@frozen
class StateRoot:
    path: Path

    @classmethod
    def of(cls, env: Environment) -> StateRoot:
        return cls(env.folder(VARIABLE, ".tokeneconomizer"))

    @property
    def database(self) -> Path:
        return self.path / "te.db"

    @property
    def config(self) -> Path:
        return self.path / "config.json"

    @property
    def advice(self) -> Path:
        return self.path / "advice.json"

    @property
    def error_log(self) -> Path:
        return self.path / "errors.log"

    @property
    def run(self) -> Path:
        """The folder for sockets, locks and the records of running processes."""
        return self.path / "run"

    @property
    def opted_out(self) -> Path:
        """The folder that records which sessions ran with `te` off."""
        return self.path / "opted-out"

    @property
    def experiments(self) -> Path:
        """The folder for experiments' clones and state roots, which are not the user's history."""
        return self.path / "experiments"

    @property
    def launchers(self) -> Launchers:
        interpreter = Path(interpreters.base()) if sys.platform == "win32" else None
        folder = self.path / "bin"
        return Launchers(hook=folder / "te-hook", te=folder / "te", interpreter=interpreter)

    def repo(self, key: str) -> Path:
        return self.path / "repos" / key

    def repo_config(self, key: str) -> Path:
        return self.repo(key) / "config.json"

    def checkout_config(self, repo: Repository) -> Path:
        """It keeps `te` off in a checkout and its worktrees once they have another remote."""
        folder = self.opted_out / digest(str(main_checkout(repo.checkout)))
        return folder / f"{digest(repo.key)}.json"

    def config_layers(self, repo: Repository) -> list[Path]:
        """The settings files that apply to a repository, weakest first."""
        former = []
        if self.opted_out.is_dir():  # every hook comes here, and most people have none
            own = self.checkout_config(repo)
            former = [file for file in own.parent.glob("*.json") if file != own]
        return [self.config, *former, self.repo_config(repo.key)]

    def folder(self, path: Path) -> Path:
        """Create `path`, which lies in the root, with every folder on the way private."""
        private_dir(self.path)
        for parent in reversed(path.relative_to(self.path).parents):
            private_dir(self.path / parent)
        private_dir(path)
        return path

    def require_writable(self) -> None:
        """Refuse a root that cannot be written, before a sandbox leaves half of a change."""
        probe = self.run / f"probe-{os.getpid()}"
        try:
            self.folder(self.run)
            try:
                probe.write_bytes(b"x")
            finally:
                probe.unlink(missing_ok=True)
        except OSError as error:
            raise Refusal(
                f"the state root {self.path} is not writable ({error.strerror}); "
                "nothing was changed"
            ) from error

    def log_error(self, where: str, error: BaseException | str) -> None:
        """Add one line to `errors.log`, unless it was added in this hour already.

        This never raises: there is nobody left to tell.
        """
        text = str(error)
        if isinstance(error, BaseException) and not isinstance(error, Refusal):
            frames = traceback.extract_tb(error.__traceback__)[-1:]
            place = "".join(f" at {Path(f.filename).name}:{f.lineno}" for f in frames)
            text = f"{type(error).__name__}{place}: {text}"
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        line = (one_line(mask(f"{stamp} {where}: {text[:4000]}"), 500) + "\n").encode()
        hour, words = line[: stamp.index(":")], line[len(stamp) :]
        with contextlib.suppress(OSError):
            handle = os.open(self.error_log, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                os.lseek(handle, max(os.fstat(handle).st_size - _RECENT_BYTES, 0), os.SEEK_SET)
                recent = os.read(handle, _RECENT_BYTES).splitlines(keepends=True)
                if not any(old.startswith(hour) and old.endswith(words) for old in recent):
                    os.write(handle, line)
                full = os.fstat(handle).st_size > ERROR_LOG_BYTES
            finally:
                os.close(handle)
            if full:
                self.error_log.replace(self.error_log.with_suffix(".log.1"))

    def last_errors(self, count: int) -> list[str]:
        try:
            return self.error_log.read_text("utf-8", "replace").splitlines()[-count:]
        except OSError:
            return []
