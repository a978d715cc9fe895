"""`te context`."""

from __future__ import annotations

import click

from te_core import readings
from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.cli.commands import _session
from te_core.mechanisms.context.gauge import budget_of, limit_of
from te_core.mechanisms.context.states import Gauge
from te_core.text import count


@click.command("context")
@_session.session_option
@json_option
@pass_app
def command(app: App, session_id: str, as_json: bool) -> None:
    """Show how full the session's context is, as of its last finished request.

    From an agent's shell that is the agent's own session, and otherwise this checkout's latest.
    """
    target = _session.find(app, session_id)
    if target is None:
        return _retry("no session has started in this checkout", as_json)
    ctx = target.context(app)
    limit = limit_of(ctx.settings, budget_of(ctx))
    gauge = Gauge(readings.current(ctx, target.session_id), limit)
    if not gauge.used:
        return _retry("no request has finished since the session began or was compacted", as_json)
    if target.rivals:
        others = ", ".join(target.rivals)
        say(f"This is session {target.session_id}; `--session` takes another: {others}", err=True)
    if as_json:
        return say_json(
            {
                "available": True,
                "used": gauge.used,
                "practicalLimit": gauge.limit,
                "remaining": gauge.remaining,
                "percentUsed": gauge.percent,
                "state": gauge.state,
                "host": target.host.name,
                "session": target.session_id,
            }
        )
    return say(f"context: {gauge} used, {count(gauge.remaining)} remaining: {gauge.state.value}")


def _retry(reason: str, as_json: bool) -> None:
    if as_json:
        say_json({"available": False, "retry": True, "reason": reason})
    else:
        say(f"context: retry after the next request ({reason})")
