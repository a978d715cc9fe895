"""`te watch`."""

from __future__ import annotations

import time
from typing import Any

import click
from attrs import asdict

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.cli.commands import _unattended
from te_core.cli.commands._unattended import AMOUNT
from te_core.cli.commands.explore import described
from te_core.runtime import explore
from te_core.runtime.unattended import run_agent
from te_core.runtime.watch import Done, Watch
from te_core.text import dollars, plural

_CHECK_SECONDS = 600
_SHOWN: dict[str, Any] = {"show_default": True}


@click.command("watch")
@click.argument("prompt", default="")
@click.option("--when", default="", metavar="CMD", help="A shell command that does the checking.")
@click.option("--every", type=AMOUNT, default=300, metavar="SECONDS", help="How often.", **_SHOWN)
@click.option(
    "--max-runs", type=click.IntRange(1), default=20, metavar="N", help="A cap.", **_SHOWN
)
@click.option("--max-usd", type=AMOUNT, default=10, metavar="USD", help="A cap.", **_SHOWN)
@_unattended.model_option
@_unattended.timeout_option
@click.option("--explore", "exploring", is_flag=True, help="Run `te explore` in place of a prompt.")
@click.option("--yes", is_flag=True, help="With --explore, start without asking.")
@json_option
@pass_app
def command(
    app: App,
    /,
    prompt: str,
    model: str,
    timeout: float,
    exploring: bool,
    yes: bool,
    as_json: bool,
    **schedule: Any,
) -> None:
    """Run the agent when a command prints something new, and cost nothing in between.

    The agent gets PROMPT, with that output beside it as data, and keeps its own permissions. With
    no --when it runs on the schedule. Caps are checked between runs, so the last one can pass them.
    """
    if exploring == bool(prompt.strip()):
        raise click.UsageError("give either a PROMPT or --explore")
    ctx = _unattended.context_to_run_in(app)
    if exploring:
        _unattended.agree_to_explore(yes)

    def ask(data: str, _: float) -> Done:
        ran = run_agent(
            ctx, lambda text: ctx.host.headless(ctx.env, text, model), prompt + data, timeout
        )
        say(ran.finished.stdout.strip(), err=as_json)
        return Done(time.time(), ran.usd, ran.finished.exit_code)

    def look_around(_: str, left: float) -> Done:
        now, spent = app.context(write=True), 0.0
        for outcome in explore.explore(now, explore.ranked(now), left, model, timeout):
            say(described(outcome), err=as_json)
            spent += outcome.cost_usd
        return Done(time.time(), spent)

    watch = Watch(
        ctx=ctx,
        name=prompt,
        check_timeout=_CHECK_SECONDS,
        work=look_around if exploring else ask,
        say=lambda text: say(f"{time.strftime('%H:%M:%S')} {text}", err=True),
        **schedule,
    )
    caps = f"{plural(watch.max_runs, 'run')} or {dollars(watch.max_usd)}"
    watch.say(f"watching every {watch.every:g} s, for up to {caps}; Ctrl+C stops it")
    try:
        stopped = watch.until_capped()
    except KeyboardInterrupt:
        stopped = "interrupted"
    if as_json:
        runs = [asdict(run) for run in watch.runs]
        say_json(
            {"checks": watch.checks, "runs": runs, "cost_usd": watch.spent, "stopped": stopped}
        )
    else:
        say(f"Stopped: {stopped}. {plural(len(watch.runs), 'run')} cost {dollars(watch.spent)}.")
