"""Whether records hold what their annotations say. The core does not check that at run time."""

from __future__ import annotations

from functools import cache
from typing import get_args, get_origin, get_type_hints

import attrs


@cache
def _allowed(record_type: type) -> dict[str, tuple[type, ...]]:
    allowed = {}
    for name, hint in get_type_hints(record_type).items():
        options = get_args(hint) if type(None) in get_args(hint) else (hint,)
        kinds = tuple(get_origin(option) or option for option in options)
        allowed[name] = (*kinds, int) if float in kinds else kinds
    return allowed


def mistyped(value: object) -> list[str]:
    """The fields of a record, or of the records in a tuple, that hold a value of another type."""
    if isinstance(value, tuple):
        return [found for item in value for found in mistyped(item)]
    record_type: type = type(value)
    if not attrs.has(record_type):
        return []
    wrong = []
    for name, kinds in _allowed(record_type).items():
        held = getattr(value, name)
        items = held if isinstance(held, tuple) else ()
        odd_item = any(not isinstance(item, str) and not attrs.has(type(item)) for item in items)
        if odd_item or not isinstance(held, kinds):
            wrong.append(f"{record_type.__name__}.{name} = {held!r}")
        wrong += mistyped(held)
    return wrong
