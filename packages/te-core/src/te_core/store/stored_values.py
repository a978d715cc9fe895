"""Small typed records, for state that needs no table of its own."""

from __future__ import annotations

import json
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from attrs import frozen

from te_core.store.database import Store

if TYPE_CHECKING:
    from cattrs.preconf.json import JsonConverter

T = TypeVar("T")


class Scope(Enum):
    MACHINE = "machine"
    HOST = "host"
    REPO = "repo"
    REPO_HOST = "repo_host"
    CHECKOUT = "checkout"  # on one host
    SESSION = "session"  # cleared once the session has been idle for long


@frozen
class Owner:
    """Whose a record is."""

    key: str
    repo: str | None = None
    session: int | None = None


@cache
def converter() -> JsonConverter:
    from cattrs.preconf.json import make_converter

    return make_converter()


def to_json(record: object) -> str:
    return json.dumps(converter().unstructure(record), separators=(",", ":"))


def from_json(text: str, kind: type[T]) -> T | None:
    """The record, or None if `text` is not one: corrupt state reads as empty."""
    try:
        return converter().structure(json.loads(text), kind)
    except Exception:
        return None


@frozen
class StoredValue(Generic[T]):
    """A named place for one attrs record whose fields all have defaults."""

    name: str
    kind: type[T]
    scope: Scope
    lasting: bool = False
    """It holds a choice of the person's, so a copy is kept outside the database."""

    def load(self, store: Store, owner: Owner) -> T:
        sql = "SELECT value FROM slots WHERE owner = ? AND name = ?"
        text: Any = store.value(sql, owner.key, self.name)
        if text is None and self.lasting and store.choices:
            text = store.choices.get(f"{self.name} {owner.key}")
        record = None if text is None else from_json(text, self.kind)
        return self.kind() if record is None else record

    def save(self, store: Store, owner: Owner, record: T) -> None:
        text = to_json(record)
        store.execute(
            "INSERT INTO slots VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (owner, name) DO UPDATE SET value = excluded.value",
            *(owner.key, self.name, owner.repo, owner.session, text),
        )
        if self.lasting and store.choices:
            store.choices.put(f"{self.name} {owner.key}", owner.repo, text)


def owner_of(scope: Scope, repo: str, host: str, checkout: str, session: int | None) -> Owner:
    if scope is Scope.SESSION:
        if session is None:
            raise ValueError("there is no session here")
        return Owner(f"session:{session}", session=session)
    if scope is Scope.MACHINE:
        return Owner("machine")
    if scope is Scope.HOST:
        return Owner(f"host:{host}")
    if scope is Scope.CHECKOUT:
        # Without the repository's key, so that it survives a change of identity.
        return Owner(f"checkout:{host}:{checkout}", repo)
    return Owner(f"repo:{repo}" if scope is Scope.REPO else f"repo:{repo}:{host}", repo)
