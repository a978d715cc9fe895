"""The saving that the replay model gives on a corpus of real sessions, under each profile.

    python benchmarks/corpus_savings.py CORPUS [--host NAME] [--profile NAME] [--levers]

A stream is one subfolder: one person's sessions in one repository. Each is replayed on its own, and
a session's `auto` values come from that stream's earlier sessions. Every figure is modelled, at the
logged prices and at those of the agent's present default model. It exits 1 if a stream loses, a
replay with nothing changed differs from the log, or a profile misses its target.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from _corpus import FOLDERS
from te_core.config.keys import PROFILES

# Older logs show no tool sizes, so their sessions are taken to have had today's tools.
TOOLS = Path(__file__).absolute().with_name("tools")
DEFAULT_MODELS = {"claude": "claude-opus-5-6", "codex": "gpt-6.3-astra"}
TARGETS = {
    "claude": {"standard": 0.05, "lean": 0.30, "frugal": 0.45},
    "codex": {"standard": 0.05, "lean": 0.27},
}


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


def pooled(streams: list[dict], lever: str = "", end: str = "mid") -> float:
    own = [found["levers"].get(lever) for found in streams] if lever else streams
    saved = sum(found["saving_usd"][end] for found in own if found)
    return saved / sum(found["baseline_usd"] for found in streams)


def row(labels: list[str], streams: dict[str, dict], levers: bool) -> str:
    found = list(streams.values())
    shares = [one["saving"]["mid"] for one in found]
    cells = [
        *labels,
        f"{pooled(found):.1%} ({pooled(found, end='low'):.1%} to {pooled(found, end='high'):.1%})",
        f"{statistics.median(shares):.1%}",
        ", ".join(f"{share:.1%}" for share in shares),
    ]
    if levers:
        names = dict.fromkeys(name for one in found for name in one["levers"])
        cells.append(", ".join(f"{name} {pooled(found, name):.1%}" for name in names))
    return f"| {' | '.join(cells)} |"


def problems_of(host: str, options: argparse.Namespace, cuts: list[str]) -> list[str]:
    """Print one agent's figures, and return what is wrong with them."""
    folders = sorted(p for p in (options.corpus / FOLDERS[host]).absolute().iterdir() if p.is_dir())
    same = {folder: simulate(host, folder) for folder in folders}
    same = {folder: one for folder, one in same.items() if one["baseline_usd"]}
    problems = [
        f"{folder.name}: a replay with nothing changed differs from the log"
        for folder, one in same.items()
        if (one["estimate"], one["estimate_usd"]) != (one["baseline"], one["baseline_usd"])
    ]
    sessions, usd = (sum(one[key] for one in same.values()) for key in ("sessions", "baseline_usd"))
    print(f"{host}: {sessions} sessions, ${usd:,.2f}, in {', '.join(f.name for f in same)}")
    print("| Profile | Prices | Total (at worst to at best) | Median | Each stream |")
    tools = ["--tools", str(file)] if (file := TOOLS / f"{host}.json").exists() else []
    for profile in (options.profile or PROFILES) if same else ():
        cut = cuts[0 if profile == "standard" else -1]
        arguments = ["--set", f"profile={profile}", *(("--prefix-cut", cut) if cut else tools)]
        streams = {folder.name: simulate(host, folder, *arguments) for folder in same}
        priced = {"logged": streams}
        if model := DEFAULT_MODELS.get(host):
            arguments += ["--set", f"model={model}"]
            today = {folder.name: simulate(host, folder, *arguments)["model"] for folder in same}
            priced[model] = today
        for label, found in priced.items():
            print(row([profile, label], found, options.levers), flush=True)
            losing = [name for name, one in found.items() if one["saving"]["mid"] < 0]
            problems += [f"{name} loses under {profile}, at {label} prices" for name in losing]
        target = TARGETS.get(host, {}).get(profile, 0)
        if pooled(list(streams.values())) < target:
            problems.append(f"{profile} saves less than {target:.0%}")
    return [f"{host}: {problem}" for problem in problems]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    parser.add_argument("--host", action="append", choices=FOLDERS)
    parser.add_argument("--profile", action="append", choices=PROFILES)
    parser.add_argument(
        "--prefix-cut",
        action="append",
        default=[],
        metavar="HOST=N[,N]",
        help="a fixed cut in place of pruning: for `standard`, and for the others",
    )
    parser.add_argument("--levers", action="store_true", help="show each lever alone too")
    options = parser.parse_args()
    if options.corpus is None:
        print("skipped: name a corpus, or set TE_TEST_CORPUS")
        return 0
    cuts = dict(pair.split("=", 1) for pair in options.prefix_cut)
    problems = []
    for host in options.host or FOLDERS:
        problems += problems_of(host, options, cuts.get(host, "").split(","))
    print("\n".join(problems) or "no stream loses, and replays with nothing changed equal the logs")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
