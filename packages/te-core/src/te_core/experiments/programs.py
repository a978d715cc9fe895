"""Starting the agent and the checks."""

from __future__ import annotations

import sys
from pathlib import Path

from te_core import processes
from te_core.experiments.tasks import Task
from te_core.model import Environment, Finished, Invocation


def run(invocation: Invocation, env: Environment, seconds: float) -> Finished:
    program, *arguments = invocation.argv
    return processes.run(
        [env.which(program) or program if Path(program).name == program else program, *arguments],
        variables={**env.variables, **invocation.variables},
        cwd=env.cwd,
        timeout=seconds,
        stdin=invocation.stdin,
    )


def run_check(task: Task, env: Environment) -> Finished:
    argv = task.check
    if isinstance(argv, str):
        argv = ("cmd", "/c", argv) if sys.platform == "win32" else ("/bin/sh", "-c", argv)
    return run(Invocation(argv=argv), env, task.check_timeout)
