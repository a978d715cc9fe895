"""The saving that the replay model gives on a corpus of real sessions, under each profile.

    python benchmarks/corpus_savings.py CORPUS [--prefix-cut HOST=STANDARD[,LEAN]]...

Every figure is modelled. Older logs show no tool sizes, so what pruning removes is an input: give
the cut that `te toolprune measure` finds on the real agent. It exits 1 if a replay with nothing
changed differs from the logged cost.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from _corpus import FOLDERS

PROFILES = ("standard", "lean")


def simulate(host: str, logs: Path, *arguments: str) -> dict:
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "te_core.cli", "--host", host, "simulate", str(logs)]
        done = subprocess.run(
            [*command, "--json", *arguments],
            env={"HOME": home, "PATH": os.defpath},
            cwd=home,
            stdout=subprocess.PIPE,
            check=True,
        )
    return json.loads(done.stdout)


def shown(saving: dict[str, float]) -> str:
    spread = f" ({saving['low']:.1%} to {saving['high']:.1%})"
    return f"{saving['mid']:.1%}" + (spread if saving["low"] != saving["high"] else "")


def describe(profile: str, found: dict) -> None:
    print(f"  {profile:<9} {shown(found['saving'])}")
    for lever, alone in found["levers"].items():
        print(f"    {lever + ' alone':<17} {shown(alone['saving'])}")
    assumed = found["assumptions"]
    if assumed["prefix_cut"]:
        print(f"    prefix cut by up to {assumed['prefix_cut']:,} tokens")
    if assumed["budgets"]:
        source = assumed["measured_from"]
        print(
            f"    budget {assumed['budgets'][0]:,}; rework {assumed['rework']:,} "
            f"({assumed['rework_low']:,} to {assumed['rework_high']:,}), "
            + (f"measured from {source} compactions" if source else "assumed")
        )
    for note in found["notes"]:
        print(f"    {note}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    parser.add_argument("--prefix-cut", action="append", default=[], metavar="HOST=N[,N]")
    options = parser.parse_args()
    if options.corpus is None:
        print("skipped: name a corpus, or set TE_TEST_CORPUS")
        return 0
    cuts = dict(pair.split("=", 1) for pair in options.prefix_cut)
    exact = True
    for host, folder in FOLDERS.items():
        logs = (options.corpus / folder).absolute()
        same = simulate(host, logs)
        exact &= same["estimate"] == same["baseline"]
        print(f"{host}: {same['sessions']} sessions, {same['baseline']:,.0f} effective tokens")
        sizes = cuts.get(host, "").split(",")
        for profile, cut in zip(PROFILES, (sizes[0], sizes[-1]), strict=True):
            given = ("--prefix-cut", cut) if cut else ()
            describe(profile, simulate(host, logs, "--set", f"profile={profile}", *given))
    print("replays with nothing changed " + ("equal" if exact else "DIFFER FROM") + " the logs")
    return 0 if exact else 1


if __name__ == "__main__":
    sys.exit(main())
