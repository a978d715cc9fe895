"""`te history`."""

from __future__ import annotations

from pathlib import Path

import click

from te_core import damage
from te_core.cli.app import App, json_option, pass_app, progress, say, say_json
from te_core.cli.named_logs import named_logs
from te_core.hosts import Host
from te_core.model import Log, Refusal
from te_core.repos import Repository
from te_core.runtime import history
from te_core.text import plural


@click.group("history")
def command() -> None:
    """Learn from earlier sessions."""


@command.command("import")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--all", "everywhere", is_flag=True, help="Every repository's, not only this one's.")
@click.option(
    "--relearn", is_flag=True, help="Read known logs again, for mechanisms switched on since."
)
@json_option
@pass_app
def import_(
    app: App, paths: tuple[Path, ...], everywhere: bool, relearn: bool, as_json: bool
) -> None:
    """Read the agents' logs of this repository, or those at PATHS, oldest first.

    No model is called, and a log that was read before is not counted again. Sessions that ran
    with te off are never read. What was forgotten is, except with --all.
    """
    if paths and everywhere:
        raise click.UsageError("--all cannot be used with paths")
    runtime = app.runtime(write=True)
    counts: dict[str, int] = {}
    problems: list[str] = []
    damaged: list[damage.Damage] = []
    left_out = 0
    for host in [app.host] if paths else app.hosts:
        for repo, logs in _logs(app, host, paths, everywhere).items():
            ctx = runtime.context(app.env, host, repo)
            done = history.import_logs(
                *(runtime, ctx, logs),
                progress=progress(host.info.title),
                again=relearn,
                with_forgotten=not everywhere,
            )
            left_out += done.left_out
            counts[host.name] = counts.get(host.name, 0) + done.sessions
            problems += done.problems
            damaged += done.damage
    warnings = damage.warnings(damaged)
    for warning in warnings:
        say(f"warning: {warning}", err=True)
    if as_json:
        imported = {"imported": sum(counts.values()), "hosts": counts, "left_out": left_out}
        say_json(imported | {"problems": problems, "warnings": warnings})
    else:
        parts = ", ".join(f"{name} {count}" for name, count in counts.items())
        say(f"{sum(counts.values())} session(s) imported" + (f" ({parts})" if parts else ""))
        if left_out:
            say(f"Not read, as te was off or was told to forget: {plural(left_out, 'log')}.")
    if problems:
        raise Refusal("\n".join(problems))


def _logs(
    app: App, host: Host, paths: tuple[Path, ...], everywhere: bool
) -> dict[Repository, list[Log]]:
    if everywhere:
        return history.logs_by_repository(host, app.env, app.runtime(write=True).store)
    if not paths:
        own = history.logs_of(app.context(write=True, host=host))
        return {app.repo: own} if own else {}
    return {app.repo: named_logs(host, paths)}
