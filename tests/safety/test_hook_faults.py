"""Faults that need the real `te-hook`, worker and disk."""

import marshal
import os
import shutil
import signal
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from safety.harm import (
    calls,
    eventually,
    fire,
    logged,
    own_disk,
    problems,
    query,
    spoil_header,
    worker,
)
from te_core.runtime import launchers, recovery
from te_core.runtime.handle import HookCall
from te_core.state_root import StateRoot

SAMPLES = Path(__file__).parents[1] / "fixtures/claude/projects/-home-dev-sample-app"


@pytest.fixture
def counting_python(hooked):
    """Variables under which each start of the fallback's interpreter adds a line to a file."""
    starts = hooked.write(hooked.root / "starts", "")
    script = f'#!/bin/sh\necho >> "{starts}"\nexec "{sys.executable}" "$@"\n'
    hooked.write(hooked.root / "python", script).chmod(0o700)
    return {"TE_PYTHON": str(hooked.root / "python")}, lambda: len(starts.read_text())


def test_a_full_and_then_a_read_only_disk_start_no_process_and_heal(hooked, counting_python):
    variables, starts = counting_python
    with own_disk(hooked) as disk:
        if disk is None:
            pytest.skip("this user may not mount a tmpfs in a namespace of their own")
        disk.shrink()
        for harm, heal, words in (
            (disk.fill, disk.free, "No space left"),
            (disk.make_read_only, disk.make_writable, "Read-only file system"),
        ):
            harm()
            assert [fire(hooked, env=variables) for _ in range(5)] == [{}] * 5
            assert starts() == 0
            assert words in problems(hooked)
            heal()
        fire(hooked, "SessionStart")
        disk.fill()
        assert [fire(hooked) for _ in range(20)] == [{}] * 20
        disk.free()
        fire(hooked, "SessionStart", session="later")
        assert hooked.te_json("repos")["repos"][0]["sessions"] == {"claude": 2}
        assert len(hooked.run("cat", hooked.state / "errors.log").stdout.splitlines()) <= 3


