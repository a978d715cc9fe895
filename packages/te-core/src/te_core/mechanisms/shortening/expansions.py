"""Count how often each format's originals are asked for, and turn off one that hides too much."""

from __future__ import annotations

import re

from attrs import frozen

from te_core.mechanisms.shortening.originals import ID
from te_core.store import Store

KEEP_DAYS = 30
WINDOW = 20
"""A format is judged by so many of its latest results."""
MIN_EXPANDED = 3
MAX_SHARE = 0.25


@frozen
class Use:
    format: str
    shortened: int
    expanded: int

    @property
    def is_off(self) -> bool:
        """Whether the format is off. It gets another try once those results are `KEEP_DAYS` old."""
        return self.expanded >= MIN_EXPANDED and self.expanded > MAX_SHARE * self.shortened


def ids_in(command: str) -> list[str]:
    """The originals that a shell command asks for."""
    if "expand" not in command:
        return []
    from te_core.shell import parse

    cmds = (p for p in parse(command) if p.program == "te" and "expand" in p.words)
    return [word for cmd in cmds for word in cmd.words if re.fullmatch(ID, word)]


def note_shortened(store: Store, repo: str, identity: str, format: str, now: float) -> None:
    with store.transaction():
        store.execute(
            "INSERT INTO shortened VALUES (?, ?, ?, ?, 0) "
            "ON CONFLICT (id, repo) DO UPDATE SET at = excluded.at, format = excluded.format",
            *(repo, identity, format, now),
        )
        store.execute(
            "DELETE FROM shortened WHERE repo = ?1 AND format = ?2 AND id NOT IN (SELECT id "
            "FROM shortened WHERE repo = ?1 AND format = ?2 ORDER BY at DESC LIMIT ?3)",
            *(repo, format, WINDOW),
        )


def note_expanded(store: Store, identity: str) -> None:
    """Record that an original was asked for. Reading it in several parts counts once."""
    store.execute("UPDATE shortened SET expanded = 1 WHERE id = ?", identity)


def uses(store: Store, repo: str, now: float) -> list[Use]:
    rows = store.rows(
        "SELECT format, count(*), sum(expanded) FROM shortened WHERE repo = ? AND at > ? "
        "GROUP BY format ORDER BY format",
        *(repo, now - KEEP_DAYS * 86400),
    )
    return [Use(*row) for row in rows]


def tidy(store: Store, now: float) -> None:
    store.execute("DELETE FROM shortened WHERE at <= ?", now - KEEP_DAYS * 86400)
