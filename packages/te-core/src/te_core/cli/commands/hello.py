"""`te hello`."""

from __future__ import annotations

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.mechanisms.pruning import lists, policy, probing
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import Refusal
from te_core.runtime import delivery


@click.command("hello")
@json_option
@pass_app
def command(app: App, as_json: bool) -> None:
    """Show what a "Hello" costs here, part by part, now and with nothing pruned.

    No model is called. Sizes are estimates, at four characters a token.
    """
    ctx = app.context(write=True)
    if ctx.host.implements("te_probe") and ctx.host.is_present(ctx.env):
        try:
            plan = delivery.new_plan(app.runtime(write=True), ctx)
            probing.refresh(ctx, requested=True, plan=plan)
        except Refusal as refusal:
            if not ctx.load(KNOWN).items:
                raise
            say(f"warning: {refusal}; these sizes are from earlier sessions", err=True)
    items = sorted(ctx.load(KNOWN).items, key=lambda item: -item.tokens)
    if not items:
        raise Refusal(f"no session has been seen, and {ctx.host.info.executable} is not on PATH")
    pruned = lists.applied(ctx)
    whole = sum(item.tokens for item in items)
    now = whole - policy.size({item.name: item for item in items}, pruned)
    if as_json:
        parts = [
            {
                "name": i.name,
                "kind": i.kind,
                "tokens": i.tokens,
                "pruned": policy.is_gone(i, pruned),
            }
            for i in items
        ]
        say_json({"host": ctx.host.name, "tokens": now, "unpruned_tokens": whole, "parts": parts})
        return
    for item in items:
        mark = "pruned" if policy.is_gone(item, pruned) else ""
        launch = f" under `te run {ctx.host.name}`" if mark and item.launch_only else ""
        say(f"  {item.name:<40} {item.tokens:>7,}  {mark}{launch}".rstrip())
    say(f"about {now:,} tokens a request now; {whole:,} with nothing pruned")
