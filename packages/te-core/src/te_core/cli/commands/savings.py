"""`te savings`."""

from __future__ import annotations

from datetime import datetime

import click

from te_core.accounting.pricing import Prices
from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.cli.commands._tables import say_table
from te_core.cli.money.books import settings_of, start_of
from te_core.costs.savings import holdout, wording
from te_core.costs.savings.comparison import Comparison, compare
from te_core.costs.savings.statement import Scope, Statement, draw_up
from te_core.costs.savings.wording import MEASURED, MODELLED, ranged
from te_core.costs.wording import dollars, percent, plural
from te_core.text import count

_DAY = click.DateTime(["%Y-%m-%d", "%Y%m%d"])


@click.command("savings")
@click.option("--all", "everywhere", is_flag=True, help="Every repository.")
@click.option("--since", type=_DAY, metavar="DATE", help="Sessions active from this day on.")
@json_option
@pass_app
def command(app: App, everywhere: bool, since: datetime | None, as_json: bool) -> None:
    """Show what te has saved so far, net of all that it added or spent.

    It covers the ingested sessions that hooks saw, of every agent unless --host names one.
    """
    store, prices = app.runtime().store, Prices.load(app.root)
    scope = Scope(
        repo="" if everywhere else app.repo.key,
        host=app.named_host.name if app.named_host else "",
        since=start_of(since),
    )
    statement, outcomes = draw_up(store, prices, scope), holdout.outcomes(store, scope)
    comparison = compare(outcomes) if outcomes or settings_of(app).holdout else None
    drawn = holdout.hosts(store, scope)
    notes = [wording.compared(host.info) for host in app.hosts if host.name in drawn]
    for warning in prices.warnings:
        say(f"warning: {warning}", err=True)
    if as_json:
        control = comparison and wording.comparison_json(comparison) | {"notes": notes}
        say_json(wording.statement_json(statement) | {"holdout": control})
        return
    say(f"TokenEconomizer -- {'every repository' if everywhere else app.repo.label}")
    _say_statement(statement)
    if comparison:
        _say_comparison(comparison, notes)
    elif statement.sessions:
        say("`te config set holdout=0.1` adds a measured comparison with untreated sessions.")


def _say_statement(statement: Statement) -> None:
    if not statement.bill:
        say("No session that hooks saw has been ingested yet, so there is nothing to count.")
        return
    price = "" if statement.dollars is None else f", {dollars(statement.dollars)}"
    say(
        f"{plural(statement.sessions, 'session')} that hooks saw: {count(statement.bill)} "
        f"effective tokens{price}, te's own model calls included ({MEASURED})"
    )
    if not statement.lines:
        say("te has neither saved nor added anything in them.")
        return
    columns = (f"Saved\n{MODELLED}", f"Added\n{MODELLED}", f"Model calls\n{MEASURED}")
    say_table(
        ("Mechanism", *columns, "Net", "Share", "Net is"),
        [
            (
                *(line.name, count(line.saved) if line.is_estimated else "unknown"),
                *map(count, (line.added, line.model_calls, line.net)),
                *(percent(statement.share(line.net)), wording.basis_of(line)),
            )
            for line in statement.lines
        ],
    )
    net, usd = statement.net, statement.net_dollars
    price = "" if usd is None else f" ({dollars(usd if net >= 0 else -usd)})"
    say(
        f"Net {'saving' if net >= 0 else 'loss'}: {count(abs(net))} effective tokens{price}, "
        f"{percent(abs(statement.share(net)))} of the bill ({MODELLED})"
    )
    say("\n".join(wording.method(statement)))


def _say_comparison(comparison: Comparison, notes: list[str]) -> None:
    say(f"\nHoldout ({MEASURED}): {wording.verdict(comparison)}.")
    if comparison.saving:
        arms = {"Treated": comparison.treated, "Held out": comparison.held_out}
        say_table(
            ("Arm", "Sessions", "Turns", "Cost per turn", "Green turns"),
            [
                (
                    *(name, f"{arm.sessions:,}", f"{arm.turns:,}"),
                    *(count(arm.cost_per_turn or 0), percent(arm.green_share or 0)),
                )
                for name, arm in arms.items()
            ],
        )
        say(f"Saving per turn: {ranged(comparison.saving)}")
        say(f"Change in green turns: {ranged(comparison.green_change, wording.points)} points")
        say("Brackets hold 95% intervals, from holding out other sessions at random.")
    for note in notes:
        say(note)
