"""Bringing a database up to this release's format.

Format N is reached by running every file of `migrations/N/`, in one transaction. A folder that
has been released is never edited: a change of schema is a new folder.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from te_core.model import Refusal

MIGRATIONS = Path(__file__).with_name("migrations")


def latest(folder: Path = MIGRATIONS) -> int:
    return max(int(path.name) for path in folder.iterdir() if path.name.isdigit())


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def refuse_newer(connection: sqlite3.Connection, known: int) -> None:
    if version_of(connection) > known:
        raise Refusal("the database was written by a newer TokenEconomizer; upgrade to open it")


def migrate(connection: sqlite3.Connection, folder: Path = MIGRATIONS) -> None:
    target = latest(folder)
    refuse_newer(connection, target)
    if version_of(connection) == target:
        return
    from te_core.store.masking import add_functions  # slow to import

    add_functions(connection)
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        # Asked again under the lock, since another process may have got there first.
        for version in range(version_of(connection) + 1, target + 1):
            for file in sorted((folder / str(version)).glob("*.sql")):
                for statement in _statements(file.read_text("utf-8")):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {version}")


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit first, and so give up the lock."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
