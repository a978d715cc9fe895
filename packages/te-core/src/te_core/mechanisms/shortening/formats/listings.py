"""Lists of files: a folder is named once, and so is a listing that repeats. No name is lost."""

from __future__ import annotations

import json
from collections import defaultdict

from te_core.mechanisms.shortening.detection import mostly
from te_core.mechanisms.shortening.records import Short, Subject
from te_core.text import compiled

_PATH = r"(?!\w+://)[\w./@+~()\[\]$=,-]*/[\w.@+~()\[\]$=,-]+/?$"
MIN_SIBLINGS = 3


def shorten(subject: Subject) -> Short | None:
    text = _recursive(subject) or _paths(subject.lines)
    return Short("listing", text, "repeated folder names and listings") if text else None


def _recursive(subject: Subject) -> str:
    """`ls -R`: blocks that open with `folder:`."""
    blocks = [block.strip("\n").split("\n") for block in subject.text.strip("\n").split("\n\n")]
    if len(blocks) < 3 or not all(b[0].endswith(":") and "/" in b[0] for b in blocks[1:]):
        return ""
    first_with: dict[tuple[str, ...], str] = {}
    shown: list[str] = []
    for heading, *names in blocks:
        if not heading.endswith(":") or any(name.startswith("total ") for name in names[:1]):
            shown += (heading, *names)
            continue
        twin = first_with.setdefault(tuple(names), heading)
        same = twin != heading and len(names) > 2
        shown.append(f"{heading} {f'(same names as {twin[:-1]})' if same else _row(names)}")
    return "\n".join(shown)


def _paths(lines: list[str]) -> str:
    """`find` and `git ls-files`: a path a line."""
    if not mostly(lines, _PATH, 0.8):
        return ""
    folders: dict[str, list[str]] = defaultdict(list)
    others = []
    for line in lines:
        if len(line) < 400 and compiled(_PATH).match(line):
            cut = line.rfind("/", 0, -1) + 1
            folders[line[:cut]].append(line[cut:])
        else:
            others.append(line)
    shown = []
    for folder, names in folders.items():
        few = len(names) < MIN_SIBLINGS
        shown += [folder + name for name in names] if few else [f"{folder}: {_row(names)}"]
    return "\n".join([*shown, *others])


def _row(names: list[str]) -> str:
    return " ".join(json.dumps(n, ensure_ascii=False) if " " in n else n for n in names)
