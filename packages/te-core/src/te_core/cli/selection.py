"""The options that say which sessions a command covers, and opening those sessions."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
from attrs import evolve

from te_core.accounting.pricing import Prices
from te_core.cli.app import App, progress, say
from te_core.model import Log, Refusal
from te_core.reports.periods import today
from te_core.reports.reading import Detail
from te_core.reports.selection import Selected, Selection
from te_core.repos import told_apart
from te_core.text import plural

if TYPE_CHECKING:
    from te_core.accounting.accounts import Scope
    from te_core.config import Settings
    from te_core.context import Context
    from te_core.hosts import Host
    from te_core.runtime.figures import CaughtUp
    from te_core.runtime.services import Runtime
    from te_core.store import SessionRecord

F = TypeVar("F", bound=Callable[..., object])
_DATE = click.DateTime(["%Y-%m-%d", "%Y%m%d"])


def _day(text: str) -> date:
    """A date, or the first of the last so many days or weeks."""
    if span := re.fullmatch(r"([1-9]\d{0,3})([dw])", text):
        return today() - timedelta(int(span[1]) * (7 if span[2] == "w" else 1) - 1)
    with contextlib.suppress(click.BadParameter):
        return _DATE.convert(text, None, None).date()
    raise click.BadParameter(f"{text!r} is no date (2026-01-31), nor days or weeks (7d, 2w)")


def day_options(command: F) -> F:
    until = click.option("--until", type=_day, metavar="DATE", help="Up to and including this day.")
    since = click.option(
        "--since", type=_day, metavar="DATE", help="From this day on: 2026-01-31, 7d or 2w."
    )
    return since(until(command))


def selection_options(command: F) -> F:
    everywhere = click.option("--all", "everywhere", is_flag=True, help="Every repository.")
    paths = click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
    return paths(everywhere(day_options(command)))


def settings_of(app: App, everywhere: bool = False) -> Settings:
    """Those of this repository, or those that hold for every repository."""
    from te_core import config

    if everywhere:
        return config.load([app.root.config], app.env)
    return config.in_repository(app.root, app.repo, app.env)


def select(
    app: App, paths: Sequence[Path], everywhere: bool, selection: Selection, *, warn: bool = True
) -> Selected:
    """The logs at `paths`, or else the user's own sessions. With `warn`, warnings are printed."""
    if paths and everywhere:
        raise click.UsageError("--all cannot be used with paths")
    if selection.since and selection.until and selection.since > selection.until:
        raise click.UsageError(f"--since {selection.since} is after --until {selection.until}")
    found = _named(app, paths, selection) if paths else _stored(app, everywhere, selection)
    for warning in (*found.prices.warnings, *found.warnings) if warn else ():
        say(f"warning: {warning}", err=True)
    return found


def refuse_unread(selected: Selected) -> None:
    if selected.problems:
        raise Refusal("\n".join(["these logs were left out:", *selected.problems]))


def up_to_date(
    app: App, everywhere: bool, *, sources: bool = False
) -> tuple[Runtime, Scope, CaughtUp]:
    """Read what is new in the agents' logs. Returns where the figures are, and which are meant."""
    from te_core.accounting.accounts import Scope
    from te_core.runtime.figures import catch_up
    from te_core.store import merges

    keys = () if everywhere else merges.together(app.runtime().store, app.repo.key)
    runtime, caught_up = catch_up(
        *(app.runtime(), app.env, app.hosts, app.repo),
        keys=keys,
        writable=lambda: app.runtime(write=True),
        progress=progress("Reading logs"),
        sources=sources,
    )
    host = app.named_host.name if app.named_host else ""
    return runtime, Scope(repo=keys[0] if keys else "", merged=keys[1:], host=host), caught_up


