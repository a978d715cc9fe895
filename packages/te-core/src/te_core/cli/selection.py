"""The options that say which sessions a command covers, and opening those sessions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from te_core import config, repos
from te_core.accounting.pricing import Prices
from te_core.cli.app import App, progress, say
from te_core.cli.named_logs import named_logs
from te_core.context import Context
from te_core.model import Refusal
from te_core.reports.selection import Selected, Selection
from te_core.store import SessionRecord, sessions

F = TypeVar("F", bound=Callable[..., object])
DAY = click.DateTime(["%Y-%m-%d", "%Y%m%d"])


def selection_options(command: F) -> F:
    for option in (
        click.option("--since", type=DAY, metavar="DATE", help="From this day on: 2026-01-31."),
        click.option("--all", "everywhere", is_flag=True, help="Every repository."),
        click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path)),
    ):
        command = option(command)
    return command


def settings_of(app: App) -> config.Settings:
    return config.load(app.root.config_layers(app.repo.key), app.env)


def select(app: App, paths: Sequence[Path], everywhere: bool, selection: Selection) -> Selected:
    """The logs at `paths`, or else the stored sessions. Warnings are printed."""
    if paths and everywhere:
        raise click.UsageError("--all cannot be used with paths")
    found = _named(app, paths, selection) if paths else _stored(app, everywhere, selection)
    for warning in (*found.prices.warnings, *found.warnings):
        say(f"warning: {warning}", err=True)
    return found


def refuse_unread(selected: Selected) -> None:
    if selected.problems:
        raise Refusal("\n".join(["these logs were left out:", *selected.problems]))


def _named(app: App, paths: Sequence[Path], selection: Selection) -> Selected:
    from te_core.reports.from_logs import read_logs

    names = [path.name or str(path) for path in paths]
    return read_logs(
        f"{', '.join(names[:3])}{', …' if names[3:] else ''} ({app.host.name})",
        app.host,
        named_logs(app.host, paths),
        Prices.load(app.root),
        selection,
        label=lambda cwd: repos.identify(Path(cwd), app.env).label,
        progress=progress("Reading logs"),
    )


def _stored(app: App, everywhere: bool, selection: Selection) -> Selected:
    from te_core.accounting.accounts import Scope
    from te_core.reports.from_store import read_store

    runtime, host = app.runtime(), app.named_host

    def context_of(newest: SessionRecord) -> Context | None:
        """None if the agent's adapter has since been removed: its costs still count."""
        repo = app.repo if newest.repo == app.repo.key else runtime.repository_of(newest, app.env)
        try:
            return runtime.context(app.env, app.plugins.host(newest.host), repo)
        except Refusal:
            return None

    if any(sessions.awaiting_recount(runtime.store, each.name) for each in app.hosts):
        say("note: an earlier release counted some sessions; `te sync` corrects them", err=True)
    title = "every repository" if everywhere else app.repo.label
    return read_store(
        f"{title} ({host.name})" if host else title,
        runtime.store,
        Scope(repo="" if everywhere else app.repo.key, host=host.name if host else ""),
        Prices.load(app.root),
        selection,
        context_of,
    )
