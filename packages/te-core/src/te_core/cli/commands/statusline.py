"""`te statusline`."""

from __future__ import annotations

import sys
import time
from contextlib import suppress

import click

from te_core import config
from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.hosts import Host
from te_core.levers import BY_KEY
from te_core.logfiles import parse_row
from te_core.mechanisms.context import statusline
from te_core.mechanisms.context.gauge import limit_of
from te_core.model import Capability, Refusal, Vitals

_MAX_INPUT = 1 << 20


@click.command("statusline")
@click.option("--install", is_flag=True, help="Make it the agent's status line, if it has none.")
@click.option("--uninstall", is_flag=True, help="Take it out again.")
@json_option
@pass_app
def command(app: App, install: bool, uninstall: bool, as_json: bool) -> None:
    """Print context, cost, cache expiry and limits, from what the agent sends on stdin."""
    if install + uninstall + as_json > 1:
        raise click.UsageError("give only one of --install, --uninstall and --json")
    if install or uninstall:
        _change(app, install)
    elif sys.stdin is not None and sys.stdin.isatty():
        raise click.UsageError("the agent runs this, with its state on stdin; try --install")
    else:
        _show(app, as_json)


def _hosts(app: App) -> list[Host]:
    hosts = [host for host in app.hosts if host.can(Capability.STATUS_LINE)]
    if not hosts:
        named = app.named_host
        which = f"{named.info.title} has no" if named else "no installed adapter has a"
        raise Refusal(f"{which} status line that te can fill")
    return hosts


def _change(app: App, install: bool) -> None:
    hosts = _hosts(app)
    app.root.require_writable()
    for host in hosts:
        if install:
            path = statusline.install(app.root, host, app.env)
            say(f"{host.info.title} shows the status line now: wrote {app.show(path)}")
        else:
            paths = ", ".join(map(app.show, statusline.uninstall(app.root, host)))
            say(f"took ours out of {paths}" if paths else f"{host.info.title} has none of ours")


def _show(app: App, as_json: bool) -> None:
    """This lands in the agent's window, so whatever goes wrong only makes the line shorter."""
    vitals, limit = Vitals(), config.Settings().context_limit
    with suppress(Exception):
        payload = parse_row(sys.stdin.buffer.read(_MAX_INPUT)) or {}
        vitals = _hosts(app)[0].vitals(payload)
        settings = config.in_repository(app.root, app.repo, app.env)
        budget = BY_KEY["context_budget"]
        limit = settings.context_limit
        if budget.setting(settings):
            limit = limit_of(settings, budget.in_force(app.context(host=_hosts(app)[0])))
    line = statusline.line(vitals, limit, time.time())
    if as_json:
        say_json(
            {
                "line": line,
                "used": vitals.context_tokens or None,
                "practicalLimit": limit,
                "cost_usd": vitals.cost_usd,
                "cache_expires": vitals.cache_expires or None,
                "limits": [
                    {"name": r.name, "minutes": r.minutes}
                    | {"used_percent": r.used_percent, "resets_at": r.resets_at}
                    for r in vitals.limits
                    if r.is_sound
                ],
            }
        )
    else:
        say(line)
