"""Reports and simulations in the terminal."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import zip_longest

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from te_core.accounting.simulation import Estimate, OnModel, Simulation
from te_core.reports import view
from te_core.reports.advice import Advice
from te_core.reports.overview import Overview
from te_core.reports.report import BY_TIME, Report
from te_core.reports.selection import Selected
from te_core.reports.text_table import plain_console, print_lines
from te_core.reports.titles import title_of
from te_core.text import dollars, one_line, percent

ROWS_SHOWN = 10
BAR_CELLS = 24
NAME_CELLS = 24
CHART_ROWS, CHART_COLUMNS = 3, 60
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def print_overview(selected: Selected, report: Report, lead: Overview, more: str) -> None:
    """One screen. `more` is the command that shows the rest."""
    console = plain_console()
    _print_lead(console, selected, lead, notes="")
    estimate = f" {dollars(report.totals.estimated)} is estimated (~)." * bool(lead.mark)
    console.print()
    _aside(console, [f"At API list prices; a subscription bills otherwise.{estimate}"])
    for line in (*selected.notes, more):
        _aside(console, [line])


def print_report(selected: Selected, report: Report, advice: Advice, lead: Overview) -> None:
    console = plain_console()
    _print_lead(console, selected, lead, notes="¹²³")
    groups = ("day", "person", "repository", "branch", "agent", "model", "session")
    for group in report.worth_showing(groups):
        if group == "session":
            _print_sessions(console, report, ROWS_SHOWN)
        else:
            _print_group(console, group, view.group_rows(report, group), whole=False)
    if report.totals.effective:
        _print_shares(console, "By cause²", view.cause_rows(report))
        _print_shares(console, "Counted in the above", view.overlap_rows(report))
        console.print("\nWhat would save most³", style="bold")
        for number, suggestion in enumerate(advice.suggestions, 1):
            console.print(f"{number}. {suggestion.title}")
            console.print(f"   {view.would_save(suggestion)}")
            console.print(f"   {view.risk_of(suggestion)}", style="dim")
            console.print(f"   {suggestion.command}", style="cyan", soft_wrap=True)
        console.print(view.lean_line(advice.lean))
    _print_footnotes(console, view.footnotes(selected, report, advice), marks="¹²³")


def print_cut(selected: Selected, report: Report, group: str) -> None:
    """One table, with all its rows."""
    console = plain_console()
    _print_title(console, selected.title)
    console.print(f"{view.total_line(report)}¹")
    if group == "session":
        _print_sessions(console, report, len(report.sessions))
    else:
        _print_group(console, group, view.group_rows(report, group), whole=True)
    _print_footnotes(console, view.footnotes(selected, report, None), marks="¹")


def _print_title(console: Console, title: str) -> None:
    console.print(f"TokenEconomizer -- {one_line(title, 200)}", style="bold")


def _print_lead(console: Console, selected: Selected, lead: Overview, notes: str) -> None:
    """`notes` are the marks of the footnotes on dollars, causes and savings."""
    _print_title(console, selected.title)
    console.print(f"{lead.total}{notes[:1]}\n")
    compared = Table.grid(padding=(0, 2))
    compared.add_column(no_wrap=True)
    compared.add_column(justify="right", no_wrap=True, style="bold")
    for period in lead.periods:
        compared.add_row(period.label, lead.mark + dollars(period.usd), lead.against(period))
    console.print(compared)
    _print_chart(console, lead.days)
    if lead.causes:
        console.print(f"\nLargest causes{notes[1:2]}", style="bold")
        table = _shares_table("", lead.causes, parts=False)
        table.show_header = False
        console.print(table)
    console.print()
    if lead.saved:
        console.print(Text.assemble(("Saved by te: ", "bold"), lead.saved))
    if step := lead.next_step:
        console.print(Text.assemble((f"Best next step{notes[2:]}: ", "bold"), step.title))
        console.print(f"  would have saved {view.would_save(step)}, modelled")
        console.print(f"  {view.risk_of(step)}", style="dim")
        console.print(f"  {step.command}", style="cyan", soft_wrap=True)
    else:
        console.print("No further change would have saved anything on these sessions.")


def _print_chart(console: Console, days: Sequence[tuple[date, float]]) -> None:
    top = max((usd for _, usd in days), default=0)
    if len(days) < 2 or not top:
        return
    cells = min(CHART_COLUMNS // len(days), 4)
    heights = [math.ceil(usd / top * CHART_ROWS * 8) for _, usd in days]
    console.print()
    for row in reversed(range(CHART_ROWS)):
        blocks = (_EIGHTHS[min(max(height - row * 8, 0), 8)] for height in heights)
        bars = "".join((block * (cells - 1)).ljust(cells) for block in blocks)
        label = dollars(top) if row == CHART_ROWS - 1 else "" if row else "a day"
        console.print(Text.assemble((f"{label:>10} ", "dim"), (bars.rstrip(), "cyan")))
    first, last = (f"{day:%b} {day.day}" for day in (days[0][0], days[-1][0]))
    axis = f"{first} {last.rjust(cells * len(days) - len(first) - 2)}"
    _aside(console, [" " * 10, axis])


def _print_footnotes(console: Console, notes: Sequence[str], marks: str) -> None:
    table = Table.grid(padding=(0, 1))
    for mark, note in zip_longest(marks, notes, fillvalue="*"):
        table.add_row(mark, note, style="dim")
    console.print()
    console.print(table)


def print_simulation(title: str, simulation: Simulation, model: OnModel | None = None) -> None:
    console = plain_console()
    _print_title(console, title)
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
    if simulation.notes:
        _print_footnotes(console, simulation.notes, marks="")


def _aside(console: Console, lines: Iterable[str]) -> None:
    console.print(" ".join(lines), style="dim")


def _table(title: str, figures: Sequence[str], gap: int = 2) -> Table:
    """Where there is too little room, names wrap. A figure is never cut."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, gap))
    table.add_column(title, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _print_group(console: Console, group: str, rows: list[view.Row], whole: bool) -> None:
    shown = rows if whole else rows[-ROWS_SHOWN:] if group in BY_TIME else rows[:ROWS_SHOWN]
    headings = [*(figure.replace(" ", "\n") for figure in view.FIGURES), "Share"]
    gap = min(max((console.width - 80) // 7, 0), 2)
    table = _table(f"By {view.cut_name(group)}".ljust(NAME_CELLS), headings, gap)
    for row in shown:
        table.add_row(row.name, *row.figures, percent(row.share))
    console.print()
    console.print(table)
    if len(shown) < len(rows):
        _aside(console, [f"{len(rows) - len(shown)} more with --by {group}"])


def _print_sessions(console: Console, report: Report, shown: int) -> None:
    rows = zip(view.group_rows(report, "session"), report.sessions[:shown], strict=False)
    lines = [
        (
            f"{row.name}  {title_of(session.logs)}",
            f"{own.requests:,}",
            own.shown,
            percent(row.share),
        )
        for row, (session, own) in rows
    ]
    print_lines(console, ("By session", "Requests", "Cost", "Share"), lines)
    more = [f"{len(report.sessions) - shown} more with --by session."] * (
        shown < len(report.sessions)
    )
    _aside(console, [*more, "`te session ID` explains one."])


def _print_shares(console: Console, title: str, shares: Sequence[view.Share]) -> None:
    console.print()
    console.print(_shares_table(title, shares, parts=True))


def _shares_table(title: str, shares: Sequence[view.Share], parts: bool) -> Table:
    table = _table(title, ["Cost", "Share"], gap=1)
    table.add_column(style="cyan", no_wrap=True)
    for row in shares:
        bar = "█" * round(row.share * BAR_CELLS)
        table.add_row("  " * (not parts) + row.label, dollars(row.usd), percent(row.share), bar)
        for part in row.parts if parts else ():
            table.add_row(f"  {part.label}", dollars(part.usd), percent(part.share), style="dim")
    return table


def _estimate(estimate: Estimate) -> tuple[str, ...]:
    cost, saved = dollars(estimate.cost.usd), dollars(estimate.usd.mid)
    return cost, saved, percent(estimate.saving.mid), view.spread(estimate.saving)
