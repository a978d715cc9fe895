"""Track how a playbook fares in use, and decide when to suspend it."""

from __future__ import annotations

import os.path
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median

from te_core.harmless import stand_in
from te_core.mechanisms.playbooks.records import Command, Playbook, Result, Run, Use
from te_core.text import one_line

COMPARED_USES = 3
DEARER = 1.25
WHOLE_SCRIPT = -1


def use_of(playbook: Playbook, run: Run) -> Use:
    passed: set[int] = set()
    failing: dict[int, list[int]] = {}
    for command in run.commands:
        step = _step_of(playbook, command)
        if step is None or command.result is Result.UNKNOWN:
            continue
        if command.result is Result.OK:
            passed.add(step)
            failing.pop(step, None)
        else:
            failing.setdefault(step, []).append(command.edits_before)
    tried = passed | failing.keys()
    # A turn that stops at a failing step has followed the playbook as far as it could.
    needed = range(min(failing, default=len(playbook.steps)))
    return Use(
        at=run.at,
        host=run.host,
        followed=WHOLE_SCRIPT in tried or tried.issuperset(needed),
        green=run.green and not failing,
        requests=run.requests,
        cost=round(run.cost),
        passed=tuple(sorted(passed - failing.keys())),
        failures=tuple(step for step, edits in failing.items() for e in edits if e == edits[-1]),
    )


def _step_of(playbook: Playbook, command: Command) -> int | None:
    if playbook.script and command.script == playbook.script:
        return WHOLE_SCRIPT
    alike = {
        at: SequenceMatcher(None, step.text.split(), command.text.split()).ratio()
        for at, step in enumerate(playbook.steps)
        if step.key == command.key and _is_verb(step.verb, command.verb)
    }
    return max(alike, key=alike.__getitem__, default=None)


def _is_verb(own: str, stored: str) -> bool:
    return not own or stored in (own, stand_in(own))


def green_uses(uses: Sequence[Use]) -> int:
    return sum(use.followed and use.green for use in uses)


def trouble(playbook: Playbook, uses: Sequence[Use]) -> str:
    """Why its uses since it was last approved call for a suspension, if they do."""
    uses = [use for use in uses if use.at >= playbook.since]
    streaks: Counter[int] = Counter()
    for use in uses:
        for step in use.passed:
            del streaks[step]
        streaks.update(use.failures)
    texts = dict(enumerate(step.text for step in playbook.steps)) | {WHOLE_SCRIPT: playbook.script}
    broken = [f"`{one_line(texts[s], 60)}`" for s, n in streaks.items() if n >= 2 and s in texts]
    if broken:
        return f"{' or '.join(broken[:3])} failed twice running"
    return _dearer(playbook, uses[-COMPARED_USES:])


def _dearer(playbook: Playbook, uses: Sequence[Use]) -> str:
    """Say how turns have become dearer with the playbook, if they have.

    Cost alone also rises with a long conversation or another agent, so requests must agree.
    """
    hosts = {use.host for use in uses}
    same = [turn for turn in playbook.evidence if hosts == {turn.host}]
    before = same or playbook.evidence
    if len(uses) < COMPARED_USES or not before:
        return ""
    cost, usual = median(use.cost for use in uses), median(turn.cost for turn in before)
    more = median(use.requests for use in uses) - median(turn.requests for turn in before)
    if usual and cost > DEARER * usual and (more > 0 or (same and more == 0)):
        return f"its last {len(uses)} turns cost {cost / usual - 1:.0%} more than those before it"
    return ""


def own_files(playbook: Playbook) -> list[str]:
    """The scripts that it runs, unless an earlier step makes them, and the files that it edits."""
    scripts = [
        step.script
        for at, step in enumerate(playbook.steps)
        if step.script
        and not any(step.script in s.text and s.script != step.script for s in playbook.steps[:at])
    ]
    return list(dict.fromkeys([*scripts, *(path for path in playbook.files if "<" not in path)]))


def missing(playbook: Playbook, checkout: Path) -> str:
    """Why it cannot be followed in this checkout: a script is gone, or every file that it edits."""
    gone = [path for path in playbook.watched if not os.path.exists(checkout / path)]
    edited = [path for path in playbook.watched if path in playbook.files]
    if not set(edited) <= set(gone):
        gone = [path for path in gone if path not in edited]
    return f"{', '.join(gone[:3])} {'is' if len(gone) == 1 else 'are'} gone" if gone else ""
