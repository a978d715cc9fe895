"""The rule-made facts that each stream of a corpus yields.

    python benchmarks/facts.py CORPUS [--all]

A stream is one developer's sessions in one repository. Each is imported into an empty state, with
no model call. Benchmark trajectories are replayed by project. Candidates and retired facts are
listed with --all. It exits 1 if a block is over its default size.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import asdict

from _corpus import FOLDERS
from _trajectories import read_set
from te_core.config import Settings
from te_core.mechanisms.facts.lifecycle import Knowledge, replay
from te_core.mechanisms.facts.observing import observe
from te_core.mechanisms.facts.records import Past
from te_core.mechanisms.facts.rendering import listing, render
from te_core.model import Log, Session
from te_core.text import tokens


def learned(host: str, stream: Path) -> dict:
    with tempfile.TemporaryDirectory() as home:

        def te(*arguments: str) -> bytes:
            return subprocess.run(
                [sys.executable, "-m", "te_core.cli", "--host", host, *arguments],
                env={"HOME": home, "PATH": os.defpath, "TE_MICROSKILLS": "envfacts"}
                | {"TE_TOOLPRUNE": "off"},
                cwd=home,
                stdout=subprocess.PIPE,
                check=True,
            ).stdout

        te("history", "import", str(stream))
        return json.loads(te("microskills", "--json"))


def streams(corpus: Path) -> Iterator[tuple[str, dict]]:
    for host, folder in FOLDERS.items():
        for stream in sorted((corpus / folder).absolute().iterdir()):
            yield f"{folder}/{stream.name}", learned(host, stream)


def projects(corpus: Path) -> Iterator[tuple[str, dict]]:
    """Benchmark runs on one project, taken as that project's sessions."""
    settings = Settings()
    for folder in sorted((corpus / "trajectories").iterdir()):
        runs: dict[str, list[Past]] = defaultdict(list)
        for number, run in enumerate(read_set(folder), 1):
            session = Session(host="", log=Log(session_id=run.name, path=""), steps=(*run.calls,))
            runs[run.name.partition("__")[0]].append(Past(number, observe(session, run.top)))
        for project, sessions in runs.items():
            known = replay(Knowledge(), sessions)
            block = render(known, settings.microskills_max_facts, settings.microskills_max_tokens)
            facts = [asdict(f) | {"injected": f.id in block.ids} for f in listing(known).facts]
            found = {"sessions": len(sessions), "block": block.text, "facts": facts}
            yield f"{folder.name}/{project}", found


def report(groups: Iterable[tuple[str, dict]], everything: bool) -> bool:
    """Returns whether every block is within its limit."""
    totals: Counter[str] = Counter()
    within = True
    for name, found in groups:
        size = tokens(found["block"])
        within &= size <= Settings().microskills_max_tokens
        print(f"{name}: {found['sessions']} sessions, a block of {size} tokens")
        totals.update(groups=1, sessions=found["sessions"])
        for fact in found["facts"]:
            state = "injected" if fact["injected"] else fact["state"]
            totals[state] += 1
            if everything or fact["injected"]:
                print(f"  {state:<9} {fact['needed']}/{fact['relevant']}  {fact['text']}")
    print(", ".join(f"{count} {name}" for name, count in totals.items()), end="\n\n")
    return within


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    parser.add_argument("--all", action="store_true", help="list facts that are not injected too")
    options = parser.parse_args()
    if options.corpus is None:
        print("skipped: name a corpus, or set TE_TEST_CORPUS")
        return 0
    within = [report(groups(options.corpus), options.all) for groups in (projects, streams)]
    return 0 if all(within) else 1


if __name__ == "__main__":
    sys.exit(main())
