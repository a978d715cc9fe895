"""`te session`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.cli.selection import select
from te_core.model import Refusal
from te_core.reports import session_output, view
from te_core.reports.from_logs import read_logs
from te_core.reports.reading import Detail, Job
from te_core.reports.report import SessionCost, build
from te_core.reports.selection import Selected, Selection
from te_core.reports.session_story import story_of
from te_core.reports.titles import title_of
from te_core.runtime.history import own_logs
from te_core.text import one_line, plural

CHOICES_SHOWN = 10


@click.command("session")
@click.argument("name", metavar="[ID]", default="")
@click.option("--full", is_flag=True, help="Show every row, not only the dearest.")
@json_option
@pass_app
def command(app: App, name: str, full: bool, as_json: bool) -> None:
    """Show what one session cost, and why.

    ID is any unique start of its id, or the path of its log. By default it is the agent's own
    session, or else the latest in this repository, or else the latest of all.
    Text is read from the log and masked. None of it is stored.
    """
    if os.path.isfile(name):
        found = select(app, [Path(name)], False, Selection(), warn=False)
        session = _latest(found, found.sessions)
    else:
        found = select(app, (), True, Selection(detail=Detail.TOTALS), warn=False)
        found, session = _named(app, found, name) if name else (found, _current(app, found))
    story = story_of(found, session)
    gone = ["Its log is gone or kept out, so only the stored figures are shown."] * (
        not session.logs
    )
    for warning in (warnings := [*found.prices.warnings, *story.warnings]):
        say(f"warning: {warning}", err=True)
    if as_json:
        say_json(session_output.as_json(story, [*warnings, *gone]))
    else:
        prices = view.price_lines(build([session], found.prices, why=False), found.prices)
        session_output.print_story(story, [*prices, *gone], full)


def _current(app: App, found: Selected) -> SessionCost:
    single = [session for session in found.sessions if session.members is None and session.spending]
    own = {app.env.get("TE_SESSION"), *(host.shell_session(app.env) for host in app.hosts)}
    return _latest(
        found,
        [session for session in single if session.session_id in own]
        or [session for session in single if session.repository == app.repo.label]
        or single,
    )


def _latest(found: Selected, sessions: Sequence[SessionCost]) -> SessionCost:
    if not sessions:
        raise Refusal(" ".join(["no session was found.", *found.notes, *found.problems]))
    hours = {s: max((row.group.hour for row in s.spending), default=0) for s in sessions}
    hour = max(hours.values())
    last = [session for session in sessions if hours[session] == hour]
    return max(last, key=lambda s: max((charge.at for charge in found.charges(s)), default=0))


def _named(app: App, found: Selected, name: str) -> tuple[Selected, SessionCost]:
    start, _, end = name.replace("...", "…").partition("…")  # as lists shorten an id

    def fits(session_id: str) -> bool:
        return session_id.startswith(start) and session_id.endswith(end)

    fitting = [s for s in found.sessions if s.members is None and fits(s.session_id)]
    if not fitting:  # the store may have it only in a sum of old sessions, or not at all
        logs = [(host, log) for host in app.hosts for log in own_logs(host, app.env)]
        jobs = [Job(host=host, log=log) for host, log in logs if fits(log.session_id)]
        found = read_logs(
            name, jobs, found.prices, Selection(), label=lambda log: log.cwd, progress=iter
        )
        fitting = list(found.sessions)
    fitting = [session for session in fitting if session.session_id == name] or fitting
    if len(fitting) == 1:
        return found, fitting[0]
    if not fitting:
        hint = "`te report --all --by session` lists them"
        raise Refusal("\n".join([f"no session's id starts with {name!r}; {hint}", *found.problems]))
    choices = (
        f"  {one_line(s.session_id, 80)}  {s.agent}  {s.day}  {one_line(title_of(s.logs), 40)}"
        for s in fitting[:CHOICES_SHOWN]
    )
    heading = f"{name!r} fits {plural(len(fitting), 'session')}; give more of the id, or --host:"
    raise Refusal("\n".join([heading, *choices]))
