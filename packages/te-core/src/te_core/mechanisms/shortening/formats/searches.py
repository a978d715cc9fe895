"""Search results: a line that matched in several places is given once, with all of them."""

from __future__ import annotations

from collections import defaultdict

from te_core.mechanisms.shortening.detection import mostly
from te_core.mechanisms.shortening.records import Short, Subject
from te_core.text import compiled

_MATCH = r"((?:[A-Za-z]:)?(?=[^\s:]{0,300}[./\\])[^\s:\[]{0,300}[A-Za-z_][^\s:]{0,20}:\d+):"
_UNNUMBERED = r"([\w.@+-]{0,100}/[\w./@+-]{1,300}):(?!//)"
MIN_REPEATS = 3


def shorten(subject: Subject) -> Short | None:
    pattern = next((p for p in (_MATCH, _UNNUMBERED) if mostly(subject.lines, p, 0.9)), None)
    if pattern is None:
        return None
    places: dict[tuple[str, int], list[str]] = defaultdict(list)
    for at, line in enumerate(subject.lines):
        found = compiled(pattern).match(line)
        if found:
            places[line[found.end() :], -1].append(found[1])
        else:
            places[line, at] = []
    repeated = {text: at for (text, _), at in places.items() if len(at) >= MIN_REPEATS}
    shown = [
        line
        for line in subject.lines
        if not ((found := compiled(pattern).match(line)) and line[found.end() :] in repeated)
    ]
    for text, found_at in repeated.items():
        shown += (f"[{len(found_at)} matches of:]", text, f"[at] {' '.join(found_at)}")
    return Short("search", "\n".join(shown), "repeats of the same matching line")
