"""`te run`."""

from __future__ import annotations

import os
import signal
import subprocess
import sys

import click

from te_core.cli.app import App, pass_app, say
from te_core.hosts import Host
from te_core.mechanisms.pruning import lists
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.mechanisms.pruning.mechanism import LAUNCHED
from te_core.model import Refusal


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
    variables = {key: value for key, value in app.env.variables.items() if key != LAUNCHED}
    if tuple(words) != arguments:
        variables[LAUNCHED] = name
    app.close()
    if app.cwd_option:
        os.chdir(app.env.cwd)
        variables["PWD"] = os.getcwd()  # some agents believe this before their real folder
    if sys.platform == "win32":
        raise SystemExit(subprocess.call([program, *words], env=variables))
    # Python ignores these, and an ignored signal stays so in the program that replaces it.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [program, *words], variables)


def _with_flags(app: App, host: Host, arguments: tuple[str, ...]) -> list[str]:
    ctx = app.context(host=host)
    if not ctx.settings.enabled or ctx.settings.shadow:
        return list(arguments)
    pruned = lists.applied(ctx)
    items = [item for item in ctx.load(KNOWN).items if item.launch_only and item.name in pruned]
    return host.launch(app.env, items, arguments) or list(arguments)
