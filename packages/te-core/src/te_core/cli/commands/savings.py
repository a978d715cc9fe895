"""`te savings`."""

from __future__ import annotations

from datetime import date

import click
from attrs import evolve

from te_core.accounting import accounts, tables
from te_core.accounting.accounts import Statement
from te_core.accounting.intervals import points, ranged
from te_core.accounting.pricing import Prices
from te_core.accounting.records import MEASURED, MODELLED
from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.cli.commands._tables import say_table
from te_core.cli.selection import day_options, settings_of, up_to_date
from te_core.reports import holdout, savings
from te_core.reports.comparison import Comparison, compare
from te_core.reports.selection import Selection
from te_core.runtime import figures
from te_core.text import dollars, percent, plural


@click.command("savings")
@click.option("--all", "everywhere", is_flag=True, help="Every repository.")
@day_options
@json_option
@pass_app
def command(
    app: App, everywhere: bool, since: date | None, until: date | None, as_json: bool
) -> None:
    """Show what te has saved so far, net of all that it added or spent.

    It covers the sessions that hooks saw, of every agent unless --host names one.
    """
    runtime, scope, caught_up = up_to_date(app, everywhere)
    store, prices = figures.with_accounts(runtime, app.env, caught_up), Prices.load(app.root)
    days = Selection(since=since, until=until)
    scope = evolve(scope, since=days.start, until=days.end)
    statement = accounts.statement(store, prices, scope)
    condition, *values = scope.where("last_active")
    spent = tables.totals(
        store, prices, f"{condition} AND id IN (SELECT session FROM accounts)", *values
    )
    outcomes = holdout.outcomes(store, prices, scope)
    comparison = compare(outcomes) if outcomes or settings_of(app).holdout else None
    drawn = holdout.hosts(store, scope)
    notes = [savings.compared(host.info) for host in app.hosts if host.name in drawn]
    for warning in prices.warnings:
        say(f"warning: {warning}", err=True)
    if as_json:
        control = comparison and savings.comparison_json(comparison) | {"notes": notes}
        say_json(
            savings.statement_json(statement)
            | {"estimated_usd": round(spent.estimated, 6), "holdout": control}
        )
        return
    say(f"TokenEconomizer -- {'every repository' if everywhere else app.repo.label}")
    _say_statement(statement)
    for caveat in spent.caveats:
        say(f"Of the bill, {caveat}")
    if comparison:
        _say_comparison(comparison, notes)
    elif statement.sessions:
        say("`te config set holdout=0.1` adds a measured comparison with untreated sessions.")


def _say_statement(statement: Statement) -> None:
    if not statement.bill.effective:
        say("No session that hooks saw has ended yet, so there is nothing to count.")
        return
    say(
        f"{plural(statement.sessions, 'session')} that hooks saw: {dollars(statement.bill.usd)}, "
        f"te's own model calls included ({MEASURED})"
    )
    if not statement.lines:
        say("te has neither saved nor added anything in them.")
        return
    columns = (f"Saved\n{MODELLED}", f"Added\n{MODELLED}", f"Model calls\n{MEASURED}")
    say_table(
        ("Mechanism", *columns, "Net", "Share", "Net is"),
        [
            (
                *(
                    line.name,
                    dollars(line.saved.usd) if savings.has_known_benefit(line) else "unknown",
                ),
                *(dollars(cost.usd) for cost in (line.added, line.model_calls, line.net)),
                *(percent(statement.share(line.net)), savings.basis_of(line)),
            )
            for line in statement.lines
        ],
    )
    net = statement.net
    say(
        f"Net {'saving' if net.usd >= 0 else 'loss'}: {dollars(abs(net.usd))}, "
        f"{percent(abs(statement.share(net)))} of the bill ({MODELLED})"
    )
    say("\n".join(savings.method(statement)))


def _say_comparison(comparison: Comparison, notes: list[str]) -> None:
    say(f"\nHoldout ({MEASURED}): {savings.verdict(comparison)}.")
    if comparison.saving:
        arms = {"Treated": comparison.treated, "Held out": comparison.held_out}
        say_table(
            ("Arm", "Sessions", "Turns", "Cost per turn", "Green turns"),
            [
                (
                    *(name, f"{arm.sessions:,}", f"{arm.turns:,}"),
                    *(dollars(arm.cost_per_turn_usd), percent(arm.green_share or 0)),
                )
                for name, arm in arms.items()
            ],
        )
        say(f"Saving per turn: {ranged(comparison.saving)}")
        say(f"Change in green turns: {ranged(comparison.green_change, points)} points")
        say("Brackets hold 95% intervals, from holding out other sessions at random.")
    for note in notes:
        say(note)
