"""`te report` beside ccusage, on a corpus of real Claude Code logs and on ten copies of it.

    python benchmarks/report.py CORPUS [--rounds N] [--small]

Both programs run offline, in turns, with a scratch home. Each target is a ratio of median wall
times. Memory is that of the largest process.
"""

from __future__ import annotations

import argparse
import csv
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from rig import npm

CCUSAGE = "20.0.24"
COPIES = 10
MEMORY_MB = 150
KINDS = {
    "input": "inputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
    "output": "outputTokens",
}
# A copy gets ids of its own, or both programs would rightly count it once.
IDS = re.compile(rb'"(id|uuid|parentUuid|requestId|sessionId|tool_use_id)": ?"')
TE = [sys.executable, "-m", "te_core.cli", "report"]


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes


@dataclass
class Case:
    title: str
    command: list[str]
    target: float | None = None
    """The most that it may take, as a multiple of ccusage's time."""
    afresh: bool = True
    """It starts with no state root."""


def run(command: list[str], home: Path) -> Run:
    env = {"HOME": str(home), "PATH": f"{npm.NODE_BIN}{os.pathsep}{os.defpath}", "TZ": "UTC"}
    with tempfile.TemporaryFile() as out:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=out)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed")
        out.seek(0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)
        return Run(seconds, usage.ru_utime + usage.ru_stime, megabytes, out.read())


def unpack(corpus: Path, home: Path, copies: int) -> Path:
    projects = home / ".claude/projects"
    for file in sorted((corpus / "claude-code").glob("*/*.jsonl.gz")):
        content = gzip.decompress(file.read_bytes())
        for copy in range(copies):
            tag = f"c{copy}" if copy else ""
            target = projects / f"{file.parent.name}{tag}" / f"{tag}{file.stem}"
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(IDS.sub(rb'"\1":"' + tag.encode(), content) if copy else content)
    return projects


def compare(logs: Path, theirs: list[str], home: Path, rounds: int, totals_target: float) -> bool:
    """Whether the totals are the same, and every target is met."""
    cases = [
        Case("ccusage", theirs),
        Case("totals by day", [*TE, str(logs), "--csv", "--by", "day"], totals_target),
        Case("first full report, of paths", [*TE, str(logs)], 3),
        Case("first full report, stored", [*TE, "--all"], 3),
        Case("repeated full report", [*TE, "--all"], 1, afresh=False),
    ]
    runs: list[list[Run]] = [[] for _ in cases]
    for _ in range(rounds):
        for case, own in zip(cases, runs, strict=True):
            if case.afresh:
                shutil.rmtree(home / ".tokeneconomizer", ignore_errors=True)
            own.append(run(case.command, home))
    days = list(csv.DictReader(runs[1][0].output.decode().splitlines()))
    other = json.loads(run([*theirs, "--json"], home).output)["totals"]
    met = all(sum(int(day[kind]) for day in days) == other[name] for kind, name in KINDS.items())
    size = sum(file.stat().st_size for file in logs.rglob("*.jsonl")) / 1e6
    load = f"{rounds} rounds, load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
    print(f"{size:.0f} MB, {'the same' if met else 'DIFFERENT'} token totals ({load})")
    base = median(one.seconds for one in runs[0])
    for case, own in zip(cases, runs, strict=True):
        seconds, cpu = median(o.seconds for o in own), median(o.cpu_seconds for o in own)
        memory, verdict = max(one.megabytes for one in own), ""
        if case.target:
            ok = seconds <= case.target * base and memory < MEMORY_MB
            verdict = f"{seconds / base:5.2f} x, at most {case.target}: {'met' if ok else 'MISSED'}"
            met &= ok
        print(f"  {case.title:<28} {seconds:6.2f} s {cpu:6.2f} s CPU {memory:4.0f} MB {verdict}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    parser.add_argument("--rounds", type=int, default=9, help="a third as many on the copies")
    parser.add_argument("--small", action="store_true", help="leave out the ten copies")
    options = parser.parse_args()
    if options.corpus is None:
        print("skipped: name a corpus, or set TE_TEST_CORPUS")
        return 0
    npm.install_node()
    ccusage = npm.install(f"ccusage-{CCUSAGE}", f"ccusage@{CCUSAGE}", "ccusage") / "ccusage"
    theirs = [str(ccusage), "claude", "daily", "--offline"]
    with tempfile.TemporaryDirectory(dir=npm.SCRATCH) as folder:
        home = Path(folder)
        met = compare(unpack(options.corpus, home, 1), theirs, home, options.rounds, 1.5)
        if not options.small:
            logs = unpack(options.corpus, home, COPIES)
            met &= compare(logs, theirs, home, max(options.rounds // 3, 1), 1)
    print("all targets met" if met else "A TARGET WAS MISSED")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
