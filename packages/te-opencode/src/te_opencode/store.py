"""Read the sessions that opencode keeps: in its database, and in the older files beside it.

The database may hold the tables of 1.x, of 2.x, or both. Each upgrade copies sessions, leaves the
originals behind and at times misses some, so all three places are read, and a copy counts once.
"""

from __future__ import annotations

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from attrs import evolve, frozen

from te_core import Refusal, Usage
from te_core.adapting import logged_cost, token_count
from te_core.logfiles import Row, as_text, note_damage, parse_row
from te_opencode import storage
from te_opencode.messages import Message, SessionInfo, milliseconds

_SQLITE = b"SQLite format 3\0"
_MAX_DEPTH = 16
_TOTALS = ("input", "output", "reasoning", "cache_read", "cache_write")


@frozen
class _Tables:
    sessions: str
    messages: str
    kind: str
    order: str


_V1 = _Tables("session", "message", "''", "time_created")
_V2 = _Tables("session_v2", "session_message", "type", "seq")


def is_store(path: Path) -> bool:
    """Whether `path` is a database or a `storage` folder, and so no export."""
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except OSError:
        return storage.is_storage(path)


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    """One consistent, read-only view, while opencode goes on writing."""
    # Without a write-ahead log nobody has it open, and SQLite would need to create one to read.
    idle = "" if Path(f"{path}-wal").exists() else "&immutable=1"
    uri, folder = f"{path.absolute().as_uri()}?mode=ro{idle}", path.parent / storage.NAME
    if path.is_dir():
        uri, folder = ":memory:", path
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=1)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda raw: raw.decode("utf-8", "replace")
            connection.execute("BEGIN")
            yield Store(connection, path, folder)
    except sqlite3.Error as error:
        raise Refusal(f"cannot read opencode's database {path}: {error}") from error


