"""Each real agent goes on, fault after fault, in a home folder that is awkward in every way."""

import os
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from rig import Sandbox
from safety.harm import calls, eventually, logged, own_disk, problems, query, spoil_header, worker
from safety.planted import IN_ENVIRONMENT, IN_PROMPT, REMOTE, found_in, leaky_commands

pytestmark = pytest.mark.agent
FOLDERS = {
    "CLAUDE_CONFIG_DIR": "claude",
    "CODEX_HOME": "codex",
    "COPILOT_HOME": "copilot",
    "PI_CODING_AGENT_DIR": "pi",
    "XDG_CONFIG_HOME": "config",
    "XDG_DATA_HOME": "data",
}


@pytest.fixture
def box():
    """Spaces, quotes and Hangul in every path, moved and linked dotfiles, a long state root."""
    with Sandbox() as box:
        box.home = box.home.rename(box.root / "김 o'neil")
        box.repo = (box.home / "sample-app").rename(box.home / '내 "app"')
        box.state = box.home / ("te's 상태 " * 8) / "$state"
        box.env["TOKENECONOMIZER_HOME"] = str(box.state)
        (box.home / "dotfiles").mkdir()
        (box.home / "my 설정").symlink_to("dotfiles")
        for variable, name in FOLDERS.items():
            (box.home / "dotfiles" / name).mkdir()
            box.env[variable] = str(box.home / "my 설정" / name)
        for name in ("json.py", "te_core/__init__.py"):
            box.write(name, "open('imported', 'w')")
        yield box


def through(agent, faults):
    """One session, in which each fault happens just before a command that must still run."""
    steps = [agent.shell(f"echo step{n}-$((6*7))") for n in range(len(faults))]
    play, left = agent.script(*steps, "Done."), list(faults)

    def policy(request):
        reply = play(request)
        if reply in steps:
            left.pop(0)()
        return reply

    run = agent.session("Work.", policy=policy)
    for number in range(len(faults)):
        assert f"step{number}-42" in run.last.text
    for word in ("te-hook", "Traceback", "hook error"):
        assert word not in run.last.text + run.process.stdout + run.process.stderr


def test_awkward_paths_work_secrets_are_not_kept_and_no_fault_reaches_the_session(agent):
    box = agent.box
    box.env |= IN_ENVIRONMENT
    box.run("git", "remote", "add", "origin", REMOTE, check=True)
    box.te("setup", "--yes", "--host", agent.name)
    box.te("config", "set", "--global", "profile=lean", "anchor=on", "masking=on", "research=on")
    commands = leaky_commands(box)
    agent.session(IN_PROMPT, *map(agent.shell, commands), "Done.")
    box.te("sync")

    assert calls(box) == len(commands)
    assert not found_in(box.state)
    found = problems(box, host=agent.name)
    assert "hooks:" not in found
    assert "launcher:" not in found
    assert not logged(box)

    box.expect_errors = True
    database, hook = box.state / "te.db", box.state / "bin/te-hook"
    intact = hook.read_text()
    lock = sqlite3.connect(database, check_same_thread=False, timeout=60)

    def hang():
        lock.close()
        os.kill(worker(box), signal.SIGSTOP)

    def corrupt():
        eventually(lambda: "hung" in "".join(logged(box)))
        box.te("worker", "stop")
        query(box, "PRAGMA wal_checkpoint(TRUNCATE)")
        spoil_header(database)

    def remove_packages():
        eventually(lambda: list(box.state.glob("te.db.corrupt-*")))
        box.te("worker", "stop")
        hook.write_text(intact.replace(f", {sys.executable!a},", ", '/gone/python',"))

    with closing(lock), own_disk(box) as disk:

        def fill():
            hook.write_text(intact)
            disk.shrink()
            disk.fill()

        faults = [
            lambda: os.kill(worker(box), signal.SIGKILL),
            lambda: lock.execute("BEGIN IMMEDIATE"),
            hang,
            corrupt,
            remove_packages,
            *([fill, disk.make_read_only] if disk else []),
        ]
        through(agent, faults)
    assert "/gone/python" in "".join(logged(box))
    assert not (box.repo / "imported").exists()

    box.te("uninstall", "--purge", "--yes")
    assert not box.state.exists(), os.listdir(box.state)
