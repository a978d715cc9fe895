"""The installed `te-hook`, its worker and its fallback, as real processes."""

import json
import os
import signal
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.schemas import validated

pytest.importorskip("te_claude")


@pytest.fixture(autouse=True)
def _set_up(box):
    box.te("setup", "--host", "claude")


def fire(box, number=0, **options):
    payload = {
        "session_id": "s",
        "cwd": str(box.repo),
        "tool_name": "Bash",
        "tool_input": {"command": f"echo {number}"},
        "tool_response": {"stdout": ""},
    }
    done = box.hook("claude", "PostToolUse", payload, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def calls(box):
    with closing(sqlite3.connect(box.state / "te.db", timeout=30)) as db:
        return db.execute("SELECT coalesce(sum(turn_calls), 0) FROM sessions").fetchone()[0]


def eventually(check):
    deadline = time.monotonic() + 60
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def worker(box):
    eventually(lambda: list(box.state.glob("run/*.sock")))
    return eventually(lambda: box.te_json("worker", "status")["pid"])


def test_the_first_hook_starts_a_private_worker_that_answers_the_next(box):
    assert fire(box) == {}
    pid = worker(box)
    fire(box)
    assert (calls(box), box.processes()) == (2, [pid])
    for path in [box.state, *box.state.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert validated("worker", box.te_json("worker", "stop"))["running"] is False


def test_without_a_worker_the_event_is_applied_all_the_same(box):
    fire(box, env={"TE_WORKER": "off"})
    assert calls(box) == 1
    eventually(lambda: not box.processes())


def test_settings_come_from_each_events_environment_and_not_the_workers(box):
    fire(box, env={"TE_ENABLED": "false"})
    worker(box)
    fire(box)
    for switch in ({"TE_ENABLED": "no"}, {"TE_DISABLE": "1"}, {"TE_SIDECALL": "1"}):
        fire(box, env=switch)
    assert calls(box) == 1


def test_no_event_is_lost_or_repeated_when_the_worker_is_killed_among_parallel_hooks(box):
    box.expect_errors = True  # on a loaded machine, a starting worker may be taken for hung
    fire(box)
    pid = worker(box)

    def one(number):
        if number == 30:
            os.kill(pid, signal.SIGKILL)
        fire(box, number)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(one, range(60)))
    eventually(lambda: len(box.processes()) <= 1)
    assert calls(box) == 61, box.te_json("doctor")["errors"]


def test_a_hung_worker_is_given_up_on_and_replaced(box):
    box.expect_errors = True
    fire(box)
    pid = worker(box)
    os.kill(pid, signal.SIGSTOP)
    fire(box)
    eventually(lambda: box.te_json("worker")["pid"] not in (None, pid))
    assert calls(box) == 2
    assert "hung" in box.te("doctor").stdout


def test_a_locked_database_lets_the_agent_go_on_and_the_event_is_applied_later(box):
    fire(box)
    worker(box)
    with closing(sqlite3.connect(box.state / "te.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        assert fire(box) == {}
        assert calls(box) == 1
    eventually(lambda: calls(box) == 2)


@pytest.mark.parametrize("payload", ["", "not json", "[1]", "[" * 100_000])
def test_a_bad_payload_changes_nothing_and_is_logged(box, payload):
    box.expect_errors = True
    done = box.hook("claude", "PostToolUse", payload, env={"TE_WORKER": "off"})
    assert (done.returncode, done.stdout) == (0, "{}")
    assert "not a JSON object" in (box.state / "errors.log").read_text()


def test_a_missing_python_changes_nothing_and_is_logged(box):
    box.expect_errors = True
    assert fire(box, env={"TE_PYTHON": str(box.root / "gone/python")}) == {}
    assert "gone/python" in (box.state / "errors.log").read_text()


def test_code_in_the_checkout_is_never_imported(box):
    for name in ("json.py", "marshal.py", "sitecustomize.py", "te_core/__init__.py"):
        box.write(name, f"open({str(box.root / 'ran')!r}, 'w')")
    fire(box, env={"PYTHONPATH": str(box.repo)})
    box.run(box.state / "bin/te", "status", env={"PYTHONPATH": "."}, check=True)
    assert calls(box) == 1
    assert not (box.root / "ran").exists()


def test_a_hook_that_outlives_uninstall_does_nothing(box):
    hook = (box.state / "bin/te-hook").read_bytes()
    box.te("uninstall")
    box.write(box.state / "bin/te-hook", hook.decode()).chmod(0o700)
    fire(box)
    assert calls(box) == 0
