"""Each real agent goes on, fault after fault, in a home folder that is awkward in every way."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from rig import Sandbox
from safety.harm import calls, eventually, logged, own_disk, problems, query, spoil_header, worker
from safety.installation import Installation
from safety.planted import IN_ENVIRONMENT, IN_PROMPT, REMOTE, found_in, leaky_commands

pytestmark = pytest.mark.agent
YEAR = 365 * 86400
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
    assert_quiet(run)


def assert_quiet(run):
    for word in ("te-hook", "Traceback", "hook error"):
        assert word not in run.last.text + run.process.stdout + run.process.stderr


def doctor_names(agent, words):
    findings = agent.box.te_json("doctor", "--host", agent.name, check=False)["findings"]
    assert words in "\n".join(finding["text"] for finding in findings)


def corrupt(box):
    worker(box)
    box.te("worker", "stop")
    query(box, "PRAGMA wal_checkpoint(TRUNCATE)")
    spoil_header(box.state / "te.db")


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
    through(agent, [lambda: os.kill(worker(box), signal.SIGKILL), lambda: corrupt(box)])
    eventually(lambda: list(box.state.glob("te.db.corrupt-*")))
    assert not (box.repo / "imported").exists()

    box.te("uninstall", "--purge", "--yes")
    assert not box.state.exists(), os.listdir(box.state)


@pytest.mark.thorough
def test_no_fault_of_the_worker_database_or_disk_reaches_the_session_and_doctor_names_each(agent):
    box, names = agent.box, partial(doctor_names, agent)
    box.expect_errors = True
    box.te("setup", "--yes", "--host", agent.name)
    box.te("sync")
    lock = sqlite3.connect(box.state / "te.db", check_same_thread=False, timeout=60)

    def kill():
        os.kill(worker(box), signal.SIGKILL)
        names("its socket is stale")

    def hold_lock():
        lock.execute("BEGIN IMMEDIATE")
        names("locked: another program")

    def hang():
        lock.close()
        os.kill(worker(box), signal.SIGSTOP)
        names("does not answer")

    def spoil():
        eventually(lambda: "hung" in "".join(logged(box)))
        corrupt(box)
        names("corrupt")

    with closing(lock), own_disk(box) as disk:

        def fill():
            names("was set aside")
            disk.shrink()
            disk.fill()
            names("No space left")

        def protect():
            disk.free()
            disk.make_read_only()
            names("Read-only file system")

        through(agent, [kill, hold_lock, hang, spoil, *([fill, protect] if disk else [])])

    box.te("sync")
    assert list(box.state.glob("te.db.corrupt-*"))
    assert box.te_json("status", "--host", agent.name)["totals"]["requests"] >= 5
    assert not (box.repo / "imported").exists()


@pytest.mark.thorough
def test_a_session_outlasts_an_upgrade_a_jumping_clock_and_removed_packages(agent):
    box, names, own = agent.box, partial(doctor_names, agent), Installation(agent.box)
    box.expect_errors = True
    own.te("setup", "--yes", "--host", agent.name)
    workers = []

    def after(count):
        eventually(lambda: calls(box) == count)

    def upgrade():
        after(1)
        workers.append(worker(box))
        own.upgrade()
        assert "from another version" in own.te("doctor", "--host", agent.name).stdout

    def set_up_again():
        after(2)
        eventually(lambda: workers[0] not in box.processes())
        own.te("setup", "--yes", "--host", agent.name)

    def jump_ahead():
        after(3)
        eventually(lambda: list(box.state.glob(f"run/worker-{own.NEWER}-*.sock")))
        own.move_clock(YEAR)

    def jump_back():
        after(4)
        own.move_clock(0)
        names("it has gone back")

    def remove_packages():
        after(5)
        assert not logged(box)
        own.remove_packages()
        box.te("worker", "stop")
        names("the packages are missing")

    through(agent, [lambda: None, upgrade, set_up_again, jump_ahead, jump_back, remove_packages])
    box.te("sync")
    agent.hello()
    names("not firing")
    box.te("history", "import", "--host", agent.name)
    assert box.te_json("status", "--host", agent.name)["totals"]["requests"] >= 8


@pytest.mark.thorough
def test_a_session_whose_checkout_is_deleted_ends_and_is_counted(agent):
    box = agent.box
    box.te("setup", "--yes", "--host", agent.name)
    box.te("config", "set", "--global", "profile=lean", "research=on")
    play, checkout = agent.script(agent.shell("echo one"), "Done."), box.repo

    def policy(request):
        if (reply := play(request)) == "Done.":
            eventually(lambda: calls(box) == 1)
            shutil.rmtree(checkout)
        return reply

    run = agent.session("Work.", policy=policy)
    box.repo = box.home
    assert_quiet(run)
    doctor_names(agent, "1 deleted")
    box.te("history", "import", "--all", "--host", agent.name)
    assert box.te_json("report", "--all")["totals"]["requests"] >= 2
    box.te("uninstall", "--yes")
    assert not checkout.exists()
