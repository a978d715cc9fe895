"""A scratch home and repository, with nothing inherited from the caller."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from rig import isolation
from rig.npm import NODE_BIN, SCRATCH

TE = Path(sys.executable).with_name("te")
GIT_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Dev"), ("EMAIL", "dev@example.com"))
}


def require_success(done: CompletedProcess[str]) -> CompletedProcess[str]:
    output = f"{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    assert done.returncode == 0, f"{done.args} exited with {done.returncode}:\n{output}"
    return done


def _end_group(leader: subprocess.Popen[Any]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGKILL)


class Sandbox:
    """A context manager. `path` holds folders put first on PATH; `env` holds added variables."""

    def __init__(self) -> None:
        SCRATCH.mkdir(parents=True, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(prefix="box-", dir=SCRATCH))
        self.home = self.root / "home"
        self.repo = self.home / "sample-app"
        self.state = self.home / ".tokeneconomizer"
        self.path: list[Path] = []
        self.env: dict[str, str] = {}
        self.expect_errors = False
        self.write("README.md", "# Sample app\n")
        self.run("git", "init", "-q", "-b", "main", check=True)
        self.commit("Start")

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def environ(self) -> dict[str, str]:
        path = os.pathsep.join(map(str, [*self.path, NODE_BIN, "/usr/bin", "/bin"]))
        base = {"HOME": str(self.home), "PATH": path, "LANG": "C.UTF-8"}
        return base | {"SHELL": "/bin/bash", "TERM": "xterm-256color"} | GIT_IDENTITY | self.env

    def write(self, relpath: str | Path, text: str) -> Path:
        """Write a file, relative to the repository unless the path is absolute."""
        file = self.repo / relpath
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    @contextmanager
    def edit_json(self, relpath: str | Path) -> Iterator[dict[str, Any]]:
        """Change a JSON file in place, creating it if need be. Whole-line comments are dropped."""
        file = self.repo / relpath
        lines = file.read_text(encoding="utf-8").split("\n") if file.exists() else ["{}"]
        document = json.loads("\n".join(x for x in lines if not x.lstrip().startswith("//")))
        yield document
        self.write(file, json.dumps(document, indent=2) + "\n")

    def commit(self, message: str = "Work") -> None:
        self.run("git", "add", "-A", check=True)
        self.run("git", "commit", "-q", "-m", message, check=True)

    def run(
        self,
        *argv: str | Path,
        stdin: str = "",
        check: bool = False,
        timeout: float = 300,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> CompletedProcess[str]:
        """Run a program in the repository. A time-out ends its whole process group."""
        with subprocess.Popen(
            [str(word) for word in argv],
            cwd=cwd or self.repo,
            env=self.environ() | dict(env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except BaseException:
                _end_group(process)
                raise
        done = CompletedProcess(process.args, process.returncode, stdout, stderr)
        return require_success(done) if check else done

    @contextmanager
    def start(self, *argv: str | Path, timeout: float = 120) -> Iterator[subprocess.Popen[bytes]]:
        """A program to talk to over pipes. Its group ends with the block, or at the time-out."""
        with subprocess.Popen(
            argv,
            cwd=self.repo,
            env=self.environ(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            timer = threading.Timer(timeout, _end_group, [process])
            timer.start()
            try:
                yield process
            finally:
                timer.cancel()
                _end_group(process)

    def te(self, *args: str | Path, check: bool = True, **options: Any) -> CompletedProcess[str]:
        """Run the `te` under test, which is not on the sandbox's PATH. Options are `run`'s."""
        return self.run(TE, *args, check=check, **options)

    def te_json(self, *args: str | Path, **options: Any) -> Any:
        return json.loads(self.te(*args, "--json", **options).stdout)

    def hook(self, host: str, event: str, payload: Any, **options: Any) -> CompletedProcess[str]:
        """Fire a hook as an agent would. A `str` payload is sent as it is, any other as JSON."""
        stdin = payload if isinstance(payload, str) else json.dumps(payload)
        return self.run(self.state / "bin/te-hook", host, event, stdin=stdin, **options)

    def processes(self) -> list[int]:
        """The ids of the processes that live in this sandbox, detached ones included (Linux)."""
        pids = (int(entry.name) for entry in Path("/proc").glob("[0-9]*"))
        return [pid for pid in pids if pid != os.getpid() and self._holds(pid)]

    def close(self) -> None:
        """End all that runs here, delete the folder, and fail if `te` logged an error."""
        try:
            if self.state.exists():
                self.te("worker", "stop", check=False, timeout=60, cwd=self.root)
            log = self.state / "errors.log"
            errors = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
        finally:
            self._end_processes()
            # A test may have left a folder read-only.
            subprocess.run(["chmod", "-R", "u+rwX", self.root], capture_output=True)
            shutil.rmtree(self.root, ignore_errors=True)
        assert self.expect_errors or not errors, f"te logged errors:\n{errors}"

    def _holds(self, pid: int) -> bool:
        process = Path("/proc", str(pid))
        try:
            if (process / "cwd").readlink().is_relative_to(self.root):
                return True
            # All in this process's own network namespace descends from it; nothing else is read.
            network = Path("/proc/self/ns/net").readlink()
            if not isolation.entered() or (process / "ns/net").readlink() != network:
                return False
            return os.fsencode(f"HOME={self.root}/") in (process / "environ").read_bytes()
        except OSError:
            return False

    def _end_processes(self) -> None:
        for _ in range(50):
            if not (left := self.processes()):
                return
            for pid in left:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.05)