def test_hooks_stop_queueing_behind_a_lock_that_stays(hooked, counting_python):
    variables, starts = counting_python
    fire(hooked, env=variables)
    worker(hooked)
    with closing(sqlite3.connect(hooked.state / "te.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        fire(hooked, env=variables)
        assert "locked: another program" in problems(hooked)
        eventually((hooked.state / "run/stuck").exists)
        before = starts()
        assert [fire(hooked, env=variables) for _ in range(4)] == [{}] * 4
        assert starts() == before
    eventually(lambda: calls(hooked) == 2)
    assert len([line for line in logged(hooked) if "stays locked" in line]) <= 2


def test_parallel_hooks_set_a_corrupt_database_aside_once_and_commands_say_why(hooked):
    hooked.te("sync")
    damaged = spoil_header(hooked.state / "te.db")
    refused = hooked.te("status", check=False)
    assert (refused.returncode, "`te sync` sets it aside" in refused.stderr) == (1, True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: fire(hooked), range(4)))

    eventually(lambda: calls(hooked) == 4)
    assert [c.read_bytes() for c in recovery.copies(StateRoot(hooked.state))] == [damaged]
    assert "set aside" in problems(hooked)


def test_a_long_state_path_has_a_worker_that_outlives_a_stale_socket_and_nonsense(hooked):
    hooked.state = hooked.home / ("long-" * 30) / "state"
    hooked.env["TOKENECONOMIZER_HOME"] = str(hooked.state)
    launchers.write(StateRoot(hooked.state))
    fire(hooked)
    first = worker(hooked)
    os.kill(first, signal.SIGSTOP)
    assert f"pid {first} does not answer" in problems(hooked)
    os.kill(first, signal.SIGKILL)
    eventually(lambda: not hooked.processes())

    fire(hooked)
    second = eventually(lambda: hooked.te_json("worker")["pid"])
    folder = os.open(hooked.state / "run", os.O_RDONLY)
    with socket.socket(socket.AF_UNIX) as link:
        name = next(hooked.state.glob("run/*.sock")).name
        eventually(lambda: link.connect_ex(f"/proc/self/fd/{folder}/{name}") == 0)
        link.sendall(marshal.dumps(7))
    os.close(folder)
    fire(hooked)
    assert (calls(hooked), hooked.te_json("worker")["pid"]) == (3, second)


def test_a_message_with_fields_of_a_later_release_is_understood():
    message = marshal.dumps(("id", ["host", "Stop"], "/", {b"A": b"b"}, 7, b"{}", "new"))
    assert HookCall.from_message(message).name == "Stop"


def test_an_install_ends_the_worker_and_removed_packages_leave_a_quiet_hook(hooked):
    venv = hooked.home / "the 'venv' \"환경\""
    hooked.run(sys.executable, "-m", "venv", "--without-pip", venv, check=True)
    site = next(venv.glob("lib/*/site-packages"))
    (site / "te.pth").write_text("\n".join(filter(os.path.isdir, sys.path[1:])))
    hooked.run(venv / "bin/python", "-m", "te_core.cli", "setup", "--host", "claude", check=True)
    assert "TokenEconomizer" in hooked.run(hooked.state / "bin/te", "--version").stdout
    fire(hooked)
    first = worker(hooked)

    (site / "upgraded").touch()
    fire(hooked)
    eventually(lambda: first not in hooked.processes())
    assert calls(hooked) == 2

    (site / "te.pth").unlink()
    eventually(lambda: not hooked.processes())
    assert [fire(hooked) for _ in range(5)] == [{}] * 5
    assert 1 <= len(logged(hooked)) <= 2  # two, if the hour turned
    assert "the packages are missing from" in problems(hooked)

    shutil.rmtree(venv)
    assert fire(hooked) == {}
    assert "which hooks use, is gone" in problems(hooked)


def test_a_hook_of_another_version_still_works_and_doctor_asks_for_setup(hooked):
    hook = hooked.state / "bin/te-hook"
    hook.write_text(hook.read_text().replace("'worker-", "'worker-0.0.1-"))
    (hooked.state / "hosts/gone.installed").touch()
    fire(hooked)
    assert calls(hooked) == 1
    found = problems(hooked)
    assert "from another version" in found
    assert "tokeneconomizer-gone is not installed" in found


def test_odd_ids_paths_and_payloads_harm_neither_later_hooks_nor_commands(hooked):
    hooked.te("config", "set", "profile=lean")
    hooked.write(hooked.state / "te_core/__init__.py", "raise SystemExit")
    for odd in ("\ud83d", "a\0b", "../../x", "x" * 100_000):
        for field in ("session_id", "cwd", "transcript_path", "prompt"):
            for event in ("SessionStart", "UserPromptSubmit"):
                fire(hooked, event, f"{field}{odd[:2]!a}", {"prompt": "Go."} | {field: odd})
    fire(hooked, fields={"tool_response": {"stdout": "x" * (65 << 20)}})
    fire(hooked)

    assert calls(hooked) == 1
    assert hooked.te("sync").stderr == hooked.te("repos", "migrate").stderr == ""
    assert not [line for line in logged(hooked) if "NUL" not in line and "64 MiB" not in line]


def test_eight_sessions_in_three_worktrees_lose_nothing(hooked):
    hooked.te("config", "set", "profile=lean", "toolprune_quiet_minutes=0")
    trees = [hooked.repo, hooked.home / "second", hooked.home / "third"]
    for tree in trees[1:]:
        hooked.run("git", "worktree", "add", "-q", tree, check=True)
    logs = sorted(SAMPLES.glob("*.jsonl"))
    expected = hooked.te_json("report", "--host", "claude", *logs)["totals"]["requests"]
    fire(hooked, "Stop", session="")
    worker(hooked)

    def work(number):
        fields = {"transcript_path": str(logs[number]), "prompt": "Go."}
        for event in ("SessionStart", "UserPromptSubmit", *["PostToolUse"] * 6, "Stop"):
            fire(hooked, event, logs[number].stem, fields, cwd=trees[number % 3])
        fire(hooked, "SessionEnd", logs[number].stem, fields, cwd=trees[number % 3])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    eventually(lambda: len(hooked.processes()) <= 1, 240)

    sql = "SELECT count(DISTINCT repo), count(DISTINCT checkout), count(*) FROM sessions"
    assert (query(hooked, f"{sql} WHERE folded_at"), calls(hooked)) == ([(1, 3, 8)], 48)
    assert hooked.te_json("status", "--host", "claude")["totals"]["requests"] == expected
    assert not [line for line in logged(hooked) if "hung" not in line]
    hooked.te("uninstall", "--yes")
    for tree in trees:
        assert hooked.run("git", "status", "--porcelain", "--ignored", cwd=tree).stdout == ""
