"""`te activate`, which the marketplace's plugin runs when it first meets `te`."""

from __future__ import annotations

import click

from te_core.cli.app import App, pass_app
from te_core.runtime import marketplace


@click.command("activate", hidden=True)
@pass_app
def command(app: App) -> None:
    """Take this agent's events from the plugin."""
    app.runtime(write=True)
    marketplace.activate(app.root, app.host, app.env)
