"""`te explore`."""

from __future__ import annotations

import click
from attrs import asdict

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.cli.commands import _unattended
from te_core.runtime import explore
from te_core.text import dollars, one_line


@click.command("explore")
@click.option(
    "--max-usd",
    type=_unattended.AMOUNT,
    default=1,
    show_default=True,
    metavar="USD",
    help="The cap.",
)
@_unattended.model_option
@_unattended.timeout_option
@click.option(
    "--dry-run", is_flag=True, help="Only list what would be tried, and earlier outcomes."
)
@click.option("--yes", is_flag=True, help="Start without asking.")
@json_option
@pass_app
def command(
    app: App, max_usd: float, model: str, timeout: float, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Have the agent re-check the facts and playbooks most worth checking.

    It spends money. The cap is checked between runs, so the last one can pass it.
    """
    items = explore.ranked(app.context())
    for item in items:
        say(f"  {item.kind} {item.id}: {one_line(item.text, 100)}", err=as_json)
    if not items:
        say("No fact or playbook here is due for a check.", err=as_json)
    outcomes = []
    if dry_run:
        outcomes = list(app.context().load(explore.OUTCOMES).latest)
        for outcome in outcomes:
            say(f"earlier: {described(outcome)}", err=as_json)
    elif items:
        ctx = _unattended.context_to_run_in(app)
        _unattended.agree_to_explore(yes)
        for outcome in explore.explore(ctx, items, max_usd, model, timeout):
            outcomes.append(outcome)
            say(described(outcome), err=as_json)
    if as_json:
        say_json({"ranked": [*map(asdict, items)], "outcomes": [*map(asdict, outcomes)]})


def described(outcome: explore.Outcome) -> str:
    return f"{outcome.kind} {outcome.id}: {outcome.result} ({dollars(outcome.cost_usd)})"
