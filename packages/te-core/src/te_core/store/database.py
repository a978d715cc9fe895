"""The connection, and its transactions."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from te_core.store.choices import FOLDER, Choices
from te_core.store.migrate import latest, migrate, refuse_newer, version_of

_WAL_KEPT_BYTES = 8 * 1024 * 1024
_CORRUPT = ("image is malformed", "malformed database", "not a database", "unsupported file format")
_UNWRITABLE = ("disk is full", "disk I/O error", "readonly database", "unable to open database")
_ROLLED_BACK = "the transaction was rolled back"


def is_busy(error: BaseException) -> bool:
    return isinstance(error, sqlite3.OperationalError) and "locked" in str(error)


def is_corrupt(error: BaseException) -> bool:
    return _says(error, _CORRUPT)


def is_fault(error: BaseException) -> bool:
    """Whether the store itself has failed, as opposed to one statement."""
    return is_busy(error) or _says(error, (*_CORRUPT, *_UNWRITABLE, _ROLLED_BACK))


def _says(error: BaseException, signs: Sequence[str]) -> bool:
    return isinstance(error, sqlite3.DatabaseError) and any(s in str(error) for s in signs)


class Store:
    def __init__(self, connection: sqlite3.Connection, path: Path | None = None) -> None:
        self.choices = Choices(path.with_name(FOLDER)) if path else None
        self._format = latest()
        self._depth = 0
        self._db = connection
        self._db.row_factory = sqlite3.Row
        self._db.execute("PRAGMA foreign_keys = ON")

    @classmethod
    def open(cls, path: Path, wait: float = 30) -> Store:
        """Open for writing, creating and migrating as needed. `wait` is for each lock."""
        with contextlib.suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        db = sqlite3.connect(path, timeout=wait, isolation_level=None)
        try:
            _use_wal(db, wait)
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA secure_delete = FAST")
            db.execute(f"PRAGMA journal_size_limit = {_WAL_KEPT_BYTES}")
            migrate(db)
            if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'holds_old_text'").fetchall():
                from te_core.store.masking import erase_old_text

                erase_old_text(db, Choices(path.with_name(FOLDER)))
        except BaseException:
            db.close()
            raise
        return cls(db, path)

    @classmethod
    def read_only(cls, path: Path) -> Store:
        """Open without writing, even where the folder is read-only. No file is an empty store."""
        if not path.is_file():
            return cls.in_memory(path)
        try:
            db = _connect_read_only(path, "mode=ro")
        except sqlite3.OperationalError as error:
            if is_busy(error):
                raise
            # A WAL reader has to create a file of its own, unless a writer's is already there.
            db = _connect_read_only(path, "immutable=1")
        if version_of(db) == 0:
            db.close()
            return cls.in_memory(path)
        if version_of(db) < latest():  # the next writer migrates the file itself
            with contextlib.closing(db) as file:
                file.backup(db := sqlite3.connect(":memory:", isolation_level=None))
            migrate(db)
        return cls(db, path)

    @classmethod
    def in_memory(cls, instead_of: Path | None = None) -> Store:
        db = sqlite3.connect(":memory:", isolation_level=None)
        migrate(db)
        return cls(db, instead_of)

    def copy_in_memory(self) -> Store:
        self._db.backup(db := sqlite3.connect(":memory:", isolation_level=None))
        copy = Store(db)
        copy.choices = self.choices
        return copy

    def close(self) -> None:
        self._db.close()

    def add_aggregate(self, name: str, kind: type[Any]) -> None:
        """An SQL function of one column, from a class with `step` and `finalize`."""
        self._db.create_aggregate(name, 1, kind)

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._db.execute(sql, values)
        except UnicodeEncodeError:
            return self._db.execute(sql, _storable(values))

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._db.executemany(sql, map(_storable, rows))

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return self.execute(sql, *values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(sql, *values).fetchmany(1)
        return rows[0][0] if rows else None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Take the write lock, or inside a transaction make a part that can fail alone."""
        nested = self._db.in_transaction
        if self._depth and not nested:
            # What followed would be committed alone, without what it belongs to.
            raise sqlite3.OperationalError(_ROLLED_BACK)
        self._db.execute("SAVEPOINT part" if nested else "BEGIN IMMEDIATE")
        self._depth += 1
        try:
            if not nested:  # a newer release may have migrated it since it was opened
                refuse_newer(self._db, self._format)
            yield
            self._db.execute("RELEASE part" if nested else "COMMIT")
        except BaseException:
            if self._db.in_transaction:  # a full disk rolls everything back by itself
                self._db.execute("ROLLBACK TO part" if nested else "ROLLBACK")
                if nested:
                    self._db.execute("RELEASE part")
            raise
        finally:
            self._depth -= 1


def _storable(values: Sequence[object]) -> list[object]:
    """SQLite takes no lone surrogate, which is how a file name that is not UTF-8 reads."""
    return [
        v.encode(errors="backslashreplace").decode() if type(v) is str and not v.isascii() else v
        for v in values
    ]


def _connect_read_only(path: Path, option: str) -> sqlite3.Connection:
    db = sqlite3.connect(f"{path.absolute().as_uri()}?{option}", uri=True, isolation_level=None)
    try:
        refuse_newer(db, latest())
    except BaseException:
        db.close()
        raise
    return db


def _use_wal(db: sqlite3.Connection, wait: float) -> None:
    """SQLite does not wait for the lock that this takes on a new file."""
    deadline = time.monotonic() + wait
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return
