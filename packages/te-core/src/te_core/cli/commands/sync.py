"""`te sync`."""

from __future__ import annotations

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.runtime import history, levers
from te_core.store import is_corrupt


@click.command("sync")
@click.option("--worktrees", is_flag=True, help="Only give new worktrees their settings.")
@json_option
@pass_app
def command(app: App, worktrees: bool, as_json: bool) -> None:
    """Learn from every finished session now, and apply whatever is due."""
    runtime = app.runtime(write=True)
    if worktrees:
        for ctx in (runtime.context(app.env, host, app.repo) for host in app.hosts):
            if ctx.settings.enabled:
                levers.write_new_worktrees(ctx)
    try:
        ingested = 0 if worktrees else history.sync(runtime, app.env, app.hosts, app.repo)
    except Exception as error:
        if not is_corrupt(error):
            raise
        runtime.set_aside(error)
        ingested = history.sync(runtime, app.env, app.hosts, app.repo)
    if as_json:
        say_json({"folded": ingested})
    elif not worktrees:
        say(f"{ingested} session(s) read")
