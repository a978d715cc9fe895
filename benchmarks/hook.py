"""The hook path: a warm hook's time, the worker's memory, and exactly-once under a kill."""

import json
import os
import signal
import sqlite3
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from rig import Sandbox

ROUNDS = 300
MAX_RATIO = 1.5
MAX_MEGABYTES = 60
SAMPLE = Path(__file__).parents[1] / "tests/fixtures/claude/projects/-home-dev-sample-app"
LOG = SAMPLE / "f58ebc53-acca-410a-a3b3-4a4fe04dc354.jsonl"


def payload(box, session, **fields):
    common = {"session_id": session, "cwd": str(box.repo), "transcript_path": str(LOG)}
    return json.dumps(common | fields).encode()


def tool_call(box, session, number):
    return payload(
        box,
        session,
        tool_name="Bash",
        tool_input={"command": f"python -m pytest -q tests/test_{number}.py"},
        tool_response={"stdout": "." * 400 + "\n400 passed in 1.20s\n", "stderr": ""},
    )


def timed(box, argv, stdin):
    variables = box.environ()
    start = time.perf_counter()
    subprocess.run(argv, input=stdin, env=variables, cwd=box.repo, capture_output=True, check=True)
    return time.perf_counter() - start


def ratio(box, event, make_payload):
    """The hook's median time over a bare interpreter's, taken in turns."""
    hook = box.state / "bin/te-hook"
    bare = [hook.read_text().split()[0].removeprefix("#!"), "-IS", "-c", "pass"]
    pairs = [
        (timed(box, [hook, "claude", event], make_payload(n)), timed(box, bare, b""))
        for n in range(ROUNDS)
    ]
    ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"  {event}: {ours * 1e3:.1f} ms, bare {theirs * 1e3:.1f} ms, ratio {ours / theirs:.2f}")
    return ours / theirs


def warm_worker(box):
    timed(box, [box.state / "bin/te-hook", "claude", "SessionStart"], payload(box, "warm"))
    for _ in range(100):
        if pid := box.te_json("worker")["pid"]:
            return pid
    raise SystemExit("the worker did not start")


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def counted_after_kill(box, pid):
    def fire(number):
        if number == 100:
            os.kill(pid, signal.SIGKILL)
        argv = [box.state / "bin/te-hook", "claude", "PostToolUse"]
        timed(box, argv, tool_call(box, "burst", number))

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(fire, range(200)))
    deadline = time.monotonic() + 120
    while len(box.processes()) > 1 and time.monotonic() < deadline:
        time.sleep(0.1)
    with closing(sqlite3.connect(box.state / "te.db")) as db:
        return db.execute("SELECT turn_calls FROM sessions WHERE session_id = 'burst'").fetchone()[
            0
        ]


def main():
    met = True
    for profile in ("standard", "lean"):
        with Sandbox() as box:
            box.te("setup", "--host", "claude")
            box.te("config", "set", f"profile={profile}")
            pid = warm_worker(box)
            print(f"profile={profile}")
            tool = ratio(box, "PostToolUse", lambda n, box=box: tool_call(box, "warm", n))
            megabytes = peak_megabytes(pid)
            print(f"  worker's peak memory: {megabytes:.0f} MB")
            counted = counted_after_kill(box, pid)
            print(f"  200 hooks, 20 at a time, worker killed midway: {counted} applied")
            met &= tool <= MAX_RATIO and megabytes < MAX_MEGABYTES and counted == 200
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
