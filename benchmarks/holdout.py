"""The holdout analysis on real sessions: its false claims, and how often it finds a true one.

    python benchmarks/holdout.py CORPUS [--splits N]

The corpus's sessions are split at random, again and again, with nothing done to either arm. It
exits 1 if any one claim is made in more than 5% of the splits that get a verdict, by more than two
standard errors of so many splits. Then a saving is planted in the treated arm, and it exits 1 if
the longest history shows that in fewer than 80% of its splits.
"""

from __future__ import annotations

import argparse
import math
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from _corpus import FOLDERS
from te_core.accounting.pricing import Prices
from te_core.accounting.records import TurnCost
from te_core.accounting.turns import cost_turns
from te_core.batches import read_sessions
from te_core.calls import read_call
from te_core.hosts import Plugins
from te_core.reports.comparison import MIN_SESSIONS, Comparison, Outcome, compare

TARGET = 0.05
SHARES = (0.1, 0.25, 0.5)
PLANTED, POWER = 0.3, 0.8
# How many times the corpus is repeated, and the share held out.
HISTORIES = ((1, 0.5), (10, 0.1), (10, 0.5))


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


def verdicts(
    sessions: list[Outcome], share: float, splits: int, saving: float = 0
) -> list[Comparison]:
    luck = random.Random(0)

    def drawn(session: Outcome) -> Outcome:
        held = luck.random() < share
        cost = session.cost * (1 if held else 1 - saving)
        return evolve(session, held_out=held, chance=share, cost=cost)

    found = (compare([*map(drawn, sessions)]) for _ in range(splits))
    return [comparison for comparison in found if comparison.saving]


def holds_its_level(sessions: list[Outcome], share: float, splits: int) -> bool:
    found = verdicts(sessions, share, splits)
    if not found:
        print(f"holdout={share}: no split has {MIN_SESSIONS} sessions in each arm")
        return True
    saving, loss = (sum(c.saving.sign == sign for c in found) / len(found) for sign in (1, -1))
    green = sum(c.green_change.sign != 0 for c in found) / len(found)
    print(
        f"holdout={share}: {len(found)} of {splits} splits get a verdict; of those, a saving in "
        f"{saving:.1%}, a loss in {loss:.1%}, a change in green turns in {green:.1%}"
    )
    return max(saving, loss, green) <= TARGET + 2 * math.sqrt(TARGET * (1 - TARGET) / len(found))


def power(sessions: list[Outcome], share: float, splits: int) -> float:
    found = sum(c.saving.sign > 0 for c in verdicts(sessions, share, splits, PLANTED)) / splits
    print(
        f"{len(sessions):,} sessions, holdout={share}: a planted saving of {PLANTED:.0%} is found "
        f"in {found:.0%} of {splits} splits"
    )
    return found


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
    held = [holds_its_level(sessions, share, options.splits) for share in SHARES]
    splits = max(options.splits // 10, 1)
    *_, longest = [power(sessions * times, share, splits) for times, share in HISTORIES]
    print(f"targets: each false claim about {TARGET:.0%} at most; the last found in {POWER:.0%}")
    return 0 if all(held) and longest >= POWER else 1


if __name__ == "__main__":
    sys.exit(main())
