"""`te tune`."""

from __future__ import annotations

import contextlib
import shutil
import sys
import textwrap
from collections.abc import Sequence
from functools import partial

import click
from attrs import astuple

from te_core import placements
from te_core.accounting.lever import AUTO, RISKS, Lever
from te_core.cli.app import App, in_terminal, json_option, pass_app, say, say_json
from te_core.cli.commands.config import set_
from te_core.cli.selection import select, settings_of
from te_core.hosts import Host
from te_core.levers import BY_KEY
from te_core.reports.reading import Detail
from te_core.reports.selection import Selection
from te_core.reports.tuning import Ranked, rank
from te_core.runtime import installed
from te_core.text import dollars, percent, plural


@click.command("tune")
@click.option("--all", "everywhere", is_flag=True, help="Every repository, also for --apply.")
@click.option("--apply", "names", multiple=True, metavar="NAME...", help="Turn these levers on.")
@click.argument("more", nargs=-1, metavar="")
@json_option
@pass_app
def command(
    app: App,
    everywhere: bool = False,
    names: tuple[str, ...] = (),
    more: tuple[str, ...] = (),
    as_json: bool = False,
) -> None:
    """Rank every lever by what it would have saved, and turn on those that you pick."""
    if more and not names:
        raise click.UsageError(f"to turn a lever on, run `te tune --apply {more[0]}`")
    if names:
        with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
            _turn_on([*names, *more], everywhere)
        if not as_json:
            return
    found = select(app, (), everywhere, Selection(detail=Detail.SOURCES))
    in_use = installed.since(app.root)
    hosts = [host for host in app.hosts if app.named_host or host.name in in_use]
    why_not = partial(_why_not, app)
    settings = settings_of(app, everywhere)
    ranking = rank(found.histories, settings, found.prices, harm=True, hosts=hosts, why_not=why_not)
    traces = [trace for history in found.histories for trace in history.traces]
    cost = sum(trace.cost.usd for trace in traces)
    if as_json:
        levers = [entry.as_json() for entry in ranking]
        say_json({"basis": "modelled", "sessions": len(traces), "cost_usd": cost, "levers": levers})
        return
    if not traces:
        say(f"There is no history in {found.title} to rank levers on.")
        return
    say(f"Levers for {found.title}, on {plural(len(traces), 'session')} costing {dollars(cost)}\n")
    _show(ranking)
    advised = [entry for entry in ranking if entry.is_advised]
    if not advised:
        say("No further lever would have saved anything on these sessions.")
    elif in_terminal():
        _offer(advised, everywhere)
    else:
        best = advised[0].lever.key.name
        say(f"Turn one on with `te tune{' --all' * everywhere} --apply {best}`.")


def _why_not(app: App, lever: Lever, host: Host) -> str:
    if why := lever.unavailable(host.info):
        return why
    ctx, key = app.context(host=host), lever.key.name
    if lever.on not in (None, AUTO) and placements.is_users(ctx, key, lever.on):
        return f"Your own value in {host.info.title}'s settings wins."
    return placements.why_withdrawn(ctx, key)


def _show(ranking: Sequence[Ranked]) -> None:
    for number, entry in enumerate((e for e in ranking if not e.unavailable), 1):
        name = entry.lever.key.name
        step = "`te setup`" if entry.command == "te setup" else "turning on"
        state = f"now {entry.value}" + (f", worth {step}" if entry.is_advised else "")
        if entry.saving_usd is None:
            say(f"{number:>2}. {name}: no figure [{state}]")
            _paragraph(" ".join(entry.notes) or _why_no_figure(entry), "    ")
            continue
        low, mid, high = (dollars(usd) for usd in astuple(entry.saving_usd))
        spread = f" ({low} to {high})" if low != high else ""
        say(f"{number:>2}. {name}: {mid}{spread}, {percent(entry.saving.mid)} [{state}]")
        words = [f"{entry.title}.", RISKS[entry.lever.risk], *entry.notes]
        _paragraph(" ".join(words), "    ")
    if missing := [entry for entry in ranking if entry.unavailable]:
        say("\nNot available")
        for entry in missing:
            name, why = entry.lever.key.name, entry.unavailable
            _paragraph(why if why.startswith(name) else f"{name}: {why}", "    ")
    say()
    _paragraph(
        "Modelled at list prices, each lever alone: they overlap, so together they save less than "
        "their sum. The effect on task success has not been measured."
    )


def _why_no_figure(entry: Ranked) -> str:
    if entry.lever.on is None and entry.value == entry.lever.key.off:
        return f"It takes a value of yours: `te simulate --set {entry.lever.key.name}=VALUE`."
    return "It would have changed nothing in these sessions."


def _paragraph(text: str, indent: str = "") -> None:
    width = min(shutil.get_terminal_size().columns or 80, 100)  # Python 3.10 may give 0
    say(textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent))


def _offer(advised: Sequence[Ranked], everywhere: bool) -> None:
    names = [entry.lever.key.name for entry in advised]
    if picked := [name for name in names if click.confirm(f"Turn on {name}?")]:
        places = click.Choice(["here", "everywhere"])
        where = click.prompt("Where", "everywhere" if everywhere else "here", type=places)
        _turn_on(picked, where == "everywhere")


def _turn_on(names: Sequence[str], everywhere: bool) -> None:
    for name in names:
        if name not in BY_KEY:
            raise click.UsageError(f"{name!r} is no lever; they are {', '.join(BY_KEY)}")
        if BY_KEY[name].on is None:
            raise click.UsageError(f"{name} needs a value of yours: `te config set {name}=VALUE`")
    pairs = tuple(f"{name}={BY_KEY[name].on}" for name in names)
    click.get_current_context().invoke(set_, pairs=pairs, everywhere=everywhere)
