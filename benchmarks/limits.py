"""Size: a very long log, a log that grows, and a store of 10,000 sessions.

    python benchmarks/limits.py [--megabytes 500] [--sessions 10000] [--only PART] [--host NAME]

Times are CPU seconds, compared within the run.
"""

import argparse
import copy
import json
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from rig.sandbox import TE, Sandbox
from safety.samples import LOGS, log_of
from support.bench import Bench, edit, shell
from te_core import CatalogItem, EventKind, ItemKind
from te_core.state_root import StateRoot

MAX_MEGABYTES = 200
MAX_SLOWING = 1.5
"""Time a byte in the whole log, over that in a tenth of it."""
MAX_CATCH_UP = 0.25
"""Time to ingest 1 MB that was appended, over that for the whole."""
MAX_AGEING = 1.5
"""A session start, an ingest or `te status` after all the sessions, over one after a quarter."""
MAX_GROWTH = 0.1
"""What the second half of the sessions adds to the state, over what the first half left."""
WAITS = ("start", "ingest", "status")
# Each repeat of the sample gets ids of its own, or it would rightly be counted once.
IDS = re.compile(rb'("(?!session_?[Ii]d|thread_id)\w*(?:[Ii]d|ID)": ?"[^"]+)"')
SMALL = re.compile(rb'("(?:content|text|output)": ?")(?=[^"\[<{]{12})')
FILLER = b"".join(b"src/app/module_%d.py:%d: checked in 0.0%ds\\n" % (n, n, n) for n in range(60))


def append_turns(name, file, megabytes):
    """The sample session again and again, with its texts about as long as real ones."""
    head, _, body = log_of(name).read_bytes().partition(b"\n")
    cmds = IDS.sub(rb'\1@@@"', SMALL.sub(lambda m: m[1] + FILLER, body)).split(b"@@@")
    with file.open("ab") as log:
        end = log.tell() + megabytes * 1e6
        log.write(b"" if log.tell() else head + b"\n")
        while log.tell() < end:
            log.write((b"-%x" % log.tell()).join(cmds))


def measured(box, *words):
    """CPU seconds, peak megabytes and output of one command."""
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen([TE, *words], env=box.environ(), cwd=box.repo, stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        assert child.returncode == 0, words
        out.seek(0)
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return usage.ru_utime + usage.ru_stime, megabytes, json.load(out)


def one_log(name, megabytes):
    """By command: CPU seconds and peak memory."""
    with Sandbox() as box:
        box.te("config", "set", "--global", "profile=lean")
        file = box.root / log_of(name).name
        append_turns(name, file, megabytes)
        importing = ("history", "import", "--host", name, "--json", file)
        report = measured(box, "report", "--host", name, "--json", file)
        figures = {"report": report[:2], "import": measured(box, *importing)[:2]}
        before = box.te_json("status", "--host", name)["totals"]["requests"]
        append_turns(name, file, 1)
        figures["growth"] = measured(box, *importing)[:2]
        after = box.te_json("status", "--host", name)["totals"]["requests"]
        assert after > before == report[2]["totals"]["requests"] > megabytes
        return figures


def long_logs(megabytes, names):
    met = True
    for name in names:
        small, large = one_log(name, megabytes / 10), one_log(name, megabytes)
        for command in ("report", "import"):
            seconds, peak = large[command]
            slowing = seconds / (10 * small[command][0])
            print(f"{name} {command}: {seconds:.0f} s, {peak:.0f} MB, time a byte x{slowing:.2f}")
            met &= peak < MAX_MEGABYTES and slowing < MAX_SLOWING
        share = large["growth"][0] / large["import"][0]
        print(f"{name}, 1 MB appended: {share:.3f} of the first import's time", flush=True)
        met &= share < MAX_CATCH_UP
    return met


def work(bench, number):
    """One session. They are ingested 50 at a time, which only makes the run shorter."""
    bench.start()
    bench.prompt(f"Mend the test of module {number}, which fails since yesterday's change.")
    test = f"python -m pytest tests/test_{number}.py"
    bench.call(shell(test, "FAILED t.py::t\n1 failed in 1s", 1))
    bench.call(edit(f"src/module_{number}.py"))
    bench.call(shell(test, "3 passed in 1s"))
    bench.stop()
    bench.jobs.clear()
    if number % 50:
        bench.send(EventKind.END)
    else:
        bench.end()
    bench.now += 3 * 3600


def waits(bench):
    """CPU seconds of what a person waits for, in one more session."""

    def timed(action):
        start = time.process_time()
        action()
        return time.process_time() - start

    start = timed(bench.start)
    bench.prompt()
    bench.call(shell("ls"))
    return start, timed(bench.end), timed(lambda: bench.te("status"))


def bytes_in_use(bench):
    with closing(sqlite3.connect(bench.root.database)) as db:
        sql = "SELECT (page_count - freelist_count) * page_size FROM {}, {}, {}"
        tables = ("pragma_page_count", "pragma_freelist_count", "pragma_page_size")
        (size,) = db.execute(sql.format(*tables)).fetchone()
    files = (f for f in bench.root.path.rglob("*") if not f.name.startswith("te.db"))
    return size + sum(file.stat().st_size for file in files)


def copy_of(bench, folder):
    """The same state under another root, to be timed side by side with later ones."""
    twin = copy.copy(bench)
    twin.root, twin.jobs = StateRoot(folder), []
    shutil.copytree(bench.root.path, folder, ignore=shutil.ignore_patterns("te.db*"))
    bench.runtime.store.execute("VACUUM INTO ?", str(twin.root.database))
    del twin.runtime
    twin.use_agent(copy.deepcopy(bench.agent))
    return twin


def many_sessions(count):
    """Eight a day in one repository, under profile=lean."""
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        bench.set(profile="lean", toolprune_quiet_minutes=0)
        bench.items = [CatalogItem(name=f"T{n}", kind=ItemKind.TOOL, tokens=500) for n in range(40)]
        marks = (count // 10, count // 4, count // 2, count * 3 // 4, count)
        sizes, stores = [], []
        for number in range(1, count + 1):
            work(bench, number)
            if number in marks:
                sizes.append(bytes_in_use(bench))
                stores.append(copy_of(bench, Path(folder, str(number))))
                print(f"{number} sessions: {sizes[-1] / 1e6:.2f} MB", flush=True)
        status = bench.te_json("status")
        assert (status["sessions"], status["totals"]["requests"]) == (count, 3 * count), status
        rounds = [[waits(store) for store in stores] for _ in range(15)]
        for each in (bench, *stores):
            each.runtime.close()
            assert not each.root.last_errors(5), each.root.last_errors(5)
    times = [
        [statistics.median(column) for column in zip(*samples, strict=True)]
        for samples in zip(*rounds, strict=True)
    ]
    for number, row in zip(marks, times, strict=True):
        shown = (f"{name} {value * 1e3:.1f} ms" for name, value in zip(WAITS, row, strict=True))
        print(f"{number} sessions: {', '.join(shown)}")
    ageing = max(late / early for late, early in zip(times[-1], times[1], strict=True))
    growth = sizes[-1] / sizes[2] - 1
    print(f"the second half adds {growth:.1%} to the state; the slowest wait grows x{ageing:.2f}")
    return growth < MAX_GROWTH and ageing < MAX_AGEING


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--only", choices=["logs", "sessions"])
    parser.add_argument("--host", action="append", choices=list(LOGS))
    options, _ = parser.parse_known_args()
    met = options.only == "sessions" or long_logs(options.megabytes, options.host or ["claude"])
    met &= options.only == "logs" or many_sessions(options.sessions)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
