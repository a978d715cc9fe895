"""`te report` beside ccusage, on a corpus of real Claude Code logs and on ten copies of it.

    python benchmarks/report.py CORPUS

Both programs run offline, in turns, with a scratch home. Targets are judged on the best time of
each, and the ratio of the medians is printed beside it.
"""

from __future__ import annotations

import argparse
import gzip
import json
import os
import re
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
REPEATED_ROUNDS = 5
FIRST_RATIO = 5
MEMORY_MB = 150
KINDS = {
    "input": "inputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
    "output": "outputTokens",
}
# A copy gets ids of its own, or both programs would rightly count it once.
IDS = re.compile(rb'"(id|uuid|parentUuid|requestId|sessionId|tool_use_id)": ?"')


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: bytes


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
        return Run(
            seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024), out.read()
        )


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


def compare(
    title: str, ours: list[str], theirs: list[str], home: Path, rounds: int
) -> tuple[float, bool]:
    """Returns the ratio of the times, and whether totals and memory are as they should be."""
    totals = json.loads(run([*ours, "--json"], home).output)["totals"]
    other = json.loads(run([*theirs, "--json"], home).output)["totals"]
    same = all(totals[kind] == other[name] for kind, name in KINDS.items())
    pairs = [(run(ours, home), run(theirs, home)) for _ in range(rounds)]
    our_time, their_time = (min(pair[side].seconds for pair in pairs) for side in (0, 1))
    our_size, their_size = (max(pair[side].megabytes for pair in pairs) for side in (0, 1))
    print(f"{title}: {totals['requests']:,} requests, {'the same' if same else 'DIFFERENT'} totals")
    print(f"  time    {our_time / their_time:.2f} x ccusage ({our_time:.2f} s, {their_time:.2f} s)")
    usual = [median(pair[side].seconds for pair in pairs) for side in (0, 1)]
    print(f"  medians {usual[0] / usual[1]:.2f} x, over {rounds} rounds")
    print(f"  memory  {our_size:.0f} MB (target under {MEMORY_MB}; ccusage {their_size:.0f} MB)")
    return our_time / their_time, same and our_size < MEMORY_MB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    parser.add_argument("--rounds", type=int, default=20, help="for the first report")
    options = parser.parse_args()
    if options.corpus is None:
        print("skipped: name a corpus, or set TE_TEST_CORPUS")
        return 0
    npm.install_node()
    ccusage = npm.install(f"ccusage-{CCUSAGE}", f"ccusage@{CCUSAGE}", "ccusage") / "ccusage"
    theirs = [str(ccusage), "claude", "daily", "--offline"]
    te = [sys.executable, "-m", "te_core.cli", "--host", "claude"]
    with tempfile.TemporaryDirectory(dir=npm.SCRATCH) as folder:
        home = Path(folder)
        logs = str(unpack(options.corpus, home, 1))
        title = f"First report, from the logs (target at most {FIRST_RATIO} x)"
        first, first_ok = compare(title, [*te, "report", logs], theirs, home, options.rounds)
        unpack(options.corpus, home, COPIES)
        imported = run([*te, "history", "import", logs], home)
        print(f"Importing {COPIES} copies: {imported.seconds:.0f} s, {imported.megabytes:.0f} MB")
        title = "Repeated report, from the store (target under 1 x)"
        again, again_ok = compare(title, [*te, "report"], theirs, home, REPEATED_ROUNDS)
    met = first <= FIRST_RATIO and again < 1 and first_ok and again_ok
    print("all targets met" if met else "A TARGET WAS MISSED")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
