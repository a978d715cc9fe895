"""Changing one settings file: all of a change is written, or none of it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from te_core.config.keys import read_value, reader_of
from te_core.config.layers import read_file
from te_core.model import Refusal
from te_core.safe_files import locked, write_atomic


def set_values(path: Path, pairs: Mapping[str, object]) -> dict[str, object]:
    """Returns what the file now holds. Raises ValueError for a bad key or value."""
    return _change(path, {key: read_value(key, value) for key, value in pairs.items()}, ())


def unset_values(path: Path, keys: Sequence[str]) -> dict[str, object]:
    """Returns what the file now holds. Raises ValueError for a key that is unknown and absent."""
    return _change(path, {}, keys)


def _change(path: Path, added: Mapping[str, object], removed: Sequence[str]) -> dict[str, object]:
    with locked(path.with_suffix(".lock"), 10):
        try:
            values = read_file(path)
        except Refusal as refusal:
            raise Refusal(f"{refusal}; mend or delete it, nothing was changed") from refusal
        for key in removed:
            if key in values:
                del values[key]
            else:
                reader_of(key)
        values = dict(sorted({**values, **added}.items()))
        write_atomic(path, json.dumps(values, indent=2, ensure_ascii=False) + "\n")
    return values
