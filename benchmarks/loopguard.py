"""How often the loop guard acts on real sessions and on benchmark runs, and what a call costs it.

    python benchmarks/loopguard.py [CORPUS]

The logs are replayed with no judge. Without a corpus (the argument, or TE_TEST_CORPUS), only the
cost of a call is measured. It exits 1 on a missed target.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from _corpus import FOLDERS
from _trajectories import read_set
from te_core import Event, EventKind, Prompt
from te_core.batches import oldest_first
from te_core.config import Settings
from te_core.hosts import Plugins
from te_core.mechanisms.loopguard.deciding import Act
from te_core.mechanisms.loopguard.mechanism import LoopGuard
from te_core.mechanisms.loopguard.replay import green_turns, logged_turns, play, replay_logs
from te_core.mechanisms.loopguard.thresholds import PRESETS, configured, limits_of, usual_of

MOST_REDIRECTED = 0.005
MOST_GATED = 0.05
KNOWN_LOOPS = {"django__django-16667": Act.REDIRECT, "django__django-15037": Act.ASK}
MOST_INTERPRETER_STARTS = 0.05


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / (whole or 1):.1%})"


def real_sessions(corpus: Path) -> Iterator[str]:
    """Each stream is one developer in one repository, and learns its own envelope from nothing."""
    totals = {preset: Counter() for preset in PRESETS}
    plugins, sessions = Plugins(), 0
    print("Real sessions, default preset: turns redirected, turns with an open gate")
    for name, folder in FOLDERS.items():
        host = plugins.host(name)
        for stream in sorted((corpus / folder).iterdir()):
            replayed = replay_logs(host, oldest_first(host.logs_at(stream)), Settings())
            yield from replayed.problems
            sessions += replayed.sessions
            for preset, replay in replayed.presets.items():
                redirected, gated = replay.turns_with(Act.REDIRECT), replay.turns_with(Act.ASK)
                totals[preset].update(turns=replay.turns, calls=replay.calls, gated=gated)
                totals[preset].update(redirected=redirected, asked=len(replay.of(Act.ASK)))
                totals[preset].update(working=replay.working_turns)
                if preset == "default":
                    figures = (
                        f"{share(redirected, replay.turns):>14} {share(gated, replay.turns):>15}"
                    )
                    print(f"  {folder + '/' + stream.name:<28} {figures}")
    total = totals["default"]
    print(f"All {sessions} sessions, {total['calls']} calls, {total['working']} turns with a call")
    for preset, sums in totals.items():
        redirected, gated = (share(sums[key], sums["turns"]) for key in ("redirected", "gated"))
        print(f"  {preset:<28} {redirected:>14} {gated:>15}   {sums['asked']} judge calls")
    if total["redirected"] > MOST_REDIRECTED * total["turns"]:
        yield f"more than {MOST_REDIRECTED:.1%} of real turns draw a redirect"
    if total["gated"] > MOST_GATED * total["turns"]:
        yield f"more than {MOST_GATED:.0%} of real turns open the gate"


def trajectories(folder: Path) -> Iterator[str]:
    """A run is one turn. Its envelope comes from the set's other runs that were drawn at random."""
    settings, runs, turns = Settings(), list(read_set(folder)), {}
    for run in runs:
        (turn,) = logged_turns([Prompt(id="", at=0, text=""), *run.calls], run.top)
        turns[run.name] = evolve(turn, whole=run.finished)
    greens = {r.name: green_turns([turns[r.name]], settings) for r in runs if r.unbiased}
    acts = {}
    for run in runs:
        others = [g for name, found in greens.items() if name != run.name for _, g in found]
        limits = limits_of(settings, usual_of(others, configured(settings).envelope_pct))
        acts[run.name] = {moment.act for moment in play(turns[run.name], limits)[1]}

    print(f"\n{folder.name}: runs redirected, runs with an open gate")
    for sample, unbiased in (("random", True), ("picked", False)):
        for outcome, resolved in (("resolved", True), ("unresolved", False)):
            group = [acts[r.name] for r in runs if (r.unbiased, r.resolved) == (unbiased, resolved)]
            counts = (sum(act in found for found in group) for act in (Act.REDIRECT, Act.ASK))
            if group:
                figures = " ".join(f"{share(number, len(group)):>15}" for number in counts)
                print(f"  {sample + ', ' + outcome:<27} {figures}")
    for name, wanted in KNOWN_LOOPS.items() if folder.name.startswith("openhands") else ():
        print(f"  {name}: {', '.join(sorted(act.value for act in acts[name])) or 'nothing'}")
        if wanted not in acts[name]:
            yield f"no {wanted.value} in {name}"


def cost_of_a_call() -> Iterator[str]:
    """The guard's CPU time for a passing call, late in a turn that has had edits and failures."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.bench import Bench, edit, shell

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for _ in range(5):
            bench.session(*[shell("ls")] * 10)
        bench.start()
        bench.prompt()
        for number in range(7):
            bench.call(edit(f"src/module_{number}.py"))
            bench.call(shell("pytest -q", f"FAILED tests/test_a.py::test_{'x' * number}", 1))
        ctx, guard, rounds = bench.ctx, LoopGuard(), []
        for batch in range(9):
            command = f"cd src && python -m pytest -q tests/test_{batch}_{{}}.py | tail -5"
            calls = [shell(command.format(n), "." * 70 + "\n12 passed in 0.3s") for n in range(100)]
            with ctx.store.transaction():
                began = time.process_time()
                for call in calls:
                    guard.on_event(ctx, Event(kind=EventKind.CALL, call=call))
                rounds.append((time.process_time() - began) / len(calls))
        bench.runtime.close()
    each = statistics.median(rounds)
    before = os.times()
    for _ in range(40):
        subprocess.run([sys.executable, "-c", ""], check=True)
    start = (sum(os.times()[2:4]) - sum(before[2:4])) / 40
    print(f"\nA passing call: {each * 1000:.2f} ms of CPU, {each / start:.3f} of a Python start")
    if each > MOST_INTERPRETER_STARTS * start:
        yield f"a passing call costs more than {MOST_INTERPRETER_STARTS} of a Python start"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    corpus = parser.parse_args().corpus
    missed = []
    if corpus is None:
        print("No corpus was given, so nothing is replayed.")
    elif not (corpus / "trajectories").is_dir():
        parser.error(f"{corpus} is not the corpus: it has no trajectories/")
    else:
        missed += real_sessions(corpus)
        for folder in sorted((corpus / "trajectories").iterdir()):
            missed += trajectories(folder)
    missed += cost_of_a_call()
    for target in missed:
        print(f"MISSED: {target}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
