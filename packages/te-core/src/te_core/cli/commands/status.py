"""`te status`."""

from __future__ import annotations

import click

from te_core.cli.app import App, json_option, pass_app, say, say_json, say_rows
from te_core.context import Context
from te_core.store import sessions


@click.command("status")
@json_option
@pass_app
def command(app: App, as_json: bool) -> None:
    """Show what has been learned and applied in this repository."""
    ctx = app.context()
    settings, repo = ctx.settings, ctx.repo
    switches = ("microskills", "toolprune", "loopguard", "repomap", "mode", "shadow")
    shown = [*switches, *(key for key in ("profile", "enabled") if key in settings.explicit)]
    rows = [
        ("repository", f"{app.show(repo.checkout)}, identified by {repo.how}"),
        ("state", app.show(ctx.root.repo(repo.key) / ctx.host.name)),
        ("config", " ".join(f"{key}={getattr(settings, key)}" for key in shown)),
    ]
    data: dict[str, object] = {
        "host": ctx.host.name,
        "repository": {"key": repo.key, "label": repo.label, "checkout": str(repo.checkout)},
        "enabled": settings.enabled,
        "sessions": sessions.ingested_count(ctx.store, repo.key, ctx.host.name),
        "warnings": settings.warnings,
    }
    for mechanism in app.runtime().mechanisms:
        status = mechanism.status(ctx)
        rows += status.rows
        data |= status.data
    rows += [("warning", warning) for warning in settings.warnings]
    if elsewhere := _pinned_elsewhere(ctx):
        rows.append(("session", f"this session is pinned to {elsewhere}, where it started"))
    if as_json:
        say_json(data)
    else:
        say(f"TokenEconomizer -- {repo.label} ({ctx.host.name})")
        say_rows(rows)


def _pinned_elsewhere(ctx: Context) -> str:
    session_id = ctx.env.get("TE_SESSION") or ctx.host.shell_session(ctx.env) or ""
    session = sessions.find(ctx.store, ctx.host.name, session_id)
    if session is None or session.repo == ctx.repo.key:
        return ""
    pinned = sessions.repository(ctx.store, session.repo, session.checkout)
    return pinned.label if pinned else session.repo
