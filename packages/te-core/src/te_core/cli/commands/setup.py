"""`te setup`."""

from __future__ import annotations

import sys

import click

from te_core.cli.app import App, pass_app, progress, say, say_rows
from te_core.hosts import Host
from te_core.mechanisms.pruning.summary import setup_rows
from te_core.model import Refusal
from te_core.reports.summary import history_summary, sample_summary
from te_core.runtime import history, launchers, setup
from te_core.store import sessions


@click.command("setup")
@click.option("--yes", is_flag=True, help="Agree to what an agent needs, such as trusting hooks.")
@pass_app
def command(app: App, yes: bool) -> None:
    """Register with the agents on PATH, and learn from this repository's history.

    It is safe to repeat.
    """
    app.runtime(write=True)
    hosts = [host for host in app.hosts if app.named_host or host.is_present(app.env)]
    for name, failure in app.plugins.failures.items():
        say(f"warning: the plugin {name} failed to load: {failure}", err=True)
    for path in launchers.write(app.root):
        say(f"wrote {app.show(path)}")
    if not hosts:
        say("No agent with an installed adapter is on PATH, so nothing was registered.")
    problems, known = [], 0
    for host in hosts:
        say(f"\n{host.info.title}")
        try:
            known += _set_up(app, host, yes)
        except (Refusal, OSError) as error:
            problems.append(f"{host.info.title}: {error}")
    if not known:
        say("\nThere is no history in this repository yet.")
        say("\n".join(sample_summary()))
    if problems:
        raise Refusal("\n".join(problems))


def _set_up(app: App, host: Host, yes: bool) -> int:
    """Returns how many sessions of this repository are known."""

    def agree(question: str) -> bool:
        return yes or (sys.stdin.isatty() and click.confirm(question))

    registration = setup.register(app.root, host, app.env, agree)
    say_rows([("wrote", app.show(path)) for path in registration.files])
    if not registration.consented:
        say_rows([("warning", "it is not fully set up until you agree: `te setup --yes`")])
    ctx = app.context(write=True, host=host)
    imported = history.import_logs(
        app.runtime(write=True),
        ctx,
        history.logs_of(ctx),
        progress=progress("Reading history"),
        at_once=True,
    )
    known = sessions.ingested_count(ctx.store, ctx.repo.key, host.name)
    say_rows([("history", f"{known} session(s) in {ctx.repo.label}, {imported.sessions} new")])
    say_rows([("warning", problem) for problem in imported.problems])
    if known:
        say_rows([("", line) for line in history_summary(ctx)])
    say_rows(setup_rows(ctx))
    return known
