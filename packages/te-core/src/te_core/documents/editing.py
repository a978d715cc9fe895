"""Edit a settings file's content, and check the result."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, Protocol

from attrs import field, frozen

from te_core.documents import values
from te_core.documents.json_text import JsonEditor
from te_core.documents.reading import Format, parse
from te_core.documents.scaffold import Keys, Scaffold
from te_core.model import Entry, Refusal


class _Editor(Protocol):
    def add(self, entry: Entry) -> None: ...
    def remove(self, path: Keys, index: int | None = None) -> None: ...
    def prune(self, path: Keys) -> bool: ...
    def finish(self) -> str: ...


@frozen
class Edited:
    content: bytes = field(repr=False)
    data: dict[str, Any] = field(repr=False)
    scaffold: Scaffold
    """Pass it to the next edit, and removing the entries gives the first content back."""


def edit(
    content: bytes,
    format: Format,
    path: Path,
    *,
    add: Sequence[Entry] = (),
    remove: Sequence[Entry] = (),
    scaffold: Scaffold | None = None,
) -> Edited:
    """Remove those of `remove` that are there, then add `add`. No value is ever replaced.

    The result is parsed again, and refused unless it means the old data with just these changes.
    `path` only names the file in a refusal.
    """
    expected = parse(content, format, path)
    scaffold = scaffold.copy() if scaffold else Scaffold()
    touched = [entry.path for entry in (*add, *remove)] + scaffold.containers
    editor = _editor(content.decode("utf-8-sig"), format, scaffold)
    try:
        for entry in remove:
            if values.copies(expected, entry):
                editor.remove(entry.path, values.take(expected, entry))
        for entry in add:
            if taken := values.obstacle(expected, entry):
                raise ValueError(f"{'.'.join(taken)} already has another value")
            editor.add(entry)
            values.put(expected, deepcopy(entry))
        for container in sorted(scaffold.containers, key=len, reverse=True):
            if editor.prune(container):
                scaffold.containers.remove(container)
        bom = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
        edited = bom + editor.finish().encode()
    except ValueError as error:
        raise Refusal(f"{path} cannot be edited: {error}.") from None
    unsafe = Refusal(f"{path} is laid out in a way that cannot be edited safely.")
    try:
        data = parse(edited, format, path)
    except Refusal as error:
        raise unsafe from error
    if not _agree(deepcopy(data), expected, touched):
        raise unsafe
    return Edited(edited, data, scaffold)


def _editor(text: str, format: Format, scaffold: Scaffold) -> _Editor:
    if format != "toml":
        return JsonEditor(text, scaffold)
    from te_core.documents.toml_text import TomlEditor

    return TomlEditor(text, scaffold)


def _agree(actual: dict[str, Any], expected: dict[str, Any], touched: list[Keys]) -> bool:
    """Whether the two are the same but for emptied containers on the way to our entries."""
    for path in touched:
        values.drop_empty(actual, path)
        values.drop_empty(expected, path)
    return values.same(actual, expected)
