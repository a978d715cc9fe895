"""When a new list may be written.

Tools open the cached prefix, so a conversation that is resumed after a change pays for its whole
history again; and some agents apply a new deny to a running session at once.
"""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from te_core.context import Context
from te_core.model import Capability
from te_core.processes import is_alive
from te_core.store import SessionRecord, sessions

OVERDUE_SECONDS = 24 * 3600
# A session that never said goodbye counts as running for this long after its last sign of life.
_UNENDED_SECONDS = 10 * 60
_RECHECK_SECONDS = 10 * 60
_LOGS_CHECKED = 10


@frozen
class Activity:
    idle: float
    """Seconds since the session's last hook call or log write."""
    ended: bool
    agent_alive: bool = False

    @property
    def running(self) -> bool:
        limit = OVERDUE_SECONDS if self.agent_alive else _UNENDED_SECONDS
        return not self.ended and self.idle < limit


def seconds_to_wait(activities: Sequence[Activity], quiet: float, pending_for: float) -> float:
    """0 if the list may be written now, or else how long until it is worth asking again."""
    if any(activity.running for activity in activities):
        return _RECHECK_SECONDS
    idle = min((activity.idle for activity in activities), default=quiet)
    return max(min(quiet - idle, OVERDUE_SECONDS - pending_for, _RECHECK_SECONDS), 0)


def activities(ctx: Context) -> list[Activity]:
    where = "repo = ? AND host = ? AND last_active > ? ORDER BY last_active DESC"
    horizon = max(OVERDUE_SECONDS, ctx.settings.toolprune_quiet_minutes * 60)
    recent = sessions.select(ctx.store, where, ctx.repo.key, ctx.host.name, ctx.now - horizon)
    return [_activity(ctx, session, index < _LOGS_CHECKED) for index, session in enumerate(recent)]


def _activity(ctx: Context, session: SessionRecord, check_log: bool) -> Activity:
    log = ctx.host.locate(ctx.env, session.session_id, session.log_path) if check_log else None
    idle = abs(ctx.now - max(session.last_active, log.modified if log else 0))
    # A plan is fixed when a session starts, so a change cannot reach one that is running.
    harmless = session.ended or not ctx.host.can(Capability.PRUNE_BY_FILE)
    return Activity(idle, harmless, not harmless and is_alive(session.agent_pid))
