"""Finding the session that a command is meant for."""

from __future__ import annotations

import click
from attrs import frozen

from te_core.cli.app import App
from te_core.context import Context
from te_core.hosts import Host
from te_core.model import Refusal
from te_core.processes import is_alive
from te_core.store import SessionRecord, sessions

# An agent that was killed never says goodbye, so a session also ends by falling silent.
_SILENT_SECONDS = 3600
_RECENT = 20

session_option = click.option(
    "--session", "session_id", default="", metavar="ID", help="The session, by its agent's id."
)


@frozen(kw_only=True)
class Target:
    host: Host
    session_id: str
    in_shell: bool = False
    """The command was run from an agent's shell."""
    rivals: tuple[str, ...] = ()
    """Other sessions that are running here, and may have been meant."""

    def context(self, app: App, *, write: bool = False) -> Context:
        """With the settings of the repository where the session started. It may have no record."""
        runtime = app.runtime(write=write)
        session = sessions.find(runtime.store, self.host.name, self.session_id)
        repo = runtime.repository_of(session, app.env) if session else app.repo
        return runtime.context(app.env, self.host, repo, session)


def find(app: App, named: str = "") -> Target | None:
    """The named session, the one whose shell this is, or the one at work in this checkout."""
    runtime, hosts = app.runtime(), {host.name: host for host in app.hosts}
    shells = {n: own for n, h in hosts.items() if (own := h.shell_session(app.env)) is not None}
    given = named or app.env.get("TE_SESSION")
    ids = dict.fromkeys(hosts, given) if given else {n: own for n, own in shells.items() if own}
    # An agent started from another's shell inherits its variables, and is the one last active.
    known = [found for n, own in ids.items() if (found := sessions.find(runtime.store, n, own))]
    in_shell = bool(shells) and not given
    if known:
        last = max(known, key=lambda session: session.last_active)
        return Target(host=hosts[last.host], session_id=last.session_id, in_shell=in_shell)
    for name, own in ids.items():
        if not named or hosts[name].locate(app.env, own, ""):
            return Target(host=hosts[name], session_id=own, in_shell=in_shell)
    if named:
        raise Refusal(f"no session with the id {named!r} is known")

    where = f"checkout = ? AND live ORDER BY last_active DESC LIMIT {_RECENT}"
    here = sessions.select(runtime.store, where, str(app.repo.checkout))
    here = [session for session in here if session.host in (shells or hosts)]
    running = [session for session in here if _is_running(session, runtime.clock())]
    if in_shell:  # a command can only come from a session that is in the middle of a turn
        running = [session for session in running if session.turn_open] or running
    if not (chosen := running or here[:1]):
        return None
    first, *rivals = chosen
    return Target(
        host=hosts[first.host],
        session_id=first.session_id,
        in_shell=in_shell,
        rivals=tuple(rival.session_id for rival in rivals),
    )


def _is_running(session: SessionRecord, now: float) -> bool:
    recent = now - session.last_active < _SILENT_SECONDS
    return not session.ended and (recent or is_alive(session.agent_pid))
