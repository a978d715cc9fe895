"""`te setup`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from te_core import config
from te_core.cli.app import App, in_terminal, pass_app, progress, say, say_rows
from te_core.cli.commands import tune
from te_core.context import Context
from te_core.hosts import Host
from te_core.mechanisms.pruning import lists, probing
from te_core.mechanisms.pruning.summary import preview_rows, setup_rows
from te_core.model import Refusal
from te_core.reports.summary import history_summary
from te_core.runtime import former_roots, history, ingest, launchers, rehearsal, setup
from te_core.runtime.levers import planned_rows
from te_core.runtime.services import Runtime
from te_core.store import sessions

_IN_A_CACHE = (
    "warning: te runs from a cache, as under uvx, and its hooks stop when that is cleaned. "
    "Install it with `uv tool install` or `pipx install`, and run `te setup` again."
)


@click.command("setup")
@click.option("--yes", is_flag=True, help="Ask nothing, and agree to trusting hooks and pruning.")
@click.option("--dry-run", is_flag=True, help="Show what would be done, and write nothing.")
@pass_app
def command(app: App, yes: bool, dry_run: bool) -> None:
    """Register with the agents on PATH, and learn from this repository's history.

    It is safe to repeat.
    """
    hosts = [host for host in app.hosts if app.named_host or host.is_present(app.env)]
    for name, failure in app.plugins.failures.items():
        say(f"warning: the plugin {name} failed to load: {failure}", err=True)
    if any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents):
        say(_IN_A_CACHE, err=True)
    if dry_run:
        _rehearse(app, hosts)
        return
    app.runtime(write=True)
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
        say("\nThere is no history in this repository yet. `te` shows that of the others.")
    if problems:
        raise Refusal("\n".join(problems))
    if known and in_terminal() and not yes:
        say()
        click.get_current_context().invoke(tune.command)


def _set_up(app: App, host: Host, yes: bool) -> int:
    """Returns how many sessions of this repository are known."""

    def agree(question: str) -> bool:
        return yes or (sys.stdin.isatty() and click.confirm(question))

    former_roots.take_over(app.root, host, app.env)
    registration = setup.register(app.root, host, app.env, agree)
    say_rows([("wrote", app.show(path)) for path in registration.files])
    if not registration.consented:
        say_rows([("warning", "it is not fully set up until you agree: `te setup --yes`")])
    runtime, ctx = app.runtime(write=True), app.context(write=True, host=host)
    ctx.importing = True
    known = _read_history(runtime, ctx)
    if ctx.settings.enabled:
        with runtime.guard("toolprune"):
            probing.refresh_after_import(ctx)
    if ctx.settings.toolprune == "auto" and not ctx.settings.shadow and lists.proposed(ctx):
        say_rows(preview_rows(ctx))
        if in_terminal() and not yes and not click.confirm("Prune these?", default=True):
            app.root.folder(app.root.repo(app.repo.key))
            config.set_values(app.root.repo_config(app.repo.key), {"toolprune": "propose"})
            ctx.settings = runtime.settings(app.env, app.repo)
            say_rows([("kept", "toolprune=propose is set here, so pruning waits for your word")])
    with ingest.exclusive(ctx):
        ingest.reconcile(runtime, ctx, at_once=True)
    if known:
        say_rows([("", line) for line in history_summary(ctx)])
    say_rows([*setup_rows(ctx), *planned_rows(ctx)])
    return known


def _read_history(runtime: Runtime, ctx: Context) -> int:
    logs = history.logs_of(ctx)
    reading = progress("Reading history")
    imported = history.import_logs(runtime, ctx, logs, progress=reading, reconcile=False)
    known = sessions.ingested_count(ctx.store, ctx.repo.key, ctx.host.name)
    say_rows([("history", f"{known} session(s) in {ctx.repo.label}, {imported.sessions} new")])
    if imported.left_out:
        say_rows([("", f"{imported.left_out} not read, as te was off or was told to forget")])
    say_rows([("warning", problem) for problem in imported.problems])
    return known


def _rehearse(app: App, hosts: Sequence[Host]) -> None:
    say(f"would keep its launchers and records in {app.show(app.root.path)}")
    if not hosts:
        say("No agent with an installed adapter is on PATH, so nothing would be registered.")
    with rehearsal.copied_state(app.root, app.plugins) as runtime:
        for host in hosts:
            say(f"\n{host.info.title}")
            files = rehearsal.registered_files(host, app.env)
            say_rows([("would write", app.show(path)) for path in files])
            ctx = runtime.context(app.env, host, app.repo)
            _read_history(runtime, ctx)
            say_rows(preview_rows(ctx) or [("would prune", "nothing that the logs show")])
            say_rows(planned_rows(ctx))
            if file := host.settings_file(app.env, app.repo.checkout):
                say_rows([("", f"its settings for this folder go into {app.show(file.path)}")])
    say(
        "\nNothing was written. `te setup` also asks each agent for its tools, so it may find more "
        "to prune; in a terminal it asks first."
    )
