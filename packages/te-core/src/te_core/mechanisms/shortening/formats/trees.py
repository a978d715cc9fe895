"""Drawn trees of dependencies or files: indentation for the drawing, and no entry twice."""

from __future__ import annotations

from collections import Counter

from te_core.mechanisms.shortening.detection import mostly
from te_core.mechanisms.shortening.records import Short, Subject, counted
from te_core.text import compiled

_BRANCH = r"((?:\[INFO\] )?)([│| \xa0]{0,300})(?:[├└]─[─┬]?|[+\\`|]-{1,3}) (?=\S)"
_REPEATS = (" deduped", " (*)")


def shorten(subject: Subject) -> Short | None:
    if not mostly(subject.lines, _BRANCH, 0.6):
        return None
    branches = [compiled(_BRANCH).match(line) for line in subject.lines]
    names = [
        line[b.end() :] if b else line for line, b in zip(subject.lines, branches, strict=True)
    ]
    # In the answer to "who needs X?", the repeats of X are what was asked for.
    asked = {name for name, n in Counter(names).most_common(3) if n > len(names) / 8}
    in_full = set(names)
    shown, repeats = [], 0
    indents: list[int] = []
    for at, (branch, name) in enumerate(zip(branches, names, strict=True)):
        if branch is None:
            indents.clear()
            shown.append(name)
            continue
        indents = [*(indent for indent in indents if indent < len(branch[2])), len(branch[2])]
        below = branches[at + 1] if at + 1 < len(branches) else None
        leaf = below is None or len(below[2]) <= len(branch[2])
        repeat = any(name.endswith(end) and name[: -len(end)] in in_full for end in _REPEATS)
        if repeat and leaf and len(indents) > 1 and name not in asked:
            repeats += 1
        else:
            shown.append("  " * len(indents) + name)
    left_out = f"{counted(repeats, 'repeat')} of entries shown" if repeats else "the tree's drawing"
    return Short("tree", "\n".join(shown), left_out)
