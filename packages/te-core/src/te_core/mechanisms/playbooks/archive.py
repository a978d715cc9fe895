"""The archive's tables: storing turns, reading them back, and letting them go."""

from __future__ import annotations

from attrs import evolve

from te_core.mechanisms.playbooks import prompts
from te_core.mechanisms.playbooks.records import Run
from te_core.mechanisms.playbooks.turns import Entry
from te_core.store import Store
from te_core.store.stored_values import from_json, to_json

MAX_TURNS = 20_000
"""For each repository, however short a time they took."""
MAX_MINED = 2000

OF_REPO = "FROM archive JOIN sessions ON sessions.id = archive.session WHERE sessions.repo = ?"
_EDITED = "edited "


def searchable(text: str) -> str:
    """`text` as it is indexed: in words, and in pairs of letters where words run together."""
    words = prompts.split(text)
    return " ".join(p for w in words for p in (prompts.pairs(w) if prompts.is_dense(w) else [w]))


def add(store: Store, session: int, entry: Entry, now: float) -> None:
    """Store a turn, in the place of an earlier reading of it."""
    key = (session, entry.run.turn)
    stored = store.value("SELECT stored FROM archive WHERE session = ? AND turn = ?", *key) or now
    run = evolve(entry.run, stored=stored)
    edited = [_EDITED + ", ".join(run.files)] if run.files else []
    body = "\n".join([*entry.lines, *edited])
    store.execute("DELETE FROM archive WHERE session = ? AND turn = ?", *key)
    row = store.execute(
        "INSERT INTO archive VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(*key, run.at, stored, run.prompt, body, run.green, run.minable, to_json(run)),
    ).lastrowid
    sql = "INSERT INTO archive_words (rowid, prompt, body) VALUES (?, ?, ?)"
    store.execute(sql, row, searchable(run.prompt), searchable(body))


def last_of(store: Store, session: int) -> Entry | None:
    sql = "SELECT run, body FROM archive WHERE session = ? ORDER BY id DESC LIMIT 1"
    for text, body in store.rows(sql, session):
        if run := from_json(text, Run):
            return Entry(run, tuple(line for line in body.split("\n") if line.startswith("$ ")))
    return None


def minable(store: Store, repo: str) -> list[Run]:
    """The latest green turns that ran something, newest first."""
    sql = f"SELECT run {OF_REPO} AND minable ORDER BY at DESC, archive.id DESC LIMIT ?"
    return [run for (text,) in store.rows(sql, repo, MAX_MINED) if (run := from_json(text, Run))]


def revision(store: Store, repo: str) -> str:
    """Changes whenever there is something new to mine."""
    sql = f"SELECT count(*) || ':' || coalesce(max(archive.id), 0) {OF_REPO} AND minable"
    return str(store.value(sql, repo))


def expire(store: Store, repo: str, before: float) -> int:
    """Drop a repository's old and surplus turns. Returns how many."""
    old = f"SELECT archive.id {OF_REPO} AND stored < ?"
    surplus = f"SELECT archive.id {OF_REPO} ORDER BY at DESC LIMIT -1 OFFSET ?"
    sql = f"DELETE FROM archive WHERE id IN ({old}) OR id IN ({surplus})"
    return store.execute(sql, repo, before, repo, MAX_TURNS).rowcount


def compact(store: Store) -> None:
    """The words of deleted rows stay in the index until it is merged."""
    store.execute("INSERT INTO archive_words (archive_words) VALUES ('optimize')")
