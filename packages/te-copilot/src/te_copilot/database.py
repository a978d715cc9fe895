"""Read Copilot's SQLite database, which has a row for each request.

It is undocumented, so a database that is missing, busy or of another shape reads as empty.
"""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from te_copilot import paths
from te_copilot.usage import COUNTS, NANO_CREDITS, usage_of
from te_core import Log, Purpose, Request
from te_core.adapting import logged_cost
from te_core.logfiles import Row, as_text, seconds

_COUNTS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
# The named columns have to be there. `*` adds the charge, where there is one.
_SELECT = (
    f"SELECT created_at, model, agent_id, initiator, {', '.join(_COUNTS)}, *"
    " FROM assistant_usage_events WHERE session_id = ?"
)
_BUSY_SECONDS = 0.5


def requests(database: Path | None, session_id: str) -> list[Request]:
    """A session's requests, oldest first. Their ids are row numbers."""
    return [_request(dict(row)) for row in _query(database, f"{_SELECT} ORDER BY id", session_id)]


def newest(database: Path | None, session_id: str) -> Request | None:
    """The main conversation's newest request, which may be a compaction's."""
    found = _query(database, f"{_SELECT} AND agent_id IS NULL ORDER BY id DESC LIMIT 1", session_id)
    return _request(dict(found[0])) if found else None


def session_of(database: Path, agent_id: str) -> str:
    """The session for which a subagent is working. Its request is among the newest."""
    found = _query(
        database,
        "SELECT session_id FROM (SELECT session_id, agent_id FROM assistant_usage_events"
        " ORDER BY id DESC LIMIT 2000) WHERE agent_id = ? LIMIT 1",
        agent_id,
    )
    return as_text(found[0][0]) if found else ""


def sessions(database: Path) -> list[Log]:
    """Each session that made a request, with the path where its log is or was."""
    folders = dict(_query(database, "SELECT id, cwd FROM sessions"))
    found = _query(
        database,
        "SELECT session_id, min(created_at), max(created_at), count(*)"
        " FROM assistant_usage_events GROUP BY session_id",
    )
    return [
        Log(
            session_id=session_id,
            path=str(path),
            cwd=as_text(folders.get(session_id)),
            started=seconds(first),
            modified=seconds(last),
            size=count,
        )
        for session_id, first, last, count in found
        if (path := paths.log_path(database.parent, as_text(session_id)))
    ]


def _query(database: Path | None, sql: str, *values: str) -> list[Any]:
    if database is None:
        return []
    try:
        address = f"{database.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            return connection.execute(sql, values).fetchall()
    except (sqlite3.Error, UnicodeError):
        return []


def _request(row: Row) -> Request:
    return Request(
        id=str(row.get("id")),
        at=seconds(row.get("created_at")),
        model=as_text(row.get("model")),
        usage=usage_of(dict(zip(COUNTS, map(row.get, _COUNTS), strict=True))),
        agent=as_text(row.get("agent_id")),
        purpose=Purpose.COMPACTION if row.get("initiator") == "compaction" else Purpose.WORK,
        logged_usd=logged_cost(row.get("total_nano_aiu"), NANO_CREDITS),
    )
