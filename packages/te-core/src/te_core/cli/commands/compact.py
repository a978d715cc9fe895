"""`te compact`: shorten text from stdin."""

from __future__ import annotations

import shutil
import sqlite3
import sys
import time
from contextlib import closing
from functools import partial

import click

from te_core import config
from te_core.cli.app import App, pass_app, say
from te_core.mechanisms.shortening import plugin_formats
from te_core.mechanisms.shortening.records import View
from te_core.mechanisms.shortening.replacing import Replacer
from te_core.mechanisms.shortening.shortening import MAX_BYTES
from te_core.model import Call, Refusal, ToolKind
from te_core.store import Store

_LOCK_SECONDS = 2


@click.command("compact")
@click.option("--command", "source", default="", metavar="CMD", help="The command that printed it.")
@click.option("--exit-code", type=int, metavar="N", help="That command's exit status.")
@click.option("--interactive", is_flag=True, help="Of an accessibility tree, keep only controls.")
@click.option(
    "--max-depth",
    type=click.IntRange(0),
    metavar="N",
    help="Of an accessibility tree, keep N levels below the top.",
)
@pass_app
def command(
    app: App, source: str, exit_code: int | None, interactive: bool, max_depth: int | None
) -> None:
    """Shorten a tool's output, from stdin to stdout, as a hook would.

    Input that is over 16 MiB or is not UTF-8 passes unchanged.
    """
    stdin, stdout = sys.stdin.buffer, sys.stdout.buffer
    data = stdin.read(MAX_BYTES + 1)
    call = Call(
        tool="",
        kind=ToolKind.SHELL,
        command=source,
        cwd=str(app.env.cwd.resolve()),
        output=data.decode(errors="surrogateescape"),
        exit_code=exit_code,
        is_error=bool(exit_code),
    )
    asked = interactive or max_depth is not None
    view = View(interactive=interactive, max_depth=max_depth) if asked else None
    text = _shortened(app, call, view) if len(data) <= MAX_BYTES else None
    stdout.write(data if text is None else text.encode(errors="replace"))
    if len(data) > MAX_BYTES:
        shutil.copyfileobj(stdin, stdout)
    stdout.flush()


def _shortened(app: App, call: Call, view: View | None) -> str | None:
    root, repo = app.root, app.repo
    settings = config.in_repository(root, repo, app.env)
    if view is None and len(call.output) < settings.compact_min_chars:
        return None
    try:
        root.folder(root.path)
        with closing(Store.open(root.database, _LOCK_SECONDS)) as store:
            plugins = partial(plugin_formats.shorten, root)
            replacer = Replacer(root=root, store=store, repo=repo, now=time.time(), plugins=plugins)
            return replacer.replace(call, view)
    except (OSError, Refusal, sqlite3.Error) as error:
        say(f"te: not shortened, as the original cannot be kept in {root.path}: {error}", err=True)
        return None
