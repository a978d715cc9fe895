"""`te repos`."""

from __future__ import annotations

import sys
import time
from typing import Any

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json, say_rows
from te_core.model import Refusal
from te_core.repos import Basis, Repository
from te_core.runtime import history, upkeep


@click.group("repos", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the repositories that have been learned from, this one first."""
    if context.invoked_subcommand:
        return
    app = context.ensure_object(App)
    listed = _listing(app)
    if as_json:
        say_json({"repos": listed})
        return
    for repo in listed:
        counts = ", ".join(f"{host} {count}" for host, count in repo["sessions"].items())
        last = repo["last_active"]
        say(f"{repo['label']} ({repo['key']}){' <- current' if repo['current'] else ''}")
        say_rows(
            [
                ("identified", f"by {repo['identified_by']}"),
                ("sessions", counts or "none yet"),
                (
                    "last active",
                    time.strftime("%Y-%m-%d %H:%M", time.localtime(last)) if last else "-",
                ),
                ("checkouts", ", ".join(map(app.show, repo["checkouts"]))),
            ]
        )


@command.command()
@pass_app
def migrate(app: App) -> None:
    """Re-file sessions under the key that their folder has now, say after adding a remote."""
    say(f"{history.refile(app.runtime(write=True), app.env)} session(s) re-filed")


@command.command()
@click.argument("name", required=False)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@pass_app
def forget(app: App, name: str | None, yes: bool) -> None:
    """Erase all that is stored about this repository, or the one with key or label NAME."""
    runtime = app.runtime(write=True)
    listed = _listing(app)
    chosen = (
        [repo for repo in listed if name in (repo["key"], repo["label"])] if name else listed[:1]
    )
    if len(chosen) != 1:
        raise Refusal(f"{len(chosen)} repositories are called {name!r}; give a key from `te repos`")
    (repo,) = chosen
    if not yes and sys.stdin.isatty():
        click.confirm(f"Erase what was learned about {repo['label']}?", abort=True)
    upkeep.forget(runtime, repo["key"])
    say(f"erased {repo['label']}; `te toolprune restore` takes out what is pruned in a checkout")


def _listing(app: App) -> list[dict[str, Any]]:
    store = app.runtime().store
    known = {app.repo.key: app.repo}
    for key, label, identity, basis in store.rows("SELECT * FROM repos"):
        known.setdefault(key, Repository(key, label, identity, Basis(basis), app.repo.checkout))
    listed: list[dict[str, Any]] = []
    for key, repo in known.items():
        sql = (
            "SELECT host, sum(coalesce(members, 1)), max(last_active) FROM sessions "
            "WHERE repo = ? GROUP BY host"
        )
        hosts = store.rows(sql, key)
        used = store.rows("SELECT DISTINCT checkout FROM sessions WHERE repo = ?", key)
        here = [str(repo.checkout)] if repo is app.repo else []
        listed.append(
            {
                "label": repo.label,
                "key": key,
                "current": repo is app.repo,
                "identified_by": repo.how,
                "sessions": {row[0]: row[1] for row in hosts},
                "last_active": max((row[2] for row in hosts), default=None),
                "checkouts": sorted({*here, *(row[0] for row in used)}),
            }
        )
    return sorted(listed, key=lambda repo: (not repo["current"], -(repo["last_active"] or 0)))
