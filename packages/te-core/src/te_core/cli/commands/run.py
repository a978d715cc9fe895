"""`te run`."""

from __future__ import annotations

import os
import subprocess
import sys

import click

from te_core.cli.app import App, pass_app, say
from te_core.hosts import Host
from te_core.model import Refusal
from te_core.pruning import lists
from te_core.pruning.catalog import KNOWN
from te_core.pruning.mechanism import LAUNCHED


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("name", metavar="HOST")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@pass_app
def command(app: App, name: str, arguments: tuple[str, ...]) -> None:
    """Start an agent, with the pruning that only its launch flags allow."""
    host = app.plugins.host(name)
    program = app.env.which(host.info.executable)
    if program is None:
        raise Refusal(f"{host.info.executable} is not on PATH")
    try:
        words = _with_flags(app, host, arguments)
    except Exception as error:
        say(f"TokenEconomizer: starting with nothing pruned ({error})", err=True)
        words = list(arguments)
    variables = dict(app.env.variables) | ({LAUNCHED: name} if tuple(words) != arguments else {})
    app.close()
    os.chdir(app.env.cwd)
    if sys.platform == "win32":
        raise SystemExit(subprocess.call([program, *words], env=variables))
    os.execve(program, [program, *words], variables)


def _with_flags(app: App, host: Host, arguments: tuple[str, ...]) -> list[str]:
    ctx = app.context(host=host)
    if not ctx.settings.enabled or ctx.settings.shadow:
        return list(arguments)
    pruned = lists.applied(ctx)
    items = [item for item in ctx.load(KNOWN).items if item.launch_only and item.name in pruned]
    return host.launch(app.env, items, arguments)
