"""`te simulate`."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path

import click
from attrs import evolve

from te_core.cli.app import App, assignments, json_option, pass_app, say, say_json
from te_core.cli.money import documents
from te_core.cli.money.books import Selection, open_books, selection_options, settings_of
from te_core.config import Settings, with_values
from te_core.costs.assumptions import Assumptions
from te_core.costs.simulation import Lever, Simulation, levers_of, measured, simulate
from te_core.model import Refusal

_COUNT = click.IntRange(0, 10_000_000)
_USUAL = Assumptions()


@click.command("simulate")
@selection_options
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="A setting to try.")
@click.option("--prefix-cut", type=_COUNT, metavar="N", help="Take pruning to remove N tokens.")
@click.option(
    "--rework",
    type=_COUNT,
    metavar="N",
    help="Tokens read again after a compaction.  [default: measured, or else a range]",
)
@click.option(
    "--summary",
    type=_COUNT,
    metavar="N",
    default=_USUAL.summary,
    show_default=True,
    help="Tokens of its summary.",
)
@click.option(
    "--extra-requests",
    type=_COUNT,
    metavar="N",
    help=f"Requests that it adds.  [default: {_USUAL.extra_requests}, or 0 with no rework]",
)
@json_option
@pass_app
def command(
    app: App,
    paths: tuple[Path, ...],
    everywhere: bool,
    since: datetime | None,
    pairs: tuple[str, ...],
    prefix_cut: int | None,
    rework: int | None,
    summary: int,
    extra_requests: int | None,
    as_json: bool,
) -> None:
    """Replay sessions under other settings, such as --set profile=lean.

    Only what the given settings move is changed: pruning, shortening, the context budget, or
    with a profile all three. It covers the sessions that `te report` does.
    """
    changes = assignments(pairs)
    if prefix_cut is not None:
        changes.setdefault("toolprune", "auto")
    settings, levers = with_values(settings_of(app), changes), levers_of(changes)
    shortening = Lever.SHORTENING in levers and settings.compact == "on"
    books = open_books(
        app, Selection(paths=paths, everywhere=everywhere, since=since, shortening=shortening)
    )
    histories = [h if prefix_cut is None else h.cutting(prefix_cut) for h in books.histories]
    if extra_requests is None:
        extra_requests = 0 if rework == 0 else _USUAL.extra_requests
    assumed = Assumptions(summary=summary, extra_requests=extra_requests)
    assumed = measured(histories, assumed) if rework is None else assumed.with_rework(rework)
    simulation = simulate(histories, settings, levers, assumed)
    notes = _notes(changes, settings, simulation)
    simulation = evolve(simulation, notes=(*simulation.notes, *notes))
    for warning in books.prices.warnings:
        say(f"warning: {warning}", err=True)
    if as_json:
        say_json(documents.simulation_json(simulation))
    else:
        from te_core.cli.money.terminal import print_simulation

        print_simulation(books.title, simulation)
    if books.problems:
        raise Refusal("\n".join(["these logs were left out:", *books.problems]))


def _notes(changes: dict[str, str], settings: Settings, simulation: Simulation) -> list[str]:
    notes = []
    if not simulation.sessions:
        notes.append("There is nothing to replay: `te history import` reads the agents' logs.")
    if not changes:
        notes.append("Nothing was changed: try --set profile=lean.")
    elif simulation.sessions and not (simulation.levers or simulation.notes):
        notes.append(
            "These settings add no pruning, shortening or budget to what the sessions ran with. "
            "For what switching one off would give up, see `te savings`."
        )
    if others := [key for key in changes if not levers_of([key]) and key != "anchor"]:
        notes.append(f"The replay does not model {', '.join(others)}.")
    if settings.compact == "on" and settings.compact_min_chars != Settings().compact_min_chars:
        notes.append("Shortening is modelled with the default compact_min_chars.")
    return notes
