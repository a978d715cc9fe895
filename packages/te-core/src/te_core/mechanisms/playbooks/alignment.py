"""Line up the commands of several turns, so that each column is one step."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher

from te_core.mechanisms.playbooks.records import Command, Kind, Result, Run

Column = dict[int, Command]
"""One step as each turn ran it, by the turn's position."""


def worked(run: Run) -> list[Command]:
    """The commands that succeeded, without the attempts that a later one repeats."""
    kept = []
    for at, command in enumerate(run.commands):
        if command.result is Result.OK and not _is_repeated(command, run.commands[at + 1 :]):
            kept.append(command)
    # Until something has been done, there is nothing for a probe to verify.
    while kept and kept[0].kind is Kind.PROBE and not kept[0].edits_before:
        del kept[0]
    return kept


def _is_repeated(command: Command, later: Sequence[Command]) -> bool:
    """Whether a later run of a command makes this one needless.

    `test; migrate; test` needs both runs. After an edit or a failure, the last is enough.
    """
    for at, other in enumerate(later):
        if other.words == command.words and other.result is Result.OK:
            between = later[:at]
            redone = other.edits_before != command.edits_before or any(
                c.result is not Result.OK for c in between
            )
            return redone or not any(c.kind is Kind.WORK for c in between)
    return False


def likeness(one: Sequence[str], other: Sequence[str]) -> float:
    return SequenceMatcher(None, one, other, autojunk=False).ratio()


def align(sequences: Sequence[Sequence[Command]]) -> list[Column]:
    columns: list[Column] = []
    for number, sequence in enumerate(sequences):
        columns = _joined(columns, number, sequence)
    # Turns that ran two steps in another order have left the same step in two columns.
    for small in sorted(columns, key=len):
        for large in sorted(columns, key=len, reverse=True):
            apart = small and len(large) >= len(small) and large.keys().isdisjoint(small)
            if apart and _score(large, head(small)):
                large.update(small)
                small.clear()
    return [column for column in columns if column]


def head(column: Column) -> Command:
    return column[min(column)]


def _score(column: Column, command: Command) -> float:
    first = head(column)
    if not first.is_like(command):
        return 0
    alike = likeness(first.words, command.words)
    return 0 if command.kind is Kind.PROBE and alike < 0.5 else 1 + alike


def _joined(columns: list[Column], number: int, sequence: Sequence[Command]) -> list[Column]:
    """Merge two sequences on their heaviest common subsequence, keeping the rest in place."""
    scores = [[_score(column, command) for command in sequence] for column in columns]
    best = [[0.0] * (len(sequence) + 1) for _ in range(len(columns) + 1)]
    for i in reversed(range(len(columns))):
        for j in reversed(range(len(sequence))):
            best[i][j] = max(best[i + 1][j], best[i][j + 1], scores[i][j] + best[i + 1][j + 1])
    joined: list[Column] = []
    i = j = 0
    while i < len(columns) and j < len(sequence):
        if scores[i][j] and best[i][j] == scores[i][j] + best[i + 1][j + 1]:
            joined.append(columns[i] | {number: sequence[j]})
            i, j = i + 1, j + 1
        elif best[i][j] == best[i + 1][j]:
            joined.append(columns[i])
            i += 1
        else:
            joined.append({number: sequence[j]})
            j += 1
    return [*joined, *columns[i:], *({number: command} for command in sequence[j:])]
