"""`te repomap`: print the repository map."""

from __future__ import annotations

import click

from te_core import text
from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.mechanisms.repomap import maps
from te_core.mechanisms.repomap.maps import MAP
from te_core.model import Refusal

_CHARS_SHOWN = 2000


@click.command("repomap")
@click.argument("verb", type=click.Choice(["show", "refresh"]), default="show")
@json_option
@pass_app
def command(app: App, verb: str, as_json: bool) -> None:
    """Show the repository map, or have aider rebuild it now."""
    ctx = app.context(write=verb == "refresh")
    if verb == "refresh":
        try:
            maps.rebuild(ctx, force=True, wait=maps.BUILD_SECONDS)
        except Refusal as refusal:
            if not ctx.load(MAP).text:
                raise
            say(f"warning: {refusal}; the old map stays", err=True)
        if not ctx.load(MAP).text:
            raise Refusal("aider found nothing to map within repomap_tokens")
    cached = ctx.load(MAP)
    tokens, stale = text.tokens(cached.text), bool(cached.text) and maps.is_stale(ctx, cached)
    if as_json:
        say_json({"tokens": tokens, "commit": cached.commit, "stale": stale, "map": cached.text})
    elif cached.text:
        say(f"{tokens} tokens, of commit {cached.commit[:10]}, {'stale' if stale else 'current'}")
        say(cached.text[:_CHARS_SHOWN])
    else:
        say("no map yet: `te repomap refresh` builds one, and `te config set repomap=on` uses it")
