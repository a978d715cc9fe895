import shutil
import sqlite3

import pytest
from attrs import frozen

from te_core import Refusal
from te_core.store import Scope, Store, StoredValue
from te_core.store.migrate import MIGRATIONS, latest, migrate, version_of
from te_core.store.stored_values import Owner


@frozen
class Note:
    words: tuple[str, ...] = ()


NOTE, MACHINE = StoredValue("note", Note, Scope.MACHINE), Owner("machine")


@pytest.fixture
def later(tmp_path):
    """The migrations of a release to come."""
    folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    (folder / str(latest() + 1)).mkdir()
    return folder / str(latest() + 1) / "change.sql"


def stored(tmp_path):
    store = Store.open(tmp_path / "te.db")
    NOTE.save(store, MACHINE, Note(("kept",)))
    store.close()
    return sqlite3.connect(tmp_path / "te.db", isolation_level=None)


def test_a_migration_keeps_the_data_and_an_older_release_then_refuses_the_file(tmp_path, later):
    later.write_text("ALTER TABLE slots ADD COLUMN extra TEXT;\n")
    db = stored(tmp_path)
    migrate(db, later.parents[1])
    assert NOTE.load(Store(db), MACHINE) == Note(("kept",))
    db.close()
    with pytest.raises(Refusal, match="newer"):
        Store.open(tmp_path / "te.db")


def test_a_migration_that_fails_changes_nothing(tmp_path, later):
    later.write_text("DELETE FROM slots;\nALTER TABLE nonesuch ADD COLUMN x;\n")
    db = stored(tmp_path)
    with pytest.raises(sqlite3.OperationalError):
        migrate(db, later.parents[1])
    assert (version_of(db), NOTE.load(Store(db), MACHINE)) == (latest(), Note(("kept",)))
    db.close()


def test_a_corrupt_record_reads_as_empty():
    store = Store.in_memory()
    NOTE.save(store, MACHINE, Note(("x",)))
    store.execute("UPDATE slots SET value = '{\"words\": 7'")
    assert NOTE.load(store, MACHINE) == Note()


def test_reading_creates_nothing(tmp_path):
    assert Store.read_only(tmp_path / "none/te.db").rows("SELECT * FROM sessions") == []
    assert list(tmp_path.iterdir()) == []


def test_nobody_can_write_between_a_transactions_read_and_its_write(tmp_path):
    first, second = Store.open(tmp_path / "te.db"), Store.open(tmp_path / "te.db", wait=0)
    with first.transaction(), pytest.raises(sqlite3.OperationalError, match="locked"):
        second.execute("CREATE TABLE late (x)")
    second.execute("CREATE TABLE late (x)")
