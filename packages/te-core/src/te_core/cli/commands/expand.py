"""`te expand`: print the original of a shortened result."""

from __future__ import annotations

import re
import sqlite3
import sys
from contextlib import closing, suppress

import click

from te_core.cli.app import App, pass_app, say
from te_core.mechanisms.shortening import expansions, originals
from te_core.mechanisms.shortening.picking import matching
from te_core.model import Refusal
from te_core.store import Store
from te_core.text import printable


def _pattern(_: click.Context, __: click.Parameter, value: str | None) -> re.Pattern[str] | None:
    try:
        return None if value is None else re.compile(value)
    except (re.error, OverflowError, RecursionError) as error:
        raise click.BadParameter(f"not a regular expression: {error}") from None


def _span(_: click.Context, __: click.Parameter, value: str | None) -> slice:
    if value is None:
        return slice(0, None)
    found = re.fullmatch(r"([1-9]\d{0,9})(-(\d{1,10})?)?", value)
    if not found or (found[3] and int(found[3]) < int(found[1])):
        raise click.BadParameter("give A-B, A- or A, counting from 1, with B not below A")
    last = found[3] if found[2] else found[1]
    return slice(int(found[1]) - 1, int(last) if last else None)


@click.command("expand")
@click.argument("identity", metavar="ID")
@click.option(
    "--grep",
    "pattern",
    metavar="RE",
    callback=_pattern,
    help="Only matching lines, numbered. Of a long line of JSON, the matching objects.",
)
@click.option("--lines", "span", metavar="A-B", callback=_span, help="Only these lines.")
@pass_app
def command(app: App, identity: str, pattern: re.Pattern[str] | None, span: slice) -> None:
    """Print the original of a shortened result, with secrets masked."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", originals.read(app.root, identity))
    if span.start >= len(lines):
        raise Refusal(f"the original has only {len(lines)} lines")
    chosen = lines[span]
    if pattern:
        numbered = enumerate(chosen, span.start + 1)
        chosen = [f"{n}:{part}" for n, line in numbered for part in matching(line, pattern)]
        if not chosen:
            say("No line matches.", err=True)
    _count(app, identity)
    stdout = sys.stdout.buffer
    text = "".join(chosen)
    stdout.write((printable(text) if stdout.isatty() else text).encode())
    stdout.flush()


def _count(app: App, identity: str) -> None:
    """Inside an agent's sandbox this fails, and the hook that sees the command counts it."""
    with (
        suppress(OSError, Refusal, sqlite3.Error),
        closing(Store.open(app.root.database, wait=0.2)) as store,
    ):
        expansions.note_expanded(store, identity)
