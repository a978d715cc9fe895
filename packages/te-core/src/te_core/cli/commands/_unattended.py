"""What the commands that run the agent unattended have in common."""

from __future__ import annotations

import math
import signal
import sys
from functools import partial
from typing import Any

import click

from te_core.cli.app import App, say
from te_core.context import Context
from te_core.model import Refusal


class _Amount(click.FloatRange):
    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if math.isnan(number := float(super().convert(value, param, ctx))):
            self.fail("nan is not a limit", param, ctx)
        return number


AMOUNT = _Amount(0, 1e7, min_open=True)
model_option = click.option("--model", default="", help="The agent's model.  [default: its own]")
timeout_option = click.option(
    "--timeout", type=AMOUNT, default=1800, show_default=True, metavar="SECONDS", help="For a run."
)


def context_to_run_in(app: App) -> Context:
    """From here on, being terminated counts as Ctrl+C, which ends the agent too."""
    ctx = app.context(write=True)
    if not ctx.settings.enabled:
        raise Refusal("te is switched off here, so it could not count what the runs cost")
    if not ctx.host.is_present(app.env):
        raise Refusal(f"{ctx.host.info.executable} is not on PATH")
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
            click.get_current_context().call_on_close(
                partial(signal.signal, number, signal.SIG_DFL)
            )
    return ctx


def agree_to_explore(yes: bool) -> None:
    say(
        "The agent runs commands for real: with your account, login and network, and without "
        "asking. It starts in a scratch clone, which is not a sandbox.",
        err=True,
    )
    if not yes and not (sys.stdin.isatty() and click.confirm("Start?", err=True)):
        raise Refusal("nothing was started: pass --yes to agree")
