"""Reports and simulations in the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from te_core.accounting.simulation import Estimate, OnModel, Simulation
from te_core.reports import view
from te_core.reports.report import GROUPS, Report
from te_core.reports.selection import Selected
from te_core.reports.suggestions import Advice
from te_core.text import dollars, one_line, percent, plural

ROWS_SHOWN = 10
BAR_CELLS = 30
WIDE_COLUMNS = 110


def print_report(selected: Selected, report: Report, advice: Advice, only: str | None) -> None:
    console, totals = _console(), report.totals
    console.print(f"TokenEconomizer -- {one_line(selected.title, 200)}", style="bold")
    sessions, requests = plural(report.session_count, "session"), plural(totals.requests, "request")
    console.print(f"{totals.shown} in {sessions} and {requests}")
    _aside(console, view.price_lines(report, selected.prices))
    for group in [only] if only else GROUPS:
        _print_group(console, group, view.group_rows(report, group), whole=bool(only))
    if only or not totals.effective:
        return
    _print_shares(console, "By cause", view.cause_rows(report))
    _print_shares(console, "Overlapping those", view.overlap_rows(report))
    console.print("\nWhat would save most", style="bold")
    _aside(console, view.method_lines(advice.lean))
    console.print(f"{view.lean_line(advice.lean)}\n")
    for number, suggestion in enumerate(advice.suggestions, 1):
        saving = f"{dollars(suggestion.saving_usd.mid)}, {view.with_spread(suggestion.saving)}"
        console.print(f"{number}. {suggestion.title}: {saving}")
        console.print(f"   {suggestion.command}", style="cyan")
    if not advice.suggestions:
        console.print("No further change would have saved anything on these sessions.")


def print_simulation(title: str, simulation: Simulation, model: OnModel | None = None) -> None:
    console = _console()
    console.print(f"TokenEconomizer -- {one_line(title, 200)}", style="bold")
    table = _table("Modelled", ("Cost", "Saved", "Share", "Range"))
    table.add_row("As logged", dollars(model.logged.usd if model else simulation.baseline.usd))
    if model:
        label = f"On {one_line(model.name, 80)}{', estimated' if model.estimated_from else ''}"
        table.add_row(label, *_estimate(model.alone), end_section=True)
        if simulation.levers:
            table.add_row("From there:", style="dim")
    for lever, estimate in simulation.levers.items():
        table.add_row(lever.title(estimate.values), *_estimate(estimate))
    if len(simulation.levers) > 1:
        table.add_row("Together", *_estimate(simulation.combined), style="bold")
    if model and simulation.levers:
        table.add_section()
        table.add_row("All, against the log", *_estimate(model.against_log(simulation.combined)))
    console.print()
    console.print(table)
    console.print()
    _aside(console, view.method_lines(simulation))


def _console() -> Console:
    # Names come from logs, so nothing in them may be read as markup.
    return Console(markup=False, emoji=False, highlight=False)


def _aside(console: Console, lines: Iterable[str]) -> None:
    console.print(" ".join(lines), style="dim")


def _table(title: str, figures: Sequence[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(title, overflow="fold", min_width=28)
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _print_group(console: Console, group: str, rows: list[view.Row], whole: bool) -> None:
    shown = rows if whole else rows[-ROWS_SHOWN:] if group == "day" else rows[:ROWS_SHOWN]
    columns = range(len(view.FIGURES)) if console.width >= WIDE_COLUMNS else (0, 4, 5)
    table = _table(f"By {group}", [*(view.FIGURES[at] for at in columns), "Share"])
    for row in shown:
        table.add_row(row.name, *(row.figures[at] for at in columns), percent(row.share))
    console.print()
    console.print(table)
    if len(shown) < len(rows):
        _aside(console, [f"{len(rows) - len(shown)} more with --by {group}"])


def _print_shares(console: Console, title: str, shares: Sequence[view.Share]) -> None:
    table = _table(title, ["Share"])
    table.add_column(style="cyan", no_wrap=True)
    for row in shares:
        table.add_row(row.label, percent(row.share), "█" * round(row.share * BAR_CELLS))
        for part in row.parts:
            table.add_row(f"  {part.label}", percent(part.share), style="dim")
    console.print()
    console.print(table)


def _estimate(estimate: Estimate) -> tuple[str, ...]:
    cost, saved = dollars(estimate.cost.usd), dollars(estimate.usd.mid)
    return cost, saved, percent(estimate.saving.mid), view.spread(estimate.saving)