def _named(app: App, paths: Sequence[Path], selection: Selection) -> Selected:
    """Logs, and the files of `te export`. A folder that holds such files stands for them."""
    inside = {path: sorted(path.glob("*.json")) if path.is_dir() else [path] for path in paths}
    files = {path: list(filter(is_export, own)) for path, own in inside.items()}
    found = _logs(app, [path for path in paths if not files[path]], selection)
    if not any(files.values()):
        return found
    from te_core.reports.exports import added_to

    exported = [file for own in files.values() for file in own]
    title = f"{plural(len(exported), 'export')}{f' and {found.title}' if found.sessions else ''}"
    return evolve(added_to(found, exported), title=title)


def is_export(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'"tokeneconomizer-export/' in file.read(256).replace(b"\0", b"")


def _logs(app: App, paths: Sequence[Path], selection: Selection) -> Selected:
    from te_core.cli.named_logs import logs_of_any_agent
    from te_core.reports.from_logs import read_logs
    from te_core.reports.reading import Job
    from te_core.worktrees import Repositories

    logs = logs_of_any_agent(
        (lambda: app.hosts) if app.named_host else app.plugins.one_by_one, paths
    )
    repositories = Repositories((log for own in logs.values() for log in own), app.env)
    found = (repositories.of(log) for own in logs.values() for log in own)
    labels = told_apart({repo.key: repo.label for repo in found})
    names, agents = [path.name or str(path) for path in paths], (host.name for host in logs)
    return read_logs(
        f"{', '.join(names[:3])}{', …' if names[3:] else ''} ({', '.join(agents)})",
        [Job(host=host, log=log) for host, own in logs.items() for log in own],
        Prices.load(app.root),
        selection,
        label=lambda log: labels[repositories.of(log).key],
        progress=progress("Reading logs"),
    )


def _stored(app: App, everywhere: bool, selection: Selection) -> Selected:
    from te_core.reports.from_store import read_store
    from te_core.runtime.opt_outs import Screen
    from te_core.store import sessions

    sources = selection.detail is Detail.SOURCES
    runtime, scope, caught_up = up_to_date(app, everywhere, sources=sources)

    def context_of(newest: SessionRecord) -> Context | None:
        """None if the agent's adapter has since been removed: its costs still count."""
        repo = app.repo if newest.repo == app.repo.key else runtime.repository_of(newest, app.env)
        try:
            return runtime.context(app.env, app.plugins.host(newest.host), repo)
        except Refusal:
            return None

    hosts = {host.name: host for host in app.hosts}
    screens: dict[tuple[str, bool], Screen] = {}

    def logs_of(session: SessionRecord) -> list[tuple[Host, Log]]:
        logs = caught_up.logs.get((session.host, session.session_id), [])
        if not logs and session.log_path and os.path.exists(session.log_path):  # it was imported
            logs = [Log(session_id=session.session_id, path=session.log_path)]
        if not logs or session.host not in hosts:
            return []
        was_imported = bool(session.folded_at) and not session.live
        if (key := (session.repo, was_imported)) not in screens:
            repo = runtime.repository_of(session, app.env)
            ctx = runtime.context(app.env, hosts[session.host], repo)
            screens[key] = Screen(ctx, with_forgotten=was_imported)
        readable = (screens[key].readable(session.host, log, session) for log in logs)
        return [(hosts[session.host], log) for log in readable if log]

    if any(sessions.awaiting_recount(runtime.store, each.name) for each in app.hosts):
        say("note: an earlier release counted some sessions; `te sync` corrects them", err=True)
    title = "every repository" if everywhere else app.repo.label
    found = read_store(
        f"{title} ({scope.host})" if scope.host else title,
        *(runtime.store, scope, Prices.load(app.root), selection, context_of, caught_up.tails),
        logs_of=logs_of,
    )
    notes = []
    if caught_up.left_out:
        notes.append(
            f"Not read, as te was off or was told to forget: {plural(caught_up.left_out, 'log')}."
        )
    if caught_up.elsewhere:
        notes.append(f"--all adds {plural(caught_up.elsewhere, 'session')} in other repositories.")
    warnings = [*found.warnings, *caught_up.warnings]
    return evolve(found, problems=caught_up.problems, warnings=warnings, notes=notes)
