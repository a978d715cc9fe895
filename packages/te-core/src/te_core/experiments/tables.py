"""Values from a file that a person wrote, checked as they are taken."""

from __future__ import annotations

import difflib
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from te_core.model import Refusal
from te_core.text import one_line

MAX_SECONDS = 7 * 86400
_KINDS: Mapping[type, str] = {str: "a string", list: "a list", dict: "a table"}


@frozen
class Table:
    """Values from the file, and the place to name when one is wrong."""

    values: Mapping[str, Any]
    place: str

    @classmethod
    def of(cls, values: object, place: str) -> Table:
        if not isinstance(values, dict):
            raise Refusal(f"{place} is not a table of keys and values")
        return cls(values, place)

    def only(self, keys: Collection[str]) -> Table:
        for key in self.values:
            if key not in keys:
                hints = (f"; did you mean {c}?" for c in difflib.get_close_matches(key, keys, 1))
                raise Refusal(f"{self.place}: unknown key {key!r}{''.join(hints)}")
        return self

    def get(self, key: str, kind: type, default: object = None) -> Any:
        value = default if self.values.get(key) is None else self.values[key]
        if value is None:
            raise Refusal(f"{self.place}: {key} is missing")
        if not isinstance(value, kind):
            raise Refusal(f"{self.place}: {key} must be {_KINDS[kind]}")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        value: str = self.get(key, str, default)
        if not value.strip() or "\0" in value:
            raise Refusal(f"{self.place}: {key} is empty, or holds a NUL")
        return value.encode(errors="replace").decode()

    def word(self, key: str, default: str | None = None) -> str:
        """Text that becomes an argument of a program."""
        value = self.text(key, default)
        if value.startswith("-"):
            raise Refusal(f"{self.place}: {key} must not start with a dash")
        return value

    def words(self, key: str) -> tuple[str, ...]:
        """SWE-bench gives a list as JSON inside a string."""
        listed = self.values.get(key)
        if isinstance(listed, str):
            try:
                listed = json.loads(listed)
            except (ValueError, RecursionError):
                raise Refusal(f"{self.place}: {key} must be a list") from None
        listed = Table({key: listed}, self.place).get(key, list, [])
        return tuple(Table({key: word}, self.place).word(key) for word in listed)

    def name(self, key: str, default: str) -> str:
        value = self.values.get(key)
        return str(value) if type(value) is int else one_line(self.text(key, default), 200)

    def amount(self, key: str, most: float = 1e15) -> float | None:
        value = self.values.get(key)
        if value is not None and not (type(value) in (int, float) and 0 < value <= most):
            raise Refusal(f"{self.place}: {key} must be a number above 0, up to {most:,.0f}")
        return value

    def time_limits(self) -> dict[str, Any]:
        limits = {key: self.amount(key, MAX_SECONDS) for key in ("timeout", "check_timeout")}
        return {key: seconds for key, seconds in limits.items() if seconds}


def json_rows(path: Path) -> list[object]:
    """What a JSON list holds, or the lines of a `.jsonl` file."""
    content = path.read_bytes()
    by_line = path.suffix.lower() == ".jsonl"
    rows: list[object] = []
    for number, text in enumerate(content.split(b"\n") if by_line else [content], 1):
        try:
            found = json.loads(text) if text.strip() else []
        except (ValueError, RecursionError) as error:
            place = f"{path}, line {number}" if by_line else path
            raise Refusal(f"{place} cannot be read as JSON ({error})") from None
        rows += found if isinstance(found, list) else [found]
    return rows
