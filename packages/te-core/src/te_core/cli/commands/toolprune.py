"""`te toolprune`."""

from __future__ import annotations

from collections.abc import Sequence

import click
from attrs import asdict

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.context import Context
from te_core.mechanisms.pruning import applying, evidence, lists, policy, probing, summary
from te_core.mechanisms.pruning.applying import listed
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import ItemKind, Refusal

_ITEMS_SHOWN = 30
_names_argument = click.argument("names", nargs=-1)


@click.group("toolprune", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show or change what is left out of requests because it is never used."""
    if context.invoked_subcommand is None:
        context.invoke(show, as_json=as_json)


@command.command()
@json_option
@pass_app
def show(app: App, as_json: bool) -> None:
    """What is applied, proposed and kept, and the evidence."""
    ctx = app.context()
    seen, marks = evidence.observed(ctx), lists.marks(ctx)
    applied, proposed = lists.applied(ctx), lists.proposed(ctx)
    items = [item for item in ctx.load(KNOWN).items if item.kind is not ItemKind.TEXT]
    items.sort(key=lambda item: (-seen.of(item.name).unused_sessions, -item.tokens))
    pending = proposed if marks.pending_since else set()
    if as_json:
        say_json(
            {
                "sessions": seen.sessions,
                "prompts": seen.prompts,
                "applied": sorted(applied),
                "deferred": sorted(summary.deferred(ctx)),
                "proposed": sorted(proposed),
                "pending": sorted(pending),
                "kept": marks.kept,
                "warnings": summary.warnings(ctx),
                "items": [
                    {"name": i.name, "kind": i.kind, "tokens": i.tokens, "tier": i.tier}
                    | asdict(seen.of(i.name))
                    for i in items
                ],
            }
        )
        return
    file, noun = lists.settings_file(ctx), ctx.host.info.prune_noun
    where = f"added to {app.show(file.path)}" if file else "leaves out of new sessions"
    say(
        f"sessions observed: {seen.sessions} ({seen.prompts} prompts) "
        f"catalog: {summary.catalog_text(ctx)}"
    )
    say(f"applied ({noun} this plugin {where}): {listed(applied)}")
    if deferred := summary.deferred(ctx):
        say(f"on demand (only the names are sent): {listed(deferred)}")
    say(f"proposed: {listed(proposed)}")
    if pending:
        minutes = ctx.settings.toolprune_quiet_minutes
        say(f"pending (written after {minutes} quiet minutes, or by `apply`): {listed(pending)}")
    if marks.kept:
        say(f"kept (until `apply NAME`): {listed(marks.kept)}")
    for warning in summary.warnings(ctx):
        say(f"warning: {warning}")
    if not items:
        say(
            "note: the catalog is recorded from the first session; "
            f"`te --host {ctx.host.name} toolprune refresh-catalog` records it now."
        )
        return
    say(f"\n  {'item':<36} {'tokens':>6}  unused in")
    for item in items[:_ITEMS_SHOWN]:
        own = seen.of(item.name)
        unused = f"{own.unused_sessions} sessions, {own.unused_prompts} prompts"
        say(f"  {item.name:<36} {item.tokens:>6}  {'(used)' if own.used else unused}")


@command.command()
@_names_argument
@pass_app
def apply(app: App, names: tuple[str, ...]) -> None:
    """Prune the proposal, or the named items, now."""
    ctx = app.context(write=True)
    if ctx.settings.shadow:
        raise Refusal("shadow=true denies nothing; `te config unset shadow` first")
    added = applying.apply(ctx, _resolved(ctx, names))
    say(f"pruned: {listed(added)}" if added else "nothing new to prune")
    for warning in summary.warnings(ctx):
        say(f"warning: {warning}")


@command.command()
@_names_argument
@pass_app
def restore(app: App, names: tuple[str, ...]) -> None:
    """Bring back all pruned and deferred items, or the named ones, and keep them."""
    ctx = app.context(write=True)
    deferred = summary.deferred(ctx)
    back = lists.restore(ctx, _resolved(ctx, names) or lists.applied(ctx) | deferred)
    back |= deferred - summary.deferred(ctx)
    say(f"restored: {listed(back)}")
    say(f"kept: {listed(lists.marks(ctx).kept)}")


@command.command("refresh-catalog")
@pass_app
def refresh_catalog(app: App) -> None:
    """Record what a new session is offered. No model is called."""
    ctx = app.context(write=True)
    found = probing.refresh(ctx, requested=True)
    names = [item.name for item in found.items if item.kind is not ItemKind.TEXT]
    say(f"{len(names)} items ({ctx.host.info.title} {found.version}): {listed(names)}")


@command.command()
@_names_argument
@json_option
@pass_app
def measure(app: App, names: tuple[str, ...], as_json: bool) -> None:
    """The first request's size with and without the named, proposed or applied items."""
    ctx = app.context(write=True)
    chosen = _resolved(ctx, names) or lists.proposed(ctx) or lists.applied(ctx)
    chosen = chosen or summary.deferred(ctx)
    items = ctx.load(KNOWN).by_name
    chosen = policy.with_companions(items, chosen) & items.keys()
    if not chosen:
        raise Refusal("nothing to measure: nothing is named, proposed or applied")
    before = probing.probe(ctx, requested=True).tokens
    after = probing.probe(ctx, chosen, requested=True).tokens
    say_json(
        {
            "items": sorted(chosen),
            "tokens_with": before,
            "tokens_without": after,
            "saved": before - after,
            "method": "measured: the agent's own first request, at four characters a token",
        }
    )


def _resolved(ctx: Context, words: Sequence[str]) -> set[str]:
    """The items that `words` name. An exact name wins over a short one or an alias."""

    def matches(word: str) -> list[str]:
        items = ctx.load(KNOWN).by_name
        if word in items or word in lists.applied(ctx) | summary.deferred(ctx):
            return [word]
        return [item.name for item in items.values() if word in policy.spellings(item)]

    if not all(map(matches, words)):
        probing.refresh_if_stale(ctx)
    for word in words:
        if not matches(word):
            raise click.UsageError(f"{word!r} is not in the catalog; `toolprune show` lists it")
        if len(matches(word)) > 1:
            raise click.UsageError(f"{word!r} could be any of {listed(matches(word))}")
    return {matches(word)[0] for word in words}
