"""opencode's database, which is only ever read. It may hold the tables of 1.x, of 2.x, or both."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from attrs import frozen

from te_core import Refusal, Usage
from te_core.adapting import token_count
from te_core.logfiles import Row, as_text, parse_row
from te_opencode.messages import Message, milliseconds

_SQLITE = b"SQLite format 3\0"
_MAX_DEPTH = 16
_TOTALS = ("input", "output", "reasoning", "cache_read", "cache_write")


@frozen
class Tables:
    sessions: str
    messages: str
    kind: str
    order: str


V1 = Tables("session", "message", "''", "time_created")
V2 = Tables("session_v2", "session_message", "type", "seq")


@frozen(kw_only=True)
class SessionRow:
    """A session's own row."""

    tables: Tables
    id: str
    parent: str
    forked_from: str
    directory: str
    title: str
    agent: str
    created: int
    updated: int
    totals: Usage


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    """One consistent view of the database, while opencode goes on writing."""
    # Without a write-ahead log nobody has it open, and SQLite would need to create one to read.
    idle = "" if Path(f"{path}-wal").exists() else "&immutable=1"
    try:
        uri = f"{path.absolute().as_uri()}?mode=ro{idle}"
        with closing(sqlite3.connect(uri, uri=True, timeout=1)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda raw: raw.decode("utf-8", "replace")
            connection.execute("BEGIN")
            yield Database(connection)
    except sqlite3.Error as error:
        raise Refusal(f"cannot read opencode's database {path}: {error}") from error


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._query = connection.execute
        self._names = {row[0] for row in self._query("SELECT name FROM sqlite_master")}
        self._tables = [t for t in (V1, V2) if {t.sessions, t.messages} <= self._names]

    def sessions(self, where: str = "1", *values: object) -> list[SessionRow]:
        """2.x copies 1.x's sessions into its own tables: the copy written last counts."""
        found: dict[str, SessionRow] = {}
        for tables in self._tables:
            for row in self._query(f"SELECT * FROM {tables.sessions} WHERE {where}", values):
                session = _stored(tables, dict(row))
                if session.updated >= found.get(session.id, session).updated:
                    found[session.id] = session
        return sorted(found.values(), key=lambda session: session.created)

    def session(self, session_id: str) -> SessionRow | None:
        return next(iter(self.sessions("id = ?", session_id)), None)

    def root(self, session: SessionRow) -> SessionRow:
        for _ in range(_MAX_DEPTH):
            if not (parent := self.session(session.parent) if session.parent else None):
                break
            session = parent
        return session

    def family(self, root: SessionRow) -> list[SessionRow]:
        """A session and its subagents' sessions, at any depth."""
        members = [root]
        for member in members:
            members += [s for s in self.sessions("parent_id = ?", member.id) if s not in members]
        return members

    def activity(self, session: SessionRow) -> tuple[int, int]:
        """The number of its messages, and when one was last written."""
        sql = f"SELECT count(*), max(time_updated) FROM {session.tables.messages}"
        count, written = self._query(f"{sql} WHERE session_id = ?", (session.id,)).fetchone()
        return count, milliseconds(written)

    def messages(self, session: SessionRow, since: int) -> Iterator[Message]:
        for message in self._select(session, since, "ASC"):
            if session.tables is V1:
                sql = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
                rows = (parse_row(row[0] or b"") for row in self._query(sql, (message.id,)))
                parts = [part for part in rows if part]
                yield Message(message.id, message.created, message.kind, message.data, parts)
            else:
                yield message

    def newest_first(self, session: SessionRow) -> Iterator[Message]:
        """Its messages without their parts, a fork's copies included."""
        return self._select(session, 0, "DESC")

    def original(self, fork: SessionRow) -> str:
        """The session that a fork copies. 1.x keeps no link, but a copy keeps its time."""
        copy = next(self.newest_first(fork), None)
        if fork.tables is V2 or copy is None:
            return fork.forked_from
        earlier = self.sessions("directory = ? AND id != ?", fork.directory, fork.id)
        sql = "SELECT 1 FROM message WHERE session_id = ? AND time_created = ?"
        for other in earlier:
            if self._query(sql, (other.id, copy.created)).fetchone():
                return other.id
        return ""

    def holds_logins(self) -> bool:
        """Whether 2.x keeps a login here. None is read."""
        sql = "SELECT count(*) FROM credential"
        return "credential" in self._names and bool(self._query(sql).fetchone()[0])

    def _select(self, session: SessionRow, since: int, direction: str) -> Iterator[Message]:
        tables = session.tables
        sql = (
            f"SELECT id, time_created, {tables.kind}, CAST(data AS BLOB) FROM {tables.messages} "
            "WHERE session_id = ? AND time_created >= ? "
            f"ORDER BY {tables.order} {direction}, id {direction}"
        )
        for message_id, created, kind, raw in self._query(sql, (session.id, since)):
            if (data := parse_row(raw or b"")) and isinstance(created, int):
                yield Message(message_id, created, kind or as_text(data.get("role")), data)


def _stored(tables: Tables, row: Row) -> SessionRow:
    fresh, output, reasoning, read, write = (token_count(row.get(f"tokens_{n}")) for n in _TOTALS)
    return SessionRow(
        tables=tables,
        id=as_text(row.get("id")),
        parent=as_text(row.get("parent_id")),
        forked_from=as_text(row.get("fork_session_id")),
        directory=as_text(row.get("directory")),
        title=as_text(row.get("title")),
        agent=as_text(row.get("agent")),
        created=milliseconds(row.get("time_created")),
        updated=milliseconds(row.get("time_updated")),
        totals=Usage(fresh, read, write, output + reasoning),
    )


def is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except OSError:
        return False
