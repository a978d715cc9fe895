"""`te doctor`."""

from __future__ import annotations

import click
from attrs import asdict

from te_core.cli.app import App, json_option, pass_app, say, say_json
from te_core.runtime import health


@click.command("doctor")
@json_option
@pass_app
def command(app: App, as_json: bool) -> None:
    """Check the installation, and name what is wrong.

    Exits 1 if Python is too old or the state root cannot be written.
    """
    report = health.examine(app.runtime(), app.env, app.repo, app.hosts)
    errors = app.root.last_errors(6)
    if as_json:
        findings = [
            asdict(finding) | {"host": host or None}
            for host, group in report.findings.items()
            for finding in group
        ]
        say_json({"usable": report.usable, "findings": findings, "errors": errors})
    else:
        for host, group in report.findings.items():
            say(host or "TokenEconomizer")
            for finding in group:
                say(f"{'  ' if finding.ok else '! '}{finding.topic:<12} {finding.text}")
        say("errors.log" + ("".join(f"\n  {line}" for line in errors) or "     none"))
    if not report.usable:
        raise SystemExit(1)
