"""`te repos`."""

from __future__ import annotations

import json
import sys
import time
from typing import Any

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json, say_rows
from te_core.model import Refusal
from te_core.repos import Basis, Repository
from te_core.runtime import history, upkeep
from te_core.store import merges, sessions


@click.group("repos", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List the repositories that te knows, this one first."""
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
                *([("merged into", repo["merged_into"])] if repo["merged_into"] else []),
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
@click.argument("names", nargs=-1, required=True)
@click.option(
    "--into", metavar="NAME", help="The repository that they belong to.  [default: this one]"
)
@pass_app
def merge(app: App, names: tuple[str, ...], into: str | None) -> None:
    """Count the repositories NAMES as part of another in reports, such as its deleted worktrees."""
    listed = _listing(app)
    target, *others = (_called(listed, name) for name in (into, *names))
    store = app.runtime(write=True).store
    if target["current"]:
        sessions.remember(store, app.repo)
    for repo in others:
        if repo is target:
            raise Refusal(f"{repo['label']} cannot be merged into itself")
        merges.merge(store, repo["key"], target["key"])
        say(f"{repo['label']} now counts as {target['label']}; `te repos split` undoes that")


@command.command()
@click.argument("name", required=False)
@pass_app
def split(app: App, name: str | None) -> None:
    """Undo the merges of this repository, or of the one with key or label NAME."""
    repo = _called(_listing(app), name)
    merges.split(app.runtime(write=True).store, repo["key"])
    say(f"{repo['label']} counts by itself")


@command.command()
@click.argument("name", required=False)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@pass_app
def forget(app: App, name: str | None, yes: bool) -> None:
    """Erase all that is stored about this repository, or the one with key or label NAME."""
    runtime = app.runtime(write=True)
    repo = _called(listed := _listing(app), name)
    if not yes and sys.stdin.isatty():
        click.confirm(f"Erase what was learned about {repo['label']}?", abort=True)
    keys = merges.together(runtime.store, repo["key"])
    merges.split(runtime.store, repo["key"])
    checkouts = {one["key"]: one["checkouts"] for one in listed}
    kept: dict[str, object] = {}
    for key in keys if keys[0] == repo["key"] else [repo["key"]]:
        kept |= upkeep.forget(runtime, key, checkouts.get(key, ()))
    say(f"erased {repo['label']}; `te toolprune restore` takes out what is pruned in a checkout")
    if kept:
        say(f"kept the settings that switch something off: {json.dumps(kept)}")


def _called(listed: list[dict[str, Any]], name: str | None) -> dict[str, Any]:
    """The repository with this key or label, or with no name the current one."""
    chosen = [r for r in listed if name in (r["key"], r["label"])] if name else listed[:1]
    if len(chosen) != 1:
        raise Refusal(f"{len(chosen)} repositories are called {name!r}; give a key from `te repos`")
    return chosen[0]


def _listing(app: App) -> list[dict[str, Any]]:
    store = app.runtime().store
    merged = merges.load(store)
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
                "merged_into": merged.get(key),
                "sessions": {row[0]: row[1] for row in hosts},
                "last_active": max((row[2] for row in hosts), default=None),
                "checkouts": sorted({*here, *(row[0] for row in used)}),
            }
        )
    return sorted(listed, key=lambda repo: (not repo["current"], -(repo["last_active"] or 0)))
