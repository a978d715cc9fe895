"""An A/A run of the holdout analysis: how often it claims a saving where there is none.

    python benchmarks/holdout.py CORPUS [--splits N]

The corpus's sessions are split at random, again and again, with nothing done to either arm. It
exits 1 if a saving is claimed in more than 5% of the splits that get a verdict.
"""

from __future__ import annotations

import argparse
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from corpus_savings import FOLDERS
from te_core.calls import read_call
from te_core.costs.records import TurnCost
from te_core.costs.savings.holdout import MIN_SESSIONS, Outcome, compare
from te_core.costs.turns import cost_turns
from te_core.hosts import Plugins
from te_core.mechanism import read_sessions
from te_core.pricing import Prices

TARGET = 0.05
SHARES = (0.1, 0.25, 0.5)


def outcomes(corpus: Path) -> Iterator[Outcome]:
    plugins, prices = Plugins(), Prices()
    for name, folder in FOLDERS.items():
        host = plugins.host(name)
        for session in read_sessions(host, host.logs_at(corpus / folder)):
            readings = {c: read_call(c, session.log.cwd) for c in session.calls if not c.agent}
            rows = cost_turns(session.turns, TurnCost(number=0), readings, prices)
            cost, turns = sum(row.effective for row in rows), [row for row in rows if row.number]
            if cost and turns:
                green = sum(turn.green for turn in turns)
                yield Outcome(held_out=False, chance=0.5, cost=cost, turns=len(turns), green=green)


def false_savings(sessions: list[Outcome], share: float, splits: int) -> float:
    luck = random.Random(0)
    found = [
        compare([evolve(s, held_out=luck.random() < share, chance=share) for s in sessions])
        for _ in range(splits)
    ]
    signs = [(c.saving.sign, c.green_change.sign) for c in found if c.saving and c.green_change]
    if not signs:
        print(f"holdout={share}: no split has {MIN_SESSIONS} sessions in each arm")
        return 0
    saving, loss = (sum(cost == sign for cost, _ in signs) / len(signs) for sign in (1, -1))
    green = sum(change != 0 for _, change in signs) / len(signs)
    print(
        f"holdout={share}: {len(signs)} of {splits} splits get a verdict; of those, a saving in "
        f"{saving:.1%}, a loss in {loss:.1%}, a change in green turns in {green:.1%}"
    )
    return saving


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    parser.add_argument("--splits", type=int, default=500)
    options = parser.parse_args()
    if options.corpus is None:
        print("skipped: name a corpus, or set TE_TEST_CORPUS")
        return 0
    sessions = list(outcomes(options.corpus))
    print(f"{len(sessions)} sessions, {sum(session.turns for session in sessions):,} turns")
    worst = max(false_savings(sessions, share, options.splits) for share in SHARES)
    print(f"at worst a saving in {worst:.1%} (target: at most {TARGET:.0%})")
    return 0 if worst <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
