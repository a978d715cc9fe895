"""A running program's log: routine lines that differ only in their numbers are counted."""

from __future__ import annotations

from collections.abc import Sequence

from te_core.mechanisms.shortening.detection import is_trouble
from te_core.mechanisms.shortening.formats import sampling
from te_core.mechanisms.shortening.records import Short
from te_core.text import both_ends, compiled, plural

# A time and the level INFO, or a web server's request. DEBUG is there because somebody asked.
_ROUTINE = (
    r"(?=.{0,60}\d\d:\d\d:\d\d)(?:.{0,80}(?:[ \[](?:INFO|INF)[] :]|level\"?[=:] ?\"?(?i:info)\b)"
    r"|.{0,100}\"(?:GET|HEAD|POST|PUT) \S+ HTTP/[\d.]+\" [23]\d\d )"
)
_PLANNED = r"(?i)\bwould\b|dry.?run"


def shorten(lines: list[str], asked: Sequence[str] = ()) -> Short | None:
    """Lines stay if all of their kind hold a value that the command `asked` for."""
    dropped: set[int] = set()
    counts = []
    for shape, members in sampling.by_shape(lines).items():
        if len(members) < sampling.MIN_GROUP or is_trouble(shape):
            continue
        routine = [at for at in members if compiled(_ROUTINE).match(lines[at])]
        if len(routine) < sampling.MIN_GROUP or compiled(_PLANNED).search(shape):
            continue
        if any(all(value in lines[at] for at in routine) for value in asked):
            continue
        odd = sampling.standing_out(lines, routine, str.split)
        dropped |= set(routine[1:-1]).difference(*odd)
        counts.append(f"{len(routine)}× {both_ends(shape, 160, ' … ')}")
    if not dropped:
        return None
    # The line before any other kind says how far the program had got.
    kept = [at for at in range(len(lines)) if at not in dropped]
    before = {at - 1 for at in kept if is_trouble(lines[at]) or lines[at].startswith((" ", "\t"))}
    kept = sorted({*kept, *(before & dropped)})
    text = "\n".join([sampling.with_gaps(lines, kept), "[repeated, with # for a number]", *counts])
    return Short("log", text, plural(len(lines) - len(kept), "similar line"))
