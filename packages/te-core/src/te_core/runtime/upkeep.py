"""Keeping the store bounded, and erasing a repository from it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from attrs import frozen

from te_core import config
from te_core.context import DEFERRED, PRUNED, Context
from te_core.model import Environment
from te_core.runtime import detached, opt_outs
from te_core.runtime.services import Runtime
from te_core.store import Scope, Store, StoredValue, rollups

_DAY = 86400
SESSION_STATE_DAYS = 30
KEPT_MARKS = 500_000
_RETRY_SECONDS = 600


@frozen
class _Tidied:
    at: float = 0


_TIDIED = StoredValue("tidied", _Tidied, Scope.MACHINE)


def tidy_if_due(runtime: Runtime, ctx: Context) -> None:
    store = ctx.store
    store.execute("DELETE FROM events WHERE abs(? - at) > ?", ctx.now, _RETRY_SECONDS)
    if abs(ctx.now - ctx.load(_TIDIED).at) < _DAY:
        return
    ctx.save(_TIDIED, _Tidied(ctx.now))
    detached.running(ctx.root)  # clears away the records of processes that were killed
    for mechanism in runtime.mechanisms:
        with runtime.guard(mechanism.name):
            mechanism.tidy(ctx)
    cutoff = ctx.now - SESSION_STATE_DAYS * _DAY
    old = "SELECT id FROM sessions WHERE last_active < ?"
    # What a session went without stays: savings are worked out from it.
    sql = f"DELETE FROM slots WHERE session IN ({old}) AND name NOT IN (?, ?)"
    store.execute(sql, cutoff, PRUNED.name, DEFERRED.name)
    store.execute(f"DELETE FROM turns WHERE session IN ({old})", cutoff)
    _drop_marks(store, cutoff)
    rollups.roll_up(store, cutoff)


def _drop_marks(store: Store, cutoff: float) -> None:
    # A record can only be met again, in a fork or a second reading, while its log is there.
    marked = "members ISNULL AND EXISTS (SELECT 1 FROM seen WHERE session = sessions.id)"
    sql = f"SELECT id, log_path FROM sessions WHERE last_active < ? AND {marked}"
    gone = [(row[0],) for row in store.rows(sql, cutoff) if not os.path.exists(row[1])]
    with store.transaction():
        store.execute_many("DELETE FROM seen WHERE session = ?", gone)
        # Some agents never delete a log.
        store.execute(
            "DELETE FROM seen WHERE session IN (SELECT session FROM (SELECT session, last_active, "
            "sum(size) OVER (ORDER BY last_active DESC, id DESC) AS total "
            "FROM (SELECT session, count(*) AS size FROM seen GROUP BY session) "
            "JOIN sessions ON id = session) WHERE total > ? AND last_active < ?)",
            *(KEPT_MARKS, cutoff),
        )


def forget(runtime: Runtime, repo: str, checkouts: Iterable[str] = ()) -> dict[str, object]:
    """Erase all that is stored about a repository, leaving nothing of it in the database's file.

    The settings that switch something off stay, and are returned.
    """
    store = runtime.store
    store.execute("PRAGMA secure_delete = ON")
    with store.transaction():
        for table in _tables_with_repo(store):
            store.execute(f'DELETE FROM "{table}" WHERE repo = ?', repo)
        store.execute("DELETE FROM events")
        opt_outs.note_erased(store, (repo, *checkouts), runtime.clock())
        sql = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%fts5%'"
        for (index,) in store.rows(sql):
            store.execute(f'INSERT INTO "{index}" ("{index}") VALUES (\'optimize\')')
    store.execute("VACUUM")
    store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    file = runtime.root.repo_config(repo)
    if kept := _switched_off(file):
        opt_outs.note_settings(runtime.root, file, file.stat().st_mtime)
    shutil.rmtree(runtime.root.repo(repo), ignore_errors=True)
    runtime.root.advice.unlink(missing_ok=True)
    if kept:
        runtime.root.folder(file.parent)
        config.set_values(file, kept)
    if store.choices:
        store.choices.forget(repo)
    return kept


def _switched_off(file: Path) -> dict[str, object]:
    values = config.load([file], Environment({}, file.parent)).explicit
    modest = {"shadow": True, "profile": "standard"}
    return {
        key: value
        for key, value in values.items()
        if value is False or value == modest.get(key, "off")
    }


def _tables_with_repo(store: Store) -> list[str]:
    sql = (
        "SELECT t.name FROM sqlite_master t JOIN pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND c.name = 'repo'"
    )
    return [row[0] for row in store.rows(sql)]
