"""`te microskills`, also called `te facts`: list or forget learned facts."""

from __future__ import annotations

import time

import click
from attrs import asdict

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.mechanisms.facts import tables
from te_core.mechanisms.facts.rendered import BLOCK, LISTING, Listed


@click.group("microskills", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show the facts learned about this repository, each with its evidence."""
    if context.invoked_subcommand is None:
        context.invoke(show, as_json=as_json)


@command.command()
@json_option
@pass_app
def show(app: App, as_json: bool) -> None:
    """Print the block that new sessions get, then every tracked fact."""
    ctx = app.context()
    settings = ctx.settings
    block, facts = ctx.load(BLOCK).under(settings), ctx.load(LISTING).facts
    if as_json:
        say_json(
            {
                "mode": settings.microskills,
                "sessions": tables.learned_from(ctx.store, ctx.repo.key),
                "block": block.text,
                "facts": [asdict(fact) | {"injected": fact.id in block.ids} for fact in facts],
            }
        )
    elif settings.microskills == "off":
        say(
            "micro-skills is off here (the default). `config set microskills=on` turns it on: "
            "facts are then learned from finished sessions, and a model proposes more every "
            f"{settings.microskills_propose_every} sessions, through this agent"
        )
    else:
        say(block.text or "(nothing injected yet: no fact has been seen often enough)")
        if facts:
            say("\ntracked facts (counts are sessions):")
        for fact in facts:
            say(_described(fact, fact.id in block.ids))


@command.command()
@click.argument("id")
@json_option
@pass_app
def forget(app: App, id: str, as_json: bool) -> None:
    """Drop the fact with this ID, and keep it from being learned again for 30 days."""
    from te_core.mechanisms.facts import library

    fact = library.forget(app.context(write=True), id)
    if as_json:
        say_json({"forgotten": fact.id, "text": fact.text, "days": library.FORGET_DAYS})
    else:
        say(f"forgot {fact.id}: {fact.text}")
        say(f"new sessions go without it; it is not learned again for {library.FORGET_DAYS} days")


def _described(fact: Listed, injected: bool) -> str:
    seen = time.strftime("%Y-%m-%d", time.localtime(fact.last_seen)) if fact.last_seen else "never"
    return (
        f"  {fact.state.upper():<9} needed {fact.needed}/{fact.relevant} relevant  "
        f"{'injected' if injected else 'not injected':<12}  {fact.id}\n"
        f"    {fact.text}\n"
        f"    confirmed {fact.confirmed}, contradicted {fact.contradicted}, last relevant {seen}"
        + (", high stakes" if fact.high_stakes else "")
    )
