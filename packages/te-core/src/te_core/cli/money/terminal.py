"""Reports and simulations in the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from te_core.cli.money import view
from te_core.cli.money.books import Books
from te_core.costs import wording
from te_core.costs.report import GROUPS, Report
from te_core.costs.simulation import Estimate, Lever, Simulation
from te_core.costs.suggestions import Advice
from te_core.text import count, one_line

ROWS_SHOWN = 10
BAR_CELLS = 30
WIDE_COLUMNS = 110


def print_report(books: Books, report: Report, advice: Advice, only: str | None) -> None:
    console, totals = _console(), report.totals
    console.print(f"TokenEconomizer -- {one_line(books.title, 200)}", style="bold")
    price = "" if totals.dollars is None else f", {wording.dollars_of(totals)}"
    console.print(
        f"{wording.plural(report.session_count, 'session')}, "
        f"{wording.plural(totals.requests, 'request')}, "
        f"{count(totals.effective)} effective tokens{price}"
    )
    _aside(console, view.price_lines(report, books.prices))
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
        console.print(f"{number}. {suggestion.title}: {wording.with_spread(suggestion.saving)}")
        console.print(f"   {suggestion.command}", style="cyan")
    if not advice.suggestions:
        console.print("No further change would have saved anything on these sessions.")


def print_simulation(title: str, simulation: Simulation) -> None:
    console = _console()
    console.print(f"TokenEconomizer -- {one_line(title, 200)}", style="bold")
    table = _table("Modelled", ("Effective", "Saving", "Range", "Saved"))
    table.add_row("As logged", count(simulation.baseline))
    labels = {
        Lever.PRUNING: f"Pruning, up to {count(simulation.largest_cut)}",
        Lever.SHORTENING: "Shortening",
        Lever.BUDGET: f"Budget {', '.join(map(count, simulation.budgets))}",
    }
    for lever, estimate in simulation.levers.items():
        table.add_row(labels[lever], *_estimate(estimate))
    if len(simulation.levers) > 1:
        table.add_row("Together", *_estimate(simulation.combined), style="bold")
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
    columns = range(len(view.FIGURES)) if console.width >= WIDE_COLUMNS else (0, 4, 5, 6)
    table = _table(f"By {group}", [*(view.FIGURES[at] for at in columns), "Share"])
    for row in shown:
        table.add_row(row.name, *(row.figures[at] for at in columns), wording.percent(row.share))
    console.print()
    console.print(table)
    if len(shown) < len(rows):
        _aside(console, [f"{len(rows) - len(shown)} more with --by {group}"])


def _print_shares(console: Console, title: str, shares: Sequence[view.Share]) -> None:
    table = _table(title, ["Share"])
    table.add_column(style="cyan", no_wrap=True)
    for row in shares:
        table.add_row(row.label, wording.percent(row.share), "█" * round(row.share * BAR_CELLS))
        for part in row.parts:
            table.add_row(f"  {part.label}", wording.percent(part.share), style="dim")
    console.print()
    console.print(table)


def _estimate(estimate: Estimate) -> tuple[str, ...]:
    saving, saved = estimate.saving, wording.dollars(estimate.saved_dollars)
    return count(estimate.cost), wording.percent(saving.mid), wording.spread(saving), saved
