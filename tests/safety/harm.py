"""Ways to harm a sandbox's installation, and to see what `te` makes of it."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

PAGE = 4096


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def fire(box, event="PostToolUse", session="s", fields=None, **options):
    """A hook of Claude Code's, which must exit 0 with one answer and nothing on stderr."""
    payload = {
        "session_id": session,
        "cwd": str(options.get("cwd", box.repo)),
        "tool_name": "Bash",
        "tool_input": {"command": f"echo {time.monotonic_ns()}"},
        "tool_response": {"stdout": ""},
    }
    done = box.hook("claude", event, payload | (fields or {}), **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def query(box, sql):
    with closing(sqlite3.connect(box.state / "te.db", timeout=60)) as db:
        return db.execute(sql).fetchall()


def calls(box):
    return query(box, "SELECT coalesce(sum(turn_calls), 0) FROM sessions")[0][0]


def worker(box):
    """The pid of the worker, once it listens."""
    eventually(lambda: list(box.state.glob("run/*.sock")))
    (record,) = eventually(lambda: list(box.state.glob("run/worker-*.alive")))
    return int(record.name.split(".")[-2])


def problems(box, **options):
    """What `te doctor` finds wrong, a line each."""
    report = box.te_json("doctor", "--host", options.pop("host", "claude"), check=False, **options)
    return "\n".join(f"{f['topic']}: {f['text']}" for f in report["findings"] if not f["ok"])


def logged(box):
    log = box.state / "errors.log"
    return log.read_text().splitlines() if log.exists() else []


def spoil_header(database):
    """No connection may be open, or its journal would stand in for the damaged page."""
    with database.open("r+b") as file:
        file.write(b"garbage!" * 16)
    return database.read_bytes()


def spoil_table(database, table):
    with closing(sqlite3.connect(database)) as db:
        (page,) = db.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = ?", [table]
        ).fetchone()
    with database.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(b"\xa5" * PAGE)
    return database.read_bytes()


class Disk:
    """The state root on a small file system, seen only by what `box` runs meanwhile."""

    def __init__(self, box):
        self._box = box

    def fill(self):
        self._sh('cat /dev/zero > "$0/filler" 2>/dev/null; true')

    def free(self):
        self._sh('rm "$0/filler"')

    def make_read_only(self):
        self._sh('mount -o remount,bind,ro "$0"')

    def make_writable(self):
        self._sh('mount -o remount,bind,rw "$0"')

    def _sh(self, script):
        self._box.run("sh", "-c", script, self._box.state, check=True)


@contextmanager
def small_disk(box):
    """Mounts are made in a namespace of a holder process, which each command then enters."""
    script = (
        'cp -a "$0" "$0.copy" && mount -t tmpfs -o size=4m,mode=700 tmpfs "$0" '
        '&& cp -a "$0.copy/." "$0" && echo ready && exec cat'
    )
    if sys.platform != "linux" or subprocess.run("unshare -m true", shell=True).returncode:
        pytest.skip("this user may not make a mount namespace")
    with box.start("unshare", "-m", "sh", "-c", script, box.state, timeout=900) as holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("this system allows no tmpfs mount")
        outside = box.run

        def inside(*argv, cwd=None, **options):
            enter = ("nsenter", "-m", "-t", holder.pid, f"--wd={cwd or box.repo}", "--")
            return outside(*enter, *argv, **options)

        box.run = inside
        try:
            yield Disk(box)
        finally:
            box.te("worker", "stop", check=False)
            del box.run
