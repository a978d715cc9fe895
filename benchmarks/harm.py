"""How often real models went on to use text that each lever would have removed: a proxy for harm.

    python benchmarks/harm.py CORPUS [--host NAME]

A rate is the share of requests whose calls used a name that stood only in removed text.
docs/benchmarks.md gives the method. The last line for each agent is about the anchor, which the
budget's rate leaves out, as it does the agent's own summary.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

from _corpus import FOLDERS
from corpus_savings import simulate
from te_core.accounting.harm import TRIAL_TOKENS
from te_core.accounting.sources import Tracker, names_in
from te_core.batches import read_sessions
from te_core.hosts import Plugins
from te_core.mechanisms.context import anchor
from te_core.model import Call, Compaction, Prompt, Purpose, Request, Session

SETTINGS = ("profile=lean", "tool_output_limit=2000")


def rates(host: str, streams: list[Path]) -> None:
    arguments = [word for setting in SETTINGS for word in ("--set", setting)]
    rows: dict[str, dict[str, dict]] = {}
    for stream in streams:
        found = simulate(host, stream, *arguments)
        for lever, own in found["levers"].items():
            if own["harm"]:
                rows.setdefault(lever, {})[stream.name] = own["harm"]
        rework = [found["assumptions"][f"rework{end}"] for end in ("", "_low", "_high")]
        points = {key: found["assumptions"][key] for key in ("measured_from", "tried_at")}
        print(f"  {stream.name}: rework {rework[0]:,} ({rework[1]:,} to {rework[2]:,}), {points}")
    for lever, own in rows.items():
        hurt, requests = (sum(one[key] for one in own.values()) for key in ("hurt", "requests"))
        each = ", ".join(f"{name} {one['rate']:.1%}" for name, one in own.items())
        print(f"  {lever}: {hurt / requests:.1%} ({hurt} of {requests:,}); {each}")


def after_trial_compactions(session: Session) -> Counter[str]:
    """Count the requests after them, and those hurt with no anchor and with the real one."""
    counts: Counter[str] = Counter()
    tracker, notes = Tracker(), anchor.Notes()
    base, since, carried, lost = 0, None, set(), set()
    for step in (step for step in session.steps if not getattr(step, "agent", "")):
        if isinstance(step, Prompt):
            notes = anchor.with_prompt(notes, step.text)
        elif isinstance(step, Compaction):
            base, since = 0, None
        elif isinstance(step, Call):
            uses = tracker.uses(step).items() if since else ()
            lost |= {name for name, source in uses if source.back >= since}
            notes = anchor.with_call(notes, step, session.log.cwd)
        elif isinstance(step, Request) and step.purpose is Purpose.WORK and step.usage.context:
            if since:
                counts.update(requests=1, bare=int(bool(lost)), anchored=int(bool(lost - carried)))
            base, since, lost = base or step.usage.context, since and since + 1, set()
            if step.usage.context - base >= TRIAL_TOKENS:
                base, since, carried = step.usage.context, 1, names_in(anchor.render(notes))
        tracker.follow([step])
    return counts


def anchors(name: str, streams: list[Path]) -> None:
    host = Plugins().host(name)
    sessions = (s for stream in streams for s in read_sessions(host, host.logs_at(stream)))
    counts = sum(map(after_trial_compactions, sessions), Counter())
    if requests := counts["requests"]:
        print(
            f"  of {requests:,} requests after a trial compaction: "
            f"{counts['bare'] / requests:.1%} with no anchor, "
            f"{counts['anchored'] / requests:.1%} with it"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("TE_TEST_CORPUS"))
    parser.add_argument("--host", action="append", choices=FOLDERS)
    options = parser.parse_args()
    if options.corpus is None:
        print("skipped: name a corpus, or set TE_TEST_CORPUS")
        return 0
    print(f"A proxy for harm, with {' and '.join(SETTINGS)}")
    for host in options.host or FOLDERS:
        folder = (options.corpus / FOLDERS[host]).absolute()
        streams = sorted(path for path in folder.iterdir() if path.is_dir())
        print(host)
        rates(host, streams)
        anchors(host, streams)
    return 0


if __name__ == "__main__":
    sys.exit(main())