class Store:
    def __init__(self, connection: sqlite3.Connection, path: Path, folder: Path) -> None:
        self._query = connection.execute
        self._path, self._folder = path, folder
        # Another program's database may have tables of the same names.
        sql = "SELECT name FROM sqlite_master WHERE sql LIKE '%time_created%'"
        names = {row[0] for row in self._query(sql)}
        self._tables = [t for t in (_V1, _V2) if {t.sessions, t.messages} <= names]

    def sessions(self) -> list[SessionInfo]:
        found = storage.sessions(self._folder) | self._in_database("1")
        return sorted(found.values(), key=lambda session: session.created)

    def session(self, session_id: str) -> SessionInfo | None:
        found = self._in_database("id = ?", session_id) or storage.sessions(self._folder)
        return found.get(session_id)

    def root(self, session: SessionInfo) -> SessionInfo:
        for _ in range(_MAX_DEPTH):
            if not (parent := self.session(session.parent) if session.parent else None):
                break
            session = parent
        return session

    def family(self, root: SessionInfo) -> list[SessionInfo]:
        """A session and its subagents' sessions, at any depth."""
        members = [root]
        for member in members:
            found = self._older_children[member.id] | self._in_database("parent_id = ?", member.id)
            children = sorted(found.values(), key=lambda session: session.created)
            members += [child for child in children if child not in members]
        return members

    def activity(self, session: SessionInfo) -> tuple[int, int]:
        """A number that grows with its messages, and when one was last written."""
        size = sum(file.stat().st_size for file in storage.message_files(self._folder, session.id))
        count, written = 0, None
        if tables := self._tables_of(session):
            sql = f"SELECT count(*), max(time_updated) FROM {tables.messages} WHERE session_id = ?"
            count, written = self._query(sql, (session.id,)).fetchone()
        return count + size, milliseconds(written) or (session.updated if size else 0)

    def messages(self, session: SessionInfo, since: int) -> Iterator[Message]:
        """Its messages from that time on, oldest first."""
        stored = (self._with_parts(session, m) for m in self._select(session, since, "ASC"))
        older = (
            evolve(message, parts=storage.parts(self._folder, message.id))
            for message in self._only_in_files(session)
            if message.created >= since
        )
        return iter(heapq.merge(stored, older, key=lambda message: message.created))

    def newest_first(self, session: SessionInfo) -> Iterator[Message]:
        """Its messages without their parts, a fork's copies included."""
        yield from self._select(session, 0, "DESC")
        yield from reversed(self._only_in_files(session))

    def original(self, fork: SessionInfo) -> str:
        """The session that a fork copies. 1.x keeps no link, but a copy keeps its time."""
        copy = next(self.newest_first(fork), None)
        if self._tables_of(fork) is not _V1 or copy is None:
            return fork.forked_from
        others = self._in_database("directory = ? AND id != ?", fork.directory, fork.id)
        sql = "SELECT 1 FROM message WHERE session_id = ? AND time_created = ?"
        for other in sorted(others.values(), key=lambda session: session.created):
            if self._query(sql, (other.id, copy.created)).fetchone():
                return other.id
        return ""

    def holds_logins(self) -> bool:
        """Whether 2.x keeps a login here. None is read."""
        has_table = self._query("SELECT 1 FROM sqlite_master WHERE name = 'credential'").fetchone()
        return bool(has_table and self._query("SELECT count(*) FROM credential").fetchone()[0])

    @cached_property
    def _older_children(self) -> dict[str, dict[str, SessionInfo]]:
        children: dict[str, dict[str, SessionInfo]] = defaultdict(dict)
        for session in storage.sessions(self._folder).values():
            children[session.parent][session.id] = session
        return children

    def _tables_of(self, session: SessionInfo) -> _Tables | None:
        tables = _V1 if session.totals is None else _V2
        return tables if tables in self._tables else None

    def _in_database(self, where: str, *values: object) -> dict[str, SessionInfo]:
        """Sessions by id. Of one that is in both sets of tables, the copy written last counts."""
        found: dict[str, SessionInfo] = {}
        for tables in self._tables:
            for row in self._query(f"SELECT * FROM {tables.sessions} WHERE {where}", values):
                session = _session(tables, dict(row))
                if session.updated >= found.get(session.id, session).updated:
                    found[session.id] = session
        return found

    def _only_in_files(self, session: SessionInfo) -> list[Message]:
        """The messages that the move to the database missed. A copy keeps its id or its time."""
        ids: set[str] = set()
        times: set[int] = set()
        if (tables := self._tables_of(session)) and storage.message_files(self._folder, session.id):
            sql = f"SELECT id, time_created FROM {tables.messages} WHERE session_id = ?"
            rows = self._query(sql, (session.id,)).fetchall()
            ids, times = {row[0] for row in rows}, {row[1] for row in rows}
        found = storage.messages(self._folder, session.id, ids)
        return [message for message in found if message.created not in times]

    def _with_parts(self, session: SessionInfo, message: Message) -> Message:
        if self._tables_of(session) is not _V1:
            return message
        sql = "SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
        parts = [part for row in self._query(sql, (message.id,)) if (part := self._parsed(*row))]
        return evolve(message, parts=parts or storage.parts(self._folder, message.id))

    def _select(self, session: SessionInfo, since: int, direction: str) -> Iterator[Message]:
        if not (tables := self._tables_of(session)):
            return
        sql = (
            f"SELECT id, time_created, {tables.kind}, CAST(data AS BLOB) FROM {tables.messages} "
            "WHERE session_id = ? AND time_created >= ? "
            f"ORDER BY {tables.order} {direction}, id {direction}"
        )
        for message_id, created, kind, raw in self._query(sql, (session.id, since)):
            if (data := self._parsed(message_id, raw)) and isinstance(created, int):
                yield Message(message_id, created, kind or as_text(data.get("role")), data)

    def _parsed(self, row_id: str, raw: bytes | None) -> Row | None:
        if (data := parse_row(raw or b"")) is None:
            note_damage(self._path, f"row {row_id}")
        return data


def _session(tables: _Tables, row: Row) -> SessionInfo:
    fresh, output, reasoning, read, write = (token_count(row.get(f"tokens_{n}")) for n in _TOTALS)
    return SessionInfo(
        id=as_text(row.get("id")),
        parent=as_text(row.get("parent_id")),
        forked_from=as_text(row.get("fork_session_id")),
        directory=as_text(row.get("directory")),
        title=as_text(row.get("title")),
        agent=as_text(row.get("agent")),
        created=milliseconds(row.get("time_created")),
        updated=milliseconds(row.get("time_updated")),
        totals=Usage(fresh, read, write, output + reasoning) if tables is _V2 else None,
        cost=logged_cost(row.get("cost")),
    )
