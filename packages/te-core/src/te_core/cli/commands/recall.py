"""`te recall`: search the archive of earlier turns."""

from __future__ import annotations

import click
from attrs import asdict

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.mechanisms.playbooks import archive
from te_core.mechanisms.playbooks.logged import LoggedPrompts
from te_core.mechanisms.playbooks.offering import kept_since


@click.command(
    "recall", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 50), default=5, show_default=True, help="Excerpts.")
@click.option(
    "--tokens", type=click.IntRange(30), default=500, show_default=True, help="Size of the answer."
)
@json_option
@pass_app
def command(app: App, query: tuple[str, ...], limit: int, tokens: int, as_json: bool) -> None:
    """Search the prompts, commands and outcomes of this repository's earlier sessions."""
    ctx, text = app.context(), " ".join(query)
    since = kept_since(ctx.now, ctx.settings.archive_days)
    best = archive.search(ctx.store, ctx.repo.key, text, since, limit, LoggedPrompts(ctx).of)
    excerpts = archive.within(best, tokens)
    if as_json:
        found = [asdict(excerpt) for excerpt in excerpts]
        say_json({"query": text, "tokens": archive.size(excerpts), "excerpts": found})
    elif excerpts:
        say("\n".join(excerpt.text for excerpt in excerpts))
    elif ctx.settings.playbooks == "on":
        say("no earlier session matches")
    else:
        say("no earlier session matches; sessions are archived only under `playbooks=on`")
