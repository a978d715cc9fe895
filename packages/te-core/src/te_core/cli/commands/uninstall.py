"""`te uninstall`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

import click

from te_core import repos
from te_core.cli.app import App, pass_app, say
from te_core.model import Refusal
from te_core.ownership import Ownership
from te_core.runtime import former_roots, installed, marketplace, setup


@click.command("uninstall")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--purge", is_flag=True, help="Also erase all that has been learned.")
@pass_app
def command(app: App, yes: bool, purge: bool) -> None:
    """Take everything of ours out of the agents' and checkouts' settings."""
    named = app.named_host
    if purge and named and (others := sorted(installed.since(app.root).keys() - {named.name})):
        raise Refusal(f"--purge erases what {', '.join(others)} still use(s); leave out --host")
    if purge and not yes and sys.stdin.isatty():
        click.confirm(f"Erase all that is stored in {app.show(app.root.path)}?", abort=True)
    app.root.require_writable()
    everything = named is None or purge
    problems = _gather(app)
    missing = Ownership(app.root.path).missing_checkouts()
    files, left = setup.unregister(app.root, app.hosts, app.env, everything=everything)
    problems += left
    for path in files:
        say(f"took ours out of {app.show(path)}")
    for host in app.hosts:
        try:
            if marketplace.remove(host, app.env):
                say(f"removed the plugin from {host.info.title}")
        except Refusal as refusal:
            problems.append(f"{host.info.title}: {refusal}")
    for folder in missing:
        say(f"{app.show(folder)} is gone. If it was moved, run `te uninstall` there too.")
    if problems:
        raise Refusal("\n".join([*problems, "mend that, and run `te uninstall` again"]))
    if purge:
        setup.purge(app.root)
    what = "erased" if purge else f"kept in {app.show(app.root.path)}"
    say(f"TokenEconomizer is uninstalled{f' from {named.info.title}' if named else ''}.")
    say(f"What it learned is {what}.")


def _gather(app: App) -> list[str]:
    """Take over what was written under another root or path. Returns what could not be."""
    here = app.repo.checkout
    steps: list[Callable[[], None]] = [
        *(partial(former_roots.take_over, app.root, host, app.env) for host in app.hosts),
        *(Ownership(app.root.path, path).adopt for path in (here, *repos.linked_worktrees(here))),
    ]
    problems = []
    for step in steps:
        try:
            step()
        except (Refusal, OSError) as error:
            problems.append(str(error))
    return problems
