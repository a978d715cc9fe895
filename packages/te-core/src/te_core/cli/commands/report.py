"""`te report`."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.cli.selection import refuse_unread, select, selection_options, settings_of
from te_core.config import Settings
from te_core.model import Refusal
from te_core.reports import documents
from te_core.reports.report import GROUPS, build
from te_core.reports.selection import Selection
from te_core.reports.suggestions import advise

PAGE_ENDINGS = (".html", ".htm")


@click.command("report")
@selection_options
@click.option("--by", type=click.Choice(GROUPS), help="Only this table, with all its rows.")
@click.option("--sample", is_flag=True, help="Report on an invented history instead.")
@click.option(
    "--html",
    "page",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write one offline page with charts.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print a row for each session, day and model.")
@json_option
@pass_app
def command(
    app: App,
    paths: tuple[Path, ...],
    everywhere: bool,
    since: datetime | None,
    by: str | None,
    sample: bool,
    page: Path | None,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Show what sessions cost, why, and what would save most.

    It covers every agent's ingested sessions in this repository. With PATHS (logs or folders of
    them, of the agent that --host names) it reads just those, and stores nothing.
    """
    if as_csv and as_json:
        raise click.UsageError("choose one of --csv and --json")
    if sample and (paths or everywhere or since):
        raise click.UsageError("--sample cannot be used with paths, --all or --since")
    # In `--html a.jsonl b.jsonl`, the first log is taken for the page.
    if page and page.suffix.lower() not in PAGE_ENDINGS and page.is_file() and page.stat().st_size:
        raise Refusal(f"{page} exists and is no .html file; --html takes the page to write")
    if sample:
        from te_core.reports.sample import sample as invented

        found = invented()
    else:
        advised = bool(page) or as_json or not (as_csv or by)
        found = select(app, paths, everywhere, Selection(since=since, replays=advised))
    report = build(found.sessions, found.prices, found.overhead)
    advice = advise(found.histories, Settings() if sample else settings_of(app), found.prices)
    if page:
        from te_core.reports.page import write_page

        write_page(page, found, report, advice)
        say(f"wrote {app.show(page)}", err=as_json or as_csv)
    if as_json:
        warnings = [*found.prices.warnings, *found.warnings, *found.problems]
        say_json(documents.report_json(report, advice, warnings))
    elif as_csv:
        click.echo(documents.report_csv(report, by), nl=False)
    elif not report.sessions:
        hint = "" if since or paths else " `te history import` reads the agents' logs."
        say(f"No sessions to report on in {found.title}.{hint}")
    elif not page:
        from te_core.reports.terminal import print_report

        print_report(found, report, advice, by)
    refuse_unread(found)
