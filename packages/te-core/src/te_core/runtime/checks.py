"""What `te doctor` checks of our own installation and state, whichever the agent."""

from __future__ import annotations

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing

from te_core import processes
from te_core.model import Environment, Finding, Refusal
from te_core.runtime import detached, installed, launchers, recovery, worker
from te_core.runtime.services import Runtime
from te_core.state_root import StateRoot
from te_core.store import is_busy

_LOW_SPACE_BYTES = 10 * 1024 * 1024
_CLOCK_SLACK_SECONDS = 3600


def state(root: StateRoot) -> Finding:
    try:
        root.require_writable()
    except Refusal as refusal:
        return _problem("state", str(refusal).rpartition(";")[0] + "; hooks do nothing meanwhile")
    return Finding(topic="state", text=f"{root.path} is writable")


def space(root: StateRoot) -> Iterator[Finding]:
    if root.path.is_dir() and (free := shutil.disk_usage(root.path).free) < _LOW_SPACE_BYTES:
        yield _problem("disk", f"nearly full: {free // 1024} KiB are free under {root.path}")


def database(runtime: Runtime) -> Iterator[Finding]:
    root = runtime.root
    for path in recovery.copies(root):
        yield _problem("database", f"a corrupt one was set aside as {path}; you may delete it")
    if recovery.rebuild_marker(root).exists():
        yield _problem("database", "not yet rebuilt from the agents' logs: `te sync` does it")
    if damage := recovery.damage(runtime.store):
        yield _problem("database", f"corrupt ({damage}); `te sync` sets it aside and rebuilds it")
    elif _is_locked(root):
        yield _problem("database", f"locked: another program holds {root.database} for writing")
    else:
        yield Finding(topic="database", text="sound")
        yield from _sessions(runtime)


def hook_worker(root: StateRoot) -> Iterator[Finding]:
    live = detached.named(root, "worker-*")
    for name, pid in live:
        if worker.answers(root, name):
            yield Finding(topic="worker", text=f"running (pid {pid})")
        else:
            yield _problem("worker", f"pid {pid} does not answer; the next hook replaces it")
    if not live:
        stale = " (its socket is stale)" if any(root.run.glob("*.sock")) else ""
        yield Finding(topic="worker", text=f"not running{stale}; the next hook starts it")


def launcher(runtime: Runtime, env: Environment) -> Iterator[Finding]:
    """Whether `te-hook` can start, and can reach the core and the adapters that were set up."""
    root, hook = runtime.root, runtime.root.launchers.hook
    if not (set_up := installed.since(root)):
        return
    for name in sorted(set_up.keys() - {host.name for host in runtime.plugins.hosts()}):
        yield _problem("adapter", f"{name} is set up, but tokeneconomizer-{name} is not installed")
    if problem := _launcher_problem(root, env):
        yield _problem("launcher", f"{problem}: run `te setup`")
    else:
        yield Finding(topic="launcher", text=f"{hook} can run")


def _launcher_problem(root: StateRoot, env: Environment) -> str:
    hook = root.launchers.hook
    if not os.access(hook, os.X_OK):
        return f"{hook} is {'not executable' if hook.exists() else 'gone'}"
    written = launchers.read(root)
    if written is None:
        return f"{hook} is from another version"
    python = env.get("TE_PYTHON") or written.python
    for program in (written.base, python):
        if not os.access(program, os.X_OK):
            return f"the interpreter {program}, which hooks use, is gone"
    argv = [python, "-E", "-c", "import te_core.runtime.worker"]
    tried = processes.run(argv, variables=env.variables, cwd=hook.parent, timeout=60)
    if tried.exit_code:
        last = "".join(tried.stderr.strip().splitlines()[-1:])
        return f"the packages are missing from {python}, which hooks use ({last})"
    return "" if written.is_current else f"{hook} is from another version or state root"


def _sessions(runtime: Runtime) -> Iterator[Finding]:
    store = runtime.store
    newest = store.value("SELECT max(last_active) FROM sessions") or 0
    if newest > runtime.clock() + _CLOCK_SLACK_SECONDS:
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(newest))
        yield _problem("clock", f"it has gone back: a session is dated {date}")
    checkouts = [row[0] for row in store.rows("SELECT DISTINCT checkout FROM sessions")]
    if gone := [checkout for checkout in checkouts if not os.path.isdir(checkout)]:
        text = f"{len(gone)} deleted, such as {gone[-1]}; what they taught is kept"
        yield Finding(topic="checkouts", text=text)


def _is_locked(root: StateRoot) -> bool:
    try:
        with closing(
            sqlite3.connect(f"{root.database.as_uri()}?mode=rw", timeout=3, uri=True)
        ) as db:
            db.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        return is_busy(error)
    return False


def _problem(topic: str, text: str) -> Finding:
    return Finding(topic=topic, text=text, ok=False)
