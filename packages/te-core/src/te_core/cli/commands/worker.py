"""`te worker`."""

from __future__ import annotations

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.runtime import detached


@click.command("worker")
@click.argument("verb", type=click.Choice(["status", "stop"]), default="status")
@json_option
@pass_app
def command(app: App, verb: str, as_json: bool) -> None:
    """Show the process that answers hooks, or stop it and its jobs.

    The next hook starts it again.
    """
    stopped = detached.stop_all(app.root) if verb == "stop" else []
    workers, jobs = (detached.running(app.root, name) for name in ("worker-*", "job-*"))
    pid = workers[0] if workers else None
    if as_json:
        say_json({"running": bool(workers), "pid": pid, "jobs": jobs, "stopped": stopped})
    elif verb == "stop":
        say(f"stopped {len(stopped)} process(es)")
        if workers or jobs:
            say("others run in another machine or container, and will leave by themselves")
    else:
        say(f"{f'running (pid {pid})' if workers else 'not running'}; {len(jobs)} job(s)")
