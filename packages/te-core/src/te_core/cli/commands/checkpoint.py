"""`te checkpoint`."""

from __future__ import annotations

import sqlite3
import sys

import click

from te_core.cli.app import App, pass_app, say
from te_core.cli.commands import _session
from te_core.mechanisms.context import anchor, anchoring, checkpoints
from te_core.model import Refusal


@click.command("checkpoint", context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@_session.session_option
@pass_app
def command(app: App, words: tuple[str, ...], session_id: str) -> None:
    """Add key points to what the model is given after a compaction. `-` reads them from stdin."""
    text = " ".join(words)
    if text == "-":
        text = sys.stdin.buffer.read().decode(errors="replace")
    point = anchor.safe_line(text, anchor.POINT_CHARS)
    if not point:
        raise click.UsageError("TEXT is empty")
    target = _session.find(app, session_id)
    if target is None:
        raise Refusal("no session has started in this checkout, so there is no anchor to add to")
    ctx = target.context(app)
    if not (ctx.settings.enabled and anchoring.is_on(ctx.settings)):
        raise Refusal("the anchor is off, so nothing was saved; see `te config set anchor=on`")
    try:
        _save(app, target, point)
    except (Refusal, OSError, sqlite3.OperationalError):
        if not target.in_shell:
            raise
        # The hook that follows this command is outside the sandbox, and knows the session.
        say(checkpoints.LEFT_TO_HOOK + point)
    else:
        say(checkpoints.SAVED)
    if len(" ".join(text.split())) > anchor.POINT_CHARS:
        say(f"Only its two ends were kept, {anchor.POINT_CHARS} characters in all.", err=True)


def _save(app: App, target: _session.Target, point: str) -> None:
    if target.rivals:
        running = ", ".join((target.session_id, *target.rivals))
        raise Refusal(f"several sessions are running here; name one with --session: {running}")
    ctx = target.context(app, write=True)
    if ctx.session is None:
        raise Refusal(f"no hook has seen session {target.session_id}; see `te doctor`")
    anchoring.add_point(ctx, point)
