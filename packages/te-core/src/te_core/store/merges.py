"""Repositories that the person has said are one. Only reports go by it, so it can be undone."""

from __future__ import annotations

from attrs import field, frozen

from te_core.store.database import Store
from te_core.store.stored_values import Owner, Scope, StoredValue


@frozen
class _Merges:
    into: dict[str, str] = field(factory=dict)


_MERGES = StoredValue("merges", _Merges, Scope.MACHINE, lasting=True)
_OWNER = Owner("machine")


def load(store: Store) -> dict[str, str]:
    """For each merged repository's key, that of the one in which it counts."""
    return _MERGES.load(store, _OWNER).into


def together(store: Store, key: str) -> tuple[str, ...]:
    """The keys that count as one with `key`, the one that names them first."""
    into = load(store)
    key = into.get(key, key)
    return (key, *(other for other, target in into.items() if target == key))


def merge(store: Store, key: str, target: str) -> None:
    """Count `key`, and all that counts in it, in `target`."""
    with store.transaction():
        into = load(store)
        target = into.get(target, target)
        into |= {other: target for other in into if into[other] == key} | {key: target}
        _MERGES.save(store, _OWNER, _Merges({k: v for k, v in into.items() if k != v}))


def split(store: Store, key: str) -> None:
    with store.transaction():
        if len(together(store, key)) > 1:
            kept = {other: to for other, to in load(store).items() if key not in (other, to)}
            _MERGES.save(store, _OWNER, _Merges(kept))
