"""Draft a playbook from steps that have been lined up."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median_low

from attrs import evolve

from te_core.harmless import readable
from te_core.mechanisms.playbooks.alignment import Column, head
from te_core.mechanisms.playbooks.messages import MAX_NAME, fits
from te_core.mechanisms.playbooks.records import (
    NOT_RUN,
    Command,
    Evidence,
    Kind,
    Playbook,
    Result,
    Run,
    Step,
)
from te_core.mechanisms.playbooks.templates import PLACEHOLDER, Parameters, generalise
from te_core.text import one_line

MAX_FILES = 6
MAX_DEAD_ENDS = 3


def draft(
    runs: Sequence[Run], columns: Sequence[Column], trigger: Sequence[str]
) -> Playbook | None:
    """Draft a playbook, or None if its steps are too long: none is ever left out to make room."""
    texts, parameters = generalise(columns, [run.prompt for run in runs])
    steps = tuple(_step(text, column) for text, column in zip(texts, columns, strict=True))
    playbook = Playbook(
        name=_name(trigger, steps),
        trigger=tuple(trigger),
        steps=steps,
        parameters=tuple(dict.fromkeys(n for text in texts for n in _names(text, parameters))),
        files=_usual_files(runs, parameters),
        edit_before=_edit_before(runs, columns),
        avoid=_dead_ends(runs, parameters, texts),
        evidence=tuple(
            Evidence(
                at=run.at,
                stored=run.stored,
                host=run.host,
                prompt="" if run.terms else one_line(run.prompt, 100),
                session=run.session,
                turn=run.turn,
                requests=run.requests,
                cost=round(run.cost),
            )
            for run in runs
        ),
        learned=tuple(step.key for step in steps),
    )
    while not fits(playbook) and playbook.avoid:
        playbook = evolve(playbook, avoid=playbook.avoid[:-1])
    while not fits(playbook) and len(playbook.files) > 1:
        playbook = evolve(playbook, files=playbook.files[:-1])
    return playbook if fits(playbook) else None


def _names(text: str, parameters: Parameters) -> list[str]:
    return [name for name in PLACEHOLDER.findall(text) if name in parameters.known]


def _step(text: str, column: Column) -> Step:
    first = head(column)
    return Step(
        text=text,
        key=first.key,
        verb=first.verb if all(c.verb == first.verb for c in column.values()) else "",
        check=first.kind in (Kind.CHECK, Kind.PROBE),
        script=first.script,
        runs=len(column),
    )


def _name(trigger: Sequence[str], steps: Sequence[Step]) -> str:
    words = [word for word in trigger if word.isascii()][:3]
    if not words:
        step = next((step for step in steps if not step.check), steps[0])
        words = re.findall("[a-z0-9]+", re.sub(r"\.\w+$", "", step.key.rpartition("/")[2].lower()))
    return "-".join(words)[: MAX_NAME - 4].strip("-") or "playbook"


def _usual_files(runs: Sequence[Run], parameters: Parameters) -> tuple[str, ...]:
    counts = Counter(
        path
        for turn, run in enumerate(runs)
        for path in dict.fromkeys(parameters.abstract(path, turn) for path in run.files)
    )
    return tuple(
        path for path, count in counts.most_common(MAX_FILES) if count >= len(runs) * 2 / 3
    )


def _edit_before(runs: Sequence[Run], columns: Sequence[Column]) -> int | None:
    places = [
        next(
            (at for at, c in enumerate(columns) if turn in c and c[turn].edits_before), len(columns)
        )
        for turn, run in enumerate(runs)
        if run.edits
    ]
    return median_low(places) if len(places) >= len(runs) / 2 else None


def _dead_ends(
    runs: Sequence[Run], parameters: Parameters, steps: Sequence[str]
) -> tuple[str, ...]:
    fine = set(steps)
    counts: Counter[str] = Counter()
    errors: dict[str, str] = {}
    for turn, run in enumerate(runs):
        fine |= {parameters.abstract(c.text, turn) for c in run.commands if c.result is Result.OK}
        given_up = {parameters.abstract(c.text, turn): c.error for c in _given_up(run)}
        counts.update(given_up.keys())
        for text, error in given_up.items():
            errors.setdefault(text, parameters.abstract(error.removeprefix(NOT_RUN), turn))
    return tuple(
        f"`{readable(text)}`" + (f" ({one_line(errors[text], 70)})" if errors[text] else "")
        for text, count in counts.most_common()
        if count >= len(runs) / 3 and text not in fine and len(text) <= 100
    )[:MAX_DEAD_ENDS]


def _given_up(run: Run) -> Iterator[Command]:
    """Failures after which the turn went another way. One that an edit cured is ordinary work."""
    for at, command in enumerate(run.commands):
        if (
            command.result is Result.FAILED
            and not command.opaque
            and command.kind in (Kind.WORK, Kind.CHECK)
        ):
            later = (c for c in run.commands[at:] if c.key == command.key and c.result is Result.OK)
            if next(later, command).edits_before == command.edits_before:
                yield command
