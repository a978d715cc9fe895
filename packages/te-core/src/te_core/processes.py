"""Run other programs with a time limit, and start processes that outlive this one."""

from __future__ import annotations

import contextlib
import mmap
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from te_core.model import Environment, Finished, Invocation, Refusal

SIDE_CALL = "TE_SIDECALL"
MAX_OUTPUT_BYTES = 32 * 1024 * 1024
# A checkout can name programs for git to run, and can hold a bare repository that does.
_GIT_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "protocol.ext.allow=never",
    "safe.bareRepository=explicit",
)
_GIT_VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
_children: set[int] = set()


def own_group() -> dict[str, Any]:
    """`Popen` arguments that take a child out of its parent's process group and terminal."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def end_tree(pid: int) -> None:
    """End a process that was started with `own_group`, and its children."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True)
        else:
            os.killpg(pid, signal.SIGKILL)


def end_children() -> None:
    """End whatever `run` is waiting for, before this process leaves early."""
    for pid in list(_children):
        end_tree(pid)


def is_alive(pid: int) -> bool:
    import psutil

    return pid > 1 and psutil.pid_exists(pid)


def run(
    argv: Sequence[str],
    *,
    variables: Mapping[str, str],
    cwd: Path,
    timeout: float,
    stdin: str = "",
    errors: str = "replace",
    awaited: Sequence[str] = (),
) -> Finished:
    """Run a program to its end, or end its whole tree after `timeout` seconds.

    `errors` is the codec's handler for output that is not UTF-8. A server leaves when its input
    ends, so that stays open until the output holds all of `awaited`.
    """
    # Files, not pipes: a grandchild that keeps a pipe open would outlast the time limit.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            child = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**variables, "PWD": str(cwd)},
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                **own_group(),
            )
        except OSError as error:
            raise Refusal(f"cannot run {argv[0]}: {error.strerror}") from error
        _children.add(child.pid)
        code: int | None = None
        try:
            given = stdin.encode("utf-8", "replace")
            if awaited:
                _await_output(child, given, out, awaited, timeout)
            child.communicate(None if awaited else given, timeout)
            code = child.returncode
        except subprocess.TimeoutExpired:
            pass
        finally:
            if code is None:
                end_tree(child.pid)
                child.wait()
            _children.discard(child.pid)
        texts = []
        for file in (out, err):
            file.seek(0)
            texts.append(file.read(MAX_OUTPUT_BYTES).decode("utf-8", errors))
    return Finished(exit_code=code, stdout=texts[0], stderr=texts[1])


def _await_output(
    child: subprocess.Popen[bytes], given: bytes, out: IO[bytes], marks: Sequence[str], limit: float
) -> None:
    assert child.stdin
    with contextlib.suppress(BrokenPipeError):
        os.write(child.stdin.fileno(), given)
    deadline = time.monotonic() + limit
    while child.poll() is None and time.monotonic() < deadline:
        time.sleep(0.05)
        if size := os.fstat(out.fileno()).st_size:
            # Mapped, since reading would move the position at which the child writes.
            with mmap.mmap(out.fileno(), size, access=mmap.ACCESS_READ) as printed:
                if all(printed.find(mark.encode()) >= 0 for mark in marks):
                    return


def run_git(
    env: Environment,
    folder: Path,
    *words: str,
    timeout: float,
    added: Mapping[str, str] | None = None,
    stdin: str = "",
    errors: str = "replace",
) -> Finished:
    """Run git for the repository at `folder`, and no program that the repository names.

    Of git's variables, which can point it at another repository, only those `added` are set.
    """
    git = env.which("git")
    if git is None:
        raise Refusal("git is not on PATH")
    variables = {k: v for k, v in env.variables.items() if not k.startswith("GIT_")}
    variables |= {**_GIT_VARIABLES, "LC_ALL": "C", **(added or {})}
    argv = [git, *(word for setting in _GIT_SETTINGS for word in ("-c", setting)), *words]
    return run(argv, variables=variables, cwd=folder, timeout=timeout, stdin=stdin, errors=errors)


def run_aside(
    invocation: Invocation, env: Environment, cwd: Path, timeout: float, awaited: Sequence[str] = ()
) -> Finished:
    """Run an agent's command line for a purpose of our own. Our hooks ignore such a run."""
    program, *arguments = invocation.argv
    found = program if os.path.isabs(program) else env.which(program)
    if found is None:
        raise Refusal(f"{program} is not on PATH")
    variables = {**env.variables, SIDE_CALL: "1", **invocation.variables}
    return run(
        [found, *arguments],
        variables=variables,
        cwd=cwd,
        timeout=timeout,
        stdin=invocation.stdin,
        awaited=awaited,
    )
