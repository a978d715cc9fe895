"""Ways to harm a sandbox's installation, and to see what `te` makes of it."""

import json
import sqlite3
import time
from contextlib import closing, contextmanager

from te_core.runtime import detached
from te_core.runtime.worker import answers
from te_core.state_root import StateRoot

PAGE = 4096
_MOUNT = "mount -t tmpfs -o size=8m,mode=700 tmpfs"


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
    root = StateRoot(box.state)
    name, pid = eventually(lambda: detached.named(root, "worker-*"))[0]
    eventually(lambda: answers(root, name))
    return pid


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
    """Faults of the state root's disk, seen only by what `box` runs meanwhile."""

    def __init__(self, box):
        self._box = box

    def shrink(self):
        self._box.te("worker", "stop")
        self._sh(f'cp -a "$0" "$0.copy" && {_MOUNT} "$0" && cp -a "$0.copy/." "$0"')

    def fill(self):
        self._sh('cat /dev/zero > "$0/filler" 2>/dev/null; true')

    def free(self):
        self._sh('rm "$0/filler"')

    def make_read_only(self):
        """No file may be open for writing, so no worker may run."""
        self._sh('mount -o remount,bind,ro "$0"')

    def make_writable(self):
        self._sh('mount -o remount,bind,rw "$0"')

    def _sh(self, script):
        self._box.run("sh", "-c", script, self._box.state, check=True)


@contextmanager
def own_disk(box):
    """Commands enter the mount namespace of a holder process. None where that is not allowed."""
    if box.run("sh", "-c", f'unshare -m {_MOUNT} "$0"', box.root).returncode:
        yield None
        return
    with box.start("unshare", "-m", "sh", "-c", "echo; exec cat", timeout=900) as holder:
        holder.stdout.readline()
        outside = box.run

        def inside(*argv, cwd=None, **options):
            enter = ("nsenter", "-m", "-t", holder.pid, "env", "-C", cwd or box.repo)
            return outside(*enter, *argv, **options)

        box.run = inside
        try:
            yield Disk(box)
        finally:
            box.te("worker", "stop", check=False)
            del box.run
