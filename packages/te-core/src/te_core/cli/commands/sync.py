"""`te sync`."""

from __future__ import annotations

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.runtime import history
from te_core.store import is_corrupt


@click.command("sync")
@json_option
@pass_app
def command(app: App, as_json: bool) -> None:
    """Ingest every finished session now, and apply whatever is due."""
    runtime = app.runtime(write=True)
    try:
        ingested = history.sync(runtime, app.env, app.hosts, app.repo)
    except Exception as error:
        if not is_corrupt(error):
            raise
        runtime.set_aside(error)
        ingested = history.sync(runtime, app.env, app.hosts, app.repo)
    if as_json:
        say_json({"folded": ingested})
    else:
        say(f"{ingested} session(s) ingested")
