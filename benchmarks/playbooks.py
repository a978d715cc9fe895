"""What the miner proposes on a corpus, and what 200 playbooks cost a prompt.

    python benchmarks/playbooks.py [CORPUS]

A stream is one developer's sessions in one repository. Each is mined as it is, and once more with
a made-up procedure planted in three of its own turns that edit nothing. It exits 1 if a planted
procedure is missed, or if the index or the prompt hook is over its target.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from attrs import evolve

import hook
from _corpus import FOLDERS
from rig import Sandbox
from te_core import Call, Prompt, ToolKind, Turn
from te_core.accounting.pricing import Prices
from te_core.batches import read_sessions
from te_core.hosts import Plugins
from te_core.mechanisms.playbooks import messages, mining, turns
from te_core.mechanisms.playbooks.library import Library
from te_core.mechanisms.playbooks.records import Playbook, State, Step
from te_core.store import SessionRecord, Store
from te_core.text import tokens

PLANTED = ["./tools/extract.sh {}", "python3 tools/translate.py --locale {}", "make check-locales"]
ASKS = {
    "de": "Refresh the translations for de",
    "pt_BR": "can you refresh our pt_BR translations?",
    "ko": "ko translations are stale, refresh them",
}
PLAYBOOKS = 200
MAX_INDEX_TOKENS = 150


def read(number, host, cwd, turn):
    places = dict.fromkeys(("session_id", "repo", "checkout", "start_dir"), "")
    session = SessionRecord(id=number, host=host, started=0, last_active=0, **places)
    return turns.extend(turns.begin(turn, session), turn, cwd, cwd, Prices()).run


def mined(runs):
    return list(mining.mine([run for run in reversed(runs) if run.minable]))


def planted(real, runs):
    """Three turns that ran the procedure between the calls of the longest turns without an edit."""
    quiet = [place for place, run in zip(real, runs, strict=True) if run.green and not run.edits]
    quiet.sort(key=lambda place: -len(place[3].calls))
    for (value, ask), (number, host, cwd, turn) in zip(ASKS.items(), quiet * 3, strict=False):
        steps = [
            Call(tool="sh", kind=ToolKind.SHELL, command=step.format(value), exit_code=0)
            for step in PLANTED
        ]
        half = len(turn.calls) // 2
        calls = (*turn.calls[:half], steps[0], *turn.calls[half:], *steps[1:])
        yield read(number, host, cwd, Turn(prompt=Prompt(id=ask, at=0, text=ask), calls=calls))


def measure_corpus(corpus):
    totals, flaws = Counter(), Counter()
    wanted = {step.format("<locale>") for step in PLANTED}
    for name, folder in FOLDERS.items():
        host = Plugins().host(name)
        for stream in sorted((corpus / folder).absolute().iterdir()):
            real = [
                (number, name, session.log.cwd, turn)
                for number, session in enumerate(read_sessions(host, host.logs_at(stream)))
                for turn in session.turns
                if turn.prompt
            ]
            runs = [read(*place) for place in real]
            verdicts = mined(runs)
            proposed = [verdict.playbook for verdict in verdicts if verdict.playbook]
            flaws.update(verdict.flaw for verdict in verdicts if verdict.flaw)
            extra = list(planted(real, runs))
            found = [v.playbook for v in mined(runs + extra) if v.playbook]
            whole = any(wanted <= {step.text for step in p.steps} for p in found)
            counts = Counter(
                turns=len(runs),
                minable=sum(run.minable for run in runs),
                groups=len(verdicts),
                proposed=len(proposed),
                planted=int(bool(extra)),
                found=int(whole),
            )
            totals.update(counts)
            print(f"{folder}/{stream.name}: {dict(counts)}")
            for playbook in proposed:
                print(messages.for_model(playbook))
    print(f"all: {dict(totals)}\nleft out: {dict(flaws.most_common())}")
    return totals["found"] == totals["planted"]


def fill(box):
    """Every playbook shares two words of its trigger with all the others: a hard case."""
    steps = tuple(Step(text=f"./scripts/{n}.sh <version>", key=n, runs=3) for n in "abcdef")
    sample = Playbook(name="", state=State.APPROVED, trigger=(), steps=steps)
    with closing(Store.open(box.state / "te.db")) as store:
        library = Library(store, box.te_json("repos")["repos"][0]["key"])
        for number in range(PLAYBOOKS):
            trigger = ("deploy", "service", f"unit{number}")
            name = f"deploy-service-{number}"
            library.save(evolve(sample, id=str(number), name=name, trigger=trigger))


def measure_hook():
    with Sandbox() as box:
        box.te("setup", "--host", "claude")
        box.te("config", "set", "playbooks=on")
        fill(box)
        hook.warm_worker(box)

        def answer(event, **fields):
            fields |= {"session_id": "check", "cwd": str(box.repo)}
            return box.hook("claude", event, fields).stdout

        size = tokens(answer("SessionStart", source="startup"))
        print(f"the whole answer to a start, with {PLAYBOOKS} playbooks: {size} tokens")
        assert "deploy-service-7]" in answer("UserPromptSubmit", prompt="Deploy service unit7")
        ratios = []
        for prompt in ("Hello", "Deploy the service unit{}"):
            print(f"prompt {prompt!r}")

            def payload(number, prompt=prompt):
                return hook.payload(box, "warm", prompt=prompt.format(number % PLAYBOOKS))

            ratios.append(hook.ratio(box, "UserPromptSubmit", payload))
    return size <= MAX_INDEX_TOKENS and max(ratios) <= hook.MAX_RATIO


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    corpus = parser.parse_args().corpus
    if corpus is None:
        print("mining skipped: name a corpus, or set TE_TEST_CORPUS")
    met = corpus is None or measure_corpus(corpus)
    return 0 if measure_hook() and met else 1


if __name__ == "__main__":
    sys.exit(main())
