"""The slow readings of calls, which are made before any lock is taken."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from attrs import evolve

from te_core.calls import Reading, ended_green
from te_core.costs.meter import CallNote
from te_core.costs.records import TurnCost
from te_core.model import Call, ToolKind, Turn
from te_core.pricing import Prices
from te_core.shell import parse, polls, printed_files, relative_path

SavedChars = Callable[[Call, Path], int]
MIN_SHORTENED_CHARS = 2000


def guarded(saved_chars: SavedChars, on_error: Callable[[Exception], None]) -> SavedChars:
    """An estimate must not cost anyone their totals. Its first failure is passed on."""
    failed = False

    def estimate(call: Call, checkout: Path) -> int:
        nonlocal failed
        try:
            return saved_chars(call, checkout)
        except Exception as error:
            if not failed:
                on_error(error)
            failed = True
            return 0

    return estimate


def note_call(call: Call, checkout: Path, saved_chars: SavedChars | None) -> CallNote:
    top, saved = checkout.as_posix(), 0
    if saved_chars and call.output_chars >= MIN_SHORTENED_CHARS:
        saved = saved_chars(call, checkout)
    if call.kind is ToolKind.SHELL:
        pieces = parse(call.command, top, call.cwd)
        files = tuple(file for piece in pieces for file in printed_files(piece, top))
        return CallNote(saved, polls(pieces), files)
    paths = call.paths if call.kind is ToolKind.READ else ()
    files = tuple(relative_path(path, top, call.cwd) for path in paths)
    return CallNote(saved, call.kind is ToolKind.POLL, files)


def cost_turns(
    turns: Sequence[Turn], last: TurnCost, readings: Mapping[Call, Reading], prices: Prices
) -> list[TurnCost]:
    """A row for each of `turns`. One without a prompt goes on from `last`, and replaces it."""
    rows = []
    for turn in turns:
        if turn.prompt:
            last = TurnCost(number=last.number + 1, at=turn.prompt.at)
        so_far = Reading(check=last.red, passed=False)
        last = evolve(
            last,
            requests=last.requests + sum(request.count for request in turn.requests),
            effective=last.effective
            + sum(prices.effective(r.model, r.usage) for r in turn.requests),
            calls=last.calls + len(turn.calls),
            interrupted=last.interrupted or turn.interrupted,
            red=not ended_green([so_far, *(readings[call] for call in turn.calls)]),
        )
        if last.number or last.requests:
            rows.append(last)
    return rows
