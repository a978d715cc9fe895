"""`te limits`."""

from __future__ import annotations

from datetime import date

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.cli.selection import day_options, select
from te_core.reports import limits
from te_core.reports.reading import Detail
from te_core.reports.selection import Selection

NONE = """\
No limit of a subscription was reported by {who}{when}.
Not every agent does, and some only in sessions that begin after `te setup`.
An API key has no such limits, and te never works one out from tokens."""


@click.command("limits")
@click.option("--all", "every", is_flag=True, help="Every window, not only the latest.")
@day_options
@click.option("--full", is_flag=True, help="Show every session, not only the largest.")
@json_option
@pass_app
def command(
    app: App, every: bool, since: date | None, until: date | None, full: bool, as_json: bool
) -> None:
    """Show what used up a subscription's 5-hour and weekly limits.

    Each window is shown as its agent last reported it, with the sessions of every repository
    during which it rose. --since, --until and --all show earlier windows.
    """
    if since and until and since > until:
        raise click.UsageError(f"--since {since} is after --until {until}")
    period = Selection(since=since, until=until) if every or since or until else None
    found = select(app, (), True, Selection(detail=Detail.TOTALS), warn=False)
    store, now = app.runtime().store, app.runtime().clock()
    shown = [one for host in app.hosts for one in limits.windows_of(host, found, store, period)]
    for warning in (warnings := [*found.prices.warnings, *found.problems]):
        say(f"warning: {warning}", err=True)
    if as_json:
        say_json({"windows": [limits.as_json(one, now) for one in shown], "warnings": warnings})
    elif shown:
        limits.print_windows(shown, now, full)
    else:
        who = app.named_host.info.title if app.named_host else "any agent"
        say(NONE.format(who=who, when=" in those days" if since or until else ""))
