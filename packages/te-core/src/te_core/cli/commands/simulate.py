"""`te simulate`."""

from __future__ import annotations

import json
from datetime import date
from pathlib import Path

import click
import msgspec
from attrs import evolve

from te_core.accounting.assumptions import Assumptions
from te_core.accounting.lever import Lever
from te_core.accounting.pricing import Cost, Prices
from te_core.accounting.records import Totals
from te_core.accounting.simulation import OnModel, Simulation, measured, simulate
from te_core.cli.app import App, assignments, json_option, pass_app, say_json
from te_core.cli.selection import refuse_unread, select, selection_options, settings_of
from te_core.config import with_values
from te_core.levers import LEVERS
from te_core.model import Catalog
from te_core.reports import documents
from te_core.reports.reading import Detail
from te_core.reports.selection import Selection
from te_core.text import one_line

_COUNT = click.IntRange(0, 10_000_000)
_USUAL = Assumptions()


@click.command("simulate")
@selection_options
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="A setting to try.")
@click.option("--prefix-cut", type=_COUNT, metavar="N", help="Take pruning to remove N tokens.")
@click.option(
    "--tools",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=lambda _, __, path: path and _tools_in(path),
    help="Take sessions to have had the tools in this output of `te hello --json`.",
)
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
    since: date | None,
    until: date | None,
    pairs: tuple[str, ...],
    prefix_cut: int | None,
    tools: dict[str, Catalog] | None,
    rework: int | None,
    summary: int,
    extra_requests: int | None,
    as_json: bool,
) -> None:
    """Replay sessions under other settings, such as --set profile=lean.

    Only the levers that the given settings move are changed, or with a profile all of them. It
    covers the sessions that `te report` does. --set model=NAME prices the same tokens as that
    model's.
    """
    changes = assignments(pairs)
    if (model := changes.pop("model", None)) is not None and not (model := model.strip()):
        raise click.UsageError("name a model, as in --set model=claude-sonnet-4-6")
    if prefix_cut is not None:
        changes.setdefault("toolprune", "auto")
    settings = with_values(settings_of(app, everywhere), changes)
    levers = [lever for lever in LEVERS if any(_moves(key, lever) for key in changes)]
    # The person's own sessions are replayed as `te report` has them, so that the two agree.
    detail = Detail.SOURCES if paths else Detail.REPLAYS
    found = select(app, paths, everywhere, Selection(since=since, until=until, detail=detail))
    histories = [evolve(h, tools=(tools or {}).get(h.host.name)) for h in found.histories]
    histories = [h if prefix_cut is None else h.cutting(prefix_cut) for h in histories]
    logged = sum((trace.cost for history in histories for trace in history.traces), Cost())
    histories = [history.on(model) if model else history for history in histories]
    if extra_requests is None:
        extra_requests = 0 if rework == 0 else _USUAL.extra_requests
    assumed = Assumptions(summary=summary, extra_requests=extra_requests)
    assumed = measured(histories, assumed) if rework is None else assumed.with_rework(rework)
    simulation = simulate(histories, settings, levers, assumed, found.prices, harm=True)
    notes = _notes(changes, simulation) if changes or not model else []
    notes += _model_notes(model, found.prices) if model else []
    spent = Totals.of((row for session in found.sessions for row in session.spending), found.prices)
    notes += [f"Of the logged cost, {caveat}" for caveat in spent.caveats]
    simulation, on_model = evolve(simulation, notes=(*simulation.notes, *notes)), None
    if model:
        source = found.prices.estimated_from(model)
        on_model = OnModel(name=model, estimated_from=source, logged=logged, simulation=simulation)
    if as_json:
        warnings = [*found.prices.warnings, *found.warnings, *found.problems]
        more = {"estimated_usd": round(spent.estimated, 6), "warnings": warnings}
        if on_model:
            say_json(documents.on_model_json(on_model) | more)
        else:
            say_json(documents.simulation_json(simulation) | more)
    else:
        from te_core.reports.terminal import print_simulation

        print_simulation(found.title, simulation, on_model)
    refuse_unread(found)


def _tools_in(path: Path) -> dict[str, Catalog]:
    """By the agent's name."""
    try:
        hello = json.loads(path.read_bytes())
        return {str(hello["host"]): msgspec.convert(hello["catalog"], Catalog)}
    except (ValueError, KeyError, TypeError) as error:
        raise click.BadParameter(f"{path} is no output of `te hello --json`: {error}") from None


def _moves(key: str, lever: Lever) -> bool:
    return key == lever.key.formerly or key.startswith(("profile", lever.key.name))


def _model_notes(model: str, prices: Prices) -> list[str]:
    name = one_line(model, 80)
    notes = [f"Every request is priced as {name}'s. That model may need more tokens, or fewer."]
    if source := prices.estimated_from(model):
        notes.append(f"No price is known for {name}, so this is an estimate (from: {source}).")
    return notes


def _notes(changes: dict[str, str], simulation: Simulation) -> list[str]:
    notes = []
    if not simulation.sessions:
        notes.append("There is nothing to replay.")
    if not changes:
        notes.append("Nothing was changed: try --set profile=lean.")
    elif simulation.sessions and not (simulation.levers or simulation.notes):
        notes.append(
            "These settings add no lever to what the sessions ran with. "
            "For what switching one off would give up, see `te savings`."
        )
    modelled = {"anchor", "extra_steps"}
    modelled |= {*(key for key in changes for lever in LEVERS if _moves(key, lever))}
    if others := [key for key in changes if key not in modelled]:
        notes.append(f"The replay does not model {', '.join(others)}.")
    return notes
