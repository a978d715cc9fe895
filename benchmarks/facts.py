"""The rule-made facts that each stream of a corpus yields.

    python benchmarks/facts.py CORPUS [--all]

A stream is one developer's sessions in one repository. Each is imported into an empty state, with
no model call. Candidates and retired facts are listed with --all. It exits 1 if a block is over
its default size.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from te_core.config import Settings
from te_core.text import tokens

FOLDERS = {
    "claude": "claude-code",
    "codex": "codex",
    "copilot": "copilot-cli",
    "opencode": "opencode",
    "pi": "pi",
}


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    parser.add_argument("--all", action="store_true", help="list facts that are not injected too")
    options = parser.parse_args()
    if options.corpus is None:
        print("skipped: name a corpus, or set TE_TEST_CORPUS")
        return 0
    totals: Counter[str] = Counter()
    within = True
    for host, folder in FOLDERS.items():
        for stream in sorted((options.corpus / folder).absolute().iterdir()):
            found = learned(host, stream)
            size = tokens(found["block"])
            within &= size <= Settings().microskills_max_tokens
            print(
                f"{folder}/{stream.name}: {found['sessions']} sessions, "
                f"{len(found['facts'])} fact(s) tracked, a block of {size} tokens"
            )
            totals["sessions"] += found["sessions"]
            for fact in found["facts"]:
                state = "injected" if fact["injected"] else fact["state"]
                totals[state] += 1
                if options.all or fact["injected"]:
                    print(f"  {state:<9} {fact['needed']}/{fact['relevant']}  {fact['text']}")
    print(", ".join(f"{count} {name}" for name, count in totals.items()))
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
