"""Find opencode's sessions, in its database and in export files."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from te_core import Environment, Log, Source, hookimpl
from te_core.logfiles import files_under, seconds
from te_opencode import database, exports, paths
from te_opencode.database import Database, SessionRow

ASIDE_TITLE = "TokenEconomizer's own call"
_LOOK_BACK = 50


@hookimpl
def te_logs(env: Environment) -> Iterator[Log]:
    for path in paths.databases(env):
        yield from _stored_logs(path)


@hookimpl
def te_logs_at(path: Path) -> Iterator[Log]:
    """A subagent's export stands alone, since its parent's file does not lead to it."""
    for file in files_under(path, "*.db", "*.json", "*.jsonl"):
        if database.is_database(file):
            yield from _stored_logs(file)
        elif export := exports.load(file):
            yield Log(
                session_id=export.id,
                path=str(file),
                cwd=export.directory,
                started=seconds(export.created),
                modified=seconds(export.updated) or file.stat().st_mtime,
                size=file.stat().st_size,
            )


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    """The log that holds this session, which for a subagent's is the main conversation's."""
    named = [Path(log_path)] if log_path and Path(log_path).is_file() else []
    for path in dict.fromkeys(named + paths.databases(env)):
        if not database.is_database(path):
            if found := next(
                (log for log in te_logs_at(path) if log.session_id == session_id), None
            ):
                return found
            continue
        with database.opened(path) as store:
            if session := store.session(session_id):
                return _log(path, store, store.family(store.root(session)))
    return None


def origin(env: Environment, session_id: str) -> tuple[Source, str, str]:
    """Why a session starts, the session that it copies and its database, before it is prompted."""
    for path in paths.databases(env):
        with database.opened(path) as store:
            if not (session := store.session(session_id)):
                continue
            recent = islice(store.newest_first(session), _LOOK_BACK)
            last = next((m for m in recent if m.kind in ("user", "assistant")), None)
            if last and last.created < session.created:
                return Source.FORK, store.original(session), str(path)
            return Source.RESUME if last else Source.NEW, "", str(path)
    return Source.NEW, "", ""


def _stored_logs(path: Path) -> list[Log]:
    with database.opened(path) as store:
        sessions = store.sessions()
        ids = {session.id for session in sessions}
        roots = [s for s in sessions if s.parent not in ids and s.title != ASIDE_TITLE]
        return [_log(path, store, store.family(root)) for root in roots]


def _log(path: Path, store: Database, family: list[SessionRow]) -> Log:
    root, activity = family[0], [store.activity(session) for session in family]
    written = max(root.created, *(written for _, written in activity))
    return Log(
        session_id=root.id,
        path=str(path),
        cwd=root.directory,
        started=seconds(root.created),
        modified=seconds(written),
        # The title's usage arrives without a message.
        size=written - root.created + sum(count for count, _ in activity) + root.totals.context,
    )
