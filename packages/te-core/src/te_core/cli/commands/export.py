"""`te export`."""

from __future__ import annotations

import platform
from datetime import date
from pathlib import Path

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.cli.selection import day_options, is_export, refuse_unread, select
from te_core.model import Refusal
from te_core.reports import exports
from te_core.reports.reading import Detail
from te_core.reports.report import build
from te_core.reports.selection import Selection
from te_core.repos import Basis
from te_core.safe_files import write_atomic
from te_core.text import plural


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--all", "everywhere", is_flag=True, help="Every repository.")
@day_options
@click.option("--person", default="", metavar="NAME", help="Your name; else the file's is used.")
@json_option
@pass_app
def command(
    app: App,
    file: Path,
    everywhere: bool,
    since: date | None,
    until: date | None,
    person: str,
    as_json: bool,
) -> None:
    """Write your figures to a file, with no prompt, path or command.

    `te report FILE... --by person` adds up several people's.
    """
    if file.exists() and not is_export(file) and (not file.is_file() or file.stat().st_size):
        raise Refusal(f"{file} exists and is no earlier export; name another file")
    if not file.parent.is_dir():
        raise Refusal(f"there is no folder {file.parent}")
    found = select(app, (), everywhere, Selection(since=since, until=until, detail=Detail.TOTALS))
    sql = "SELECT label FROM repos WHERE basis IN (?, ?)"
    rows = app.runtime().store.rows(sql, Basis.REMOTE.value, Basis.VARIABLE.value)
    origin = f"{platform.node()} {app.root.path}"
    write_atomic(file, exports.render(found, origin, person, {label for (label,) in rows}))
    report = build(found.sessions, found.prices, why=False)
    if as_json:
        usd = round(report.totals.dollars, 6)
        say_json({"file": str(file), "sessions": report.session_count, "cost_usd": usd})
    else:
        sessions = plural(report.session_count, "session")
        say(f"wrote {app.show(file)}: {sessions} in {found.title}, {report.totals.shown}")
        for note in found.notes:
            say(note)
    refuse_unread(found)
