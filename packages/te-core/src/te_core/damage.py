"""Collect and report the parts of logs that cannot be read, so that none is dropped silently."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar, copy_context
from functools import partial
from typing import TypeVar

from te_core.text import one_line, plural

T = TypeVar("T")
Damage = tuple[str, str]
"""A file, and the place in it: `line 35`."""
MAX_NOTED = 1000
_FILES_NAMED, _PLACES_NAMED = 20, 5
_found: ContextVar[list[Damage] | None] = ContextVar("damage", default=None)


def note_damage(path: object, place: str) -> None:
    """Tell the person that `place`, such as `line 35`, was left out of the log being read."""
    found = _found.get()
    if found is not None and len(found) < MAX_NOTED and (str(path), place) not in found:
        found.append((str(path), place))


def collecting(read: Callable[[], Iterable[T]], found: list[Damage]) -> Iterator[T]:
    """What `read` gives. The damage that it notes meanwhile is added to `found`."""
    context = copy_context()
    context.run(_found.set, found)
    items = context.run(lambda: iter(read()))
    return iter(partial(context.run, next, items, None), None)


def warnings(damage: Iterable[Damage]) -> list[str]:
    """One for each file, and past the first files one for all the rest."""
    by_file: dict[str, list[str]] = defaultdict(list)
    for path, place in dict.fromkeys(damage):
        by_file[path].append(place)
    files, lines = list(by_file.items()), []
    for path, places in files[:_FILES_NAMED]:
        count = plural(len(places), "damaged line" if _are_lines(places) else "damaged record")
        named = ", ".join(places[:_PLACES_NAMED]) + (", …" if places[_PLACES_NAMED:] else "")
        lines.append(
            f"{one_line(path, 1000)}: {'at least ' * (len(places) >= MAX_NOTED)}{count} could not "
            f"be read ({one_line(named, 300)}), so the totals may be too low"
        )
    if rest := files[_FILES_NAMED:]:
        count = plural(sum(len(places) for _, places in rest), "damaged record")
        lines.append(f"{count} in {plural(len(rest), 'more file')} could not be read")
    return lines


def _are_lines(places: Iterable[str]) -> bool:
    return all(place.startswith("line ") for place in places)
