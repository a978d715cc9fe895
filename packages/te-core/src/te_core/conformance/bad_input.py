"""Make the damaged payloads and logs that the suite tries."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

WRONG_VALUES: tuple[object, ...] = (None, True, -1, "", "text", [], [None], {})
LIST_ITEMS_TRIED = 3
NOISE = (
    b"",
    b"   ",
    b"\0" * 64,
    b"not JSON",
    b"\xff\xfe\x80",
    b'{"type": "cut sho',
    b"[1, 2]",
    b"null",
    b"{}",
    b'{"type": "a_row_from_a_later_version", "data": {"x": [1]}}',
)


def variants(value: Any, depth: int = 5) -> Iterator[Any]:
    """Copies of a JSON value, each with one field missing or of another type."""
    if depth and isinstance(value, dict):
        for key, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            for wrong in (*WRONG_VALUES, *variants(inner, depth - 1)):
                yield {**value, key: wrong}
    elif depth and isinstance(value, list):
        for index, inner in enumerate(value[:LIST_ITEMS_TRIED]):
            for wrong in (*WRONG_VALUES, *variants(inner, depth - 1)):
                yield [*value[:index], wrong, *value[index + 1 :]]


def padded(log: bytes) -> bytes:
    """The same rows, with noise after each and a torn row at the end."""
    lines = log.splitlines()
    mixed = [part for n, line in enumerate(lines) for part in (line, NOISE[n % len(NOISE)])]
    return b"\n".join([*mixed, *NOISE, b'{"type": "torn", "text": "ha'])


def spoiled(value: Any, wrong: object, depth: int) -> Any:
    """A row whose fields at `depth` are all `wrong`, except those that say what kind it is."""
    if isinstance(value, list):
        return [spoiled(item, wrong, depth) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: value[key] for key in ("type", "role") if key in value}
    return {k: spoiled(v, wrong, depth - 1) if depth else wrong for k, v in value.items()} | kept
