"""Store and load each session's evidence for facts."""

from __future__ import annotations

from te_core.mechanisms.facts.records import Evidence, Past
from te_core.store import Store
from te_core.store.stored_values import from_json, to_json

_OF_REPO = "FROM fact_evidence JOIN sessions ON sessions.id = session WHERE repo = ?"


def load(store: Store, session: int) -> Evidence | None:
    text = store.value("SELECT evidence FROM fact_evidence WHERE session = ?", session)
    return from_json(text, Evidence) if text else None


def save(store: Store, session: int, evidence: Evidence | None) -> None:
    """Store a session's evidence, unless the session is archived and so counted for good."""
    store.execute(
        "INSERT INTO fact_evidence (session, evidence) VALUES (?, ?) "
        "ON CONFLICT (session) DO UPDATE SET evidence = excluded.evidence WHERE NOT archived",
        *(session, evidence and to_json(evidence)),
    )


def recent(store: Store, repo: str) -> dict[int, Past]:
    """The sessions that are not archived, on every host, oldest first."""
    sql = f"SELECT session, started, evidence {_OF_REPO} AND evidence NOTNULL ORDER BY started, id"
    return {
        session: Past(started, from_json(text, Evidence) or Evidence())
        for session, started, text in store.rows(sql, repo)
    }


def archive(store: Store, sessions: list[int]) -> None:
    # SQLite gives back the room of a deleted row, and not of one that is made shorter.
    rows = [(session,) for session in sessions]
    store.execute_many("DELETE FROM fact_evidence WHERE session = ?", rows)
    store.execute_many(
        "INSERT INTO fact_evidence SELECT id, NULL, 1 FROM sessions WHERE id = ?", rows
    )


def learned_from(store: Store, repo: str) -> int:
    return int(store.value(f"SELECT total(max(evidence NOTNULL, archived)) {_OF_REPO}", repo))
