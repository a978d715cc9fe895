"""`te hello`."""

from __future__ import annotations

import click
from attrs import asdict

from te_core.batches import oldest_first, read_batches
from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.context import Context
from te_core.mechanisms.pruning import catalog, catalog_of, lists, probing
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import Refusal
from te_core.reports.prefix import Part, Prefix, Rate, prefix_of
from te_core.runtime import delivery, history, opt_outs
from te_core.text import dollars, plural, printable


@click.command("hello")
@json_option
@pass_app
def command(app: App, as_json: bool) -> None:
    """Show what a "Hello" costs here, part by part, in tokens and in dollars a month.

    No model is called, and none of your files is changed. Sizes are estimates, at four characters
    a token.
    """
    ctx = app.context(write=True)
    if ctx.host.implements("te_probe") and ctx.host.is_present(ctx.env):
        try:
            plan = delivery.new_plan(app.runtime(write=True), ctx)
            probing.refresh(ctx, requested=True, plan=plan)
        except Refusal as refusal:
            if not (ctx.load(KNOWN).items or _note_logged_catalog(ctx)):
                raise Refusal(f"{refusal}; and no log here shows a request's parts") from None
            say(f"warning: {refusal}; these sizes are from earlier sessions", err=True)
    prefix = prefix_of(ctx)
    if not prefix.parts:
        raise Refusal(f"no session has been seen, and {ctx.host.info.executable} is not on PATH")
    if as_json:
        say_json({"host": ctx.host.name, **asdict(prefix), "catalog": asdict(catalog_of(ctx))})
    else:
        _say_prefix(ctx, prefix)


def _note_logged_catalog(ctx: Context) -> bool:
    """Take the catalog from the latest of the last few logs that shows one."""
    screen = opt_outs.Screen(ctx)
    for log in oldest_first(history.logs_of(ctx))[:-6:-1]:
        may_read = screen.readable(ctx.host.name, log, None)
        if found := may_read and next(read_batches(ctx.host, log, {})).session.catalog:
            catalog.note(ctx, found, log.modified, lists.applied(ctx))
            return bool(found.items)
    return False


def _say_prefix(ctx: Context, prefix: Prefix) -> None:
    rate = prefix.rate
    for title, own in ((f"{ctx.host.info.title}'s own", False), ("Yours", True)):
        if parts := [part for part in prefix.parts if part.own == own]:
            say(f"{title:<42} {'tokens':>7} {'a month':>9}")
            for part in parts:
                size = f"{part.tokens:>7,} {_a_month(part.tokens, rate):>9}"
                say(f"  {printable(part.name):<40} {size}  {_marks(ctx, part)}".rstrip())
            say()
    for advice in dict.fromkeys(part.advice for part in prefix.parts if part.advice):
        names = ", ".join(part.name for part in prefix.parts if part.advice == advice)
        say(f"{printable(names)}\n  {advice}")
    now, whole = prefix.tokens, prefix.unpruned_tokens
    say(f"about {now:,} tokens a request now; {whole:,} with nothing pruned")
    if rate is None:
        say("Dollars need some history: `te setup` reads it.")
        return
    say(
        f"about {_a_month(prefix.tokens, rate)} a month now, modelled from "
        f"{plural(rate.requests, 'request')} in {rate.days} days. Parts are priced as sent whole."
    )


def _a_month(tokens: int, rate: Rate | None) -> str:
    if rate is None:
        return dollars(None)
    return ("~" if rate.estimated else "") + dollars(tokens * rate.usd_per_token)


def _marks(ctx: Context, part: Part) -> str:
    launch_only = part.pruned and ctx.load(KNOWN).by_name[part.name].launch_only
    marks = {
        "never used": part.own and part.used is False,
        "on demand": part.deferred,
        "pruned" + (f" under `te run {ctx.host.name}`" if launch_only else ""): part.pruned,
    }
    return ", ".join(mark for mark, applies in marks.items() if applies)
