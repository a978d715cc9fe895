"""Look up, add and remove entries in parsed data, whatever the file's format."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from te_core.model import Entry

MISSING: Any = object()


def same(left: Any, right: Any) -> bool:
    """Equality as a settings file means it: `true` is not `1`, and a NaN is itself."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, bool) != isinstance(right, bool):
        return False
    return bool(left == right or (left != left and right != right))


def same_entry(left: Entry, right: Entry) -> bool:
    return left.path == right.path and left.member == right.member and same(left.value, right.value)


def lookup(data: Any, path: Sequence[str]) -> Any:
    """The value at `path`, or `MISSING`."""
    for key in path:
        if not isinstance(data, dict) or key not in data:
            return MISSING
        data = data[key]
    return data


def copies(data: dict[str, Any], entry: Entry) -> int:
    """How many times the data holds this very entry."""
    found = lookup(data, entry.path)
    if not entry.member:
        return int(same(found, entry.value))
    return sum(same(item, entry.value) for item in found) if isinstance(found, list) else 0


def obstacle(data: dict[str, Any], entry: Entry) -> tuple[str, ...] | None:
    """The path of a value that adding `entry` would have to replace, if there is one."""
    for depth in range(1, len(entry.path)):
        found = lookup(data, entry.path[:depth])
        if found is not MISSING and not isinstance(found, dict):
            return entry.path[:depth]
    found = lookup(data, entry.path)
    return None if found is MISSING or (entry.member and isinstance(found, list)) else entry.path


def put(data: dict[str, Any], entry: Entry) -> None:
    for key in entry.path[:-1]:
        data = data.setdefault(key, {})
    if entry.member:
        data.setdefault(entry.path[-1], []).append(entry.value)
    else:
        data[entry.path[-1]] = entry.value


def take(data: dict[str, Any], entry: Entry) -> int | None:
    """Remove one copy of an entry that is there. For a member, return the position that it had."""
    if not entry.member:
        del lookup(data, entry.path[:-1])[entry.path[-1]]
        return None
    items = lookup(data, entry.path)
    index = next(index for index, item in enumerate(items) if same(item, entry.value))
    del items[index]
    return index


def drop_empty(data: dict[str, Any], path: Sequence[str]) -> None:
    """Remove the containers along `path` that hold nothing."""
    for depth in range(len(path), 0, -1):
        if lookup(data, path[:depth]) in ({}, []):
            del lookup(data, path[: depth - 1])[path[depth - 1]]
