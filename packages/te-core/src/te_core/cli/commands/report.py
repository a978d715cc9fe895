"""`te report`, and the screen of `te` alone."""

from __future__ import annotations

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click
from attrs import evolve

from te_core.cli.app import App, json_option, pass_app, say, say_json, working
from te_core.cli.selection import refuse_unread, select, selection_options, settings_of
from te_core.model import Refusal
from te_core.reports import documents
from te_core.reports.reading import Detail
from te_core.reports.report import CUTS, Report, build
from te_core.reports.selection import Selected, Selection
from te_core.text import dollars, plural

if TYPE_CHECKING:
    from te_core.config import Settings
    from te_core.reports.advice import Advice
    from te_core.reports.overview import Overview

PAGE_ENDINGS = (".html", ".htm")


@click.command("report")
@selection_options
@click.option("--by", type=click.Choice(CUTS), help="Only this table. A block is 5 hours.")
@click.option("--sample", is_flag=True, help="Report on an invented history instead.")
@click.option(
    "--html",
    "page",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write one offline page with charts.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print a row for each session, day and model.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--fail-over", type=float, metavar="USD", help="Exit with 1 if the cost is higher.")
@json_option
@pass_app
def command(
    app: App,
    paths: tuple[Path, ...],
    everywhere: bool,
    since: date | None,
    until: date | None,
    by: str | None,
    sample: bool,
    page: Path | None,
    as_csv: bool,
    markdown: bool,
    fail_over: float | None,
    as_json: bool,
) -> None:
    """Show what sessions cost, why, and what would save most.

    It covers every agent's sessions in this repository, and first reads what is new in their logs.
    With PATHS (any agents' logs, files of `te export`, or folders of them) it reads just those,
    and stores nothing.
    """
    if as_csv + as_json + markdown > 1:
        raise click.UsageError("choose one of --csv, --markdown and --json")
    if sample and (paths or everywhere or since or until):
        raise click.UsageError("--sample cannot be used with paths, --all, --since or --until")
    if fail_over is not None and not fail_over >= 0:
        raise click.UsageError("--fail-over takes dollars, from 0 up")
    # In `--html a.jsonl b.jsonl`, the first log is taken for the page.
    if page and page.suffix.lower() not in PAGE_ENDINGS and page.is_file() and page.stat().st_size:
        raise Refusal(f"{page} exists and is no .html file; --html takes the page to write")
    advised = bool(page) or as_json or markdown or not (as_csv or by)
    if sample:
        from te_core.reports.sample import sample as invented

        found = invented()
    else:
        detail = Detail.REPLAYS if advised else Detail.TOTALS
        found = select(app, paths, everywhere, Selection(since=since, until=until, detail=detail))
    report = build(found.sessions, found.prices, found.overhead, why=advised)
    if advised:
        advice, lead = _advised(app, found, report, everywhere, afresh=as_json)
    if page:
        from te_core.reports.page import render

        page.write_text(render(found, report, advice, lead), encoding="utf-8")
        say(f"wrote {app.show(page)}", err=as_json or as_csv or markdown)
    if as_json:
        from te_core.reports.suggestions import under_lean

        warnings = [*found.prices.warnings, *found.warnings, *found.problems]
        lean = under_lean(found.histories, _settings(app, found, everywhere), found.prices)
        say_json(documents.report_json(report, advice, lean, warnings, lead.periods))
    elif as_csv:
        click.echo(documents.report_csv(report, by), nl=False)
    elif markdown:
        from te_core.reports.markdown import render as in_markdown

        click.echo(in_markdown(found, report, advice, lead, by), nl=False)
    elif not report.sessions:
        say(" ".join([f"No sessions to report on in {found.title}.", *found.notes]))
    elif not page:
        from te_core.reports import terminal

        if by:
            terminal.print_cut(found, report, by)
        else:
            terminal.print_report(found, report, advice, lead)
    refuse_unread(found)
    if fail_over is not None and round(report.totals.dollars, 6) > fail_over:
        raise Refusal(f"{report.totals.shown} is over the limit of {dollars(fail_over)}")


def first_screen(app: App) -> None:
    from te_core.reports.terminal import print_overview

    found = select(app, (), True, Selection(), warn=False)
    if warnings := [*found.prices.warnings, *found.warnings]:
        said = f"{plural(len(warnings), 'warning')} about logs or prices: see `te report --all`"
        found = evolve(found, notes=[*found.notes, f"{said}."])
    report = build(found.sessions, found.prices, found.overhead)
    if report.sessions:
        _, lead = _advised(app, found, report, everywhere=True)
        print_overview(found, report, lead, "More: te report --all, te --help")
    else:
        agents = (
            ", ".join(host.info.title for host in app.hosts) or "any agent: no adapter is installed"
        )
        say(" ".join(found.notes) or f"No session was found of {agents}.")
        say("`te report --sample` shows an invented history, and `te --help` every command.")
    refuse_unread(found)


def _advised(
    app: App, found: Selected, report: Report, everywhere: bool, afresh: bool = False
) -> tuple[Advice, Overview]:
    from te_core.reports.advice import remembered
    from te_core.reports.overview import overview
    from te_core.reports.periods import today
    from te_core.runtime import fingerprints, installed

    settings = _settings(app, found, everywhere)
    is_own = found.saved is not None  # named logs may be anybody's
    set_up = installed.since(app.root)
    not_set_up = {
        host.name
        for host in (history.host for history in found.histories if is_own)
        if not set_up or (host.name not in set_up and host.is_present(app.env))
    }

    def work_out() -> Advice:
        from te_core.reports.scoping import fitted_advice

        with working("Working out what would save most"):
            given = (found.histories, settings, found.prices)
            return fitted_advice(*given, everywhere=everywhere, not_set_up=not_set_up)

    if afresh or not is_own:
        advice = work_out()
    else:
        each = sorted(
            repr((h.host.name, h.version, h.pruned_now, h.settings, h.models, h.tool_state))
            for h in found.histories
        )
        scope = (found.title, everywhere or app.repo.key, found.selection, sorted(not_set_up))
        basis = (fingerprints.of_installation(), found.prices, settings, scope, each)
        advice = remembered(app.root.advice, repr(basis), report.totals.requests, work_out)
    return advice, overview(found, report, advice, today())


def _settings(app: App, found: Selected, everywhere: bool) -> Settings:
    """The invented history is that of a person who has set nothing."""
    from te_core.config import Settings

    return Settings() if found.is_invented else settings_of(app, everywhere)
