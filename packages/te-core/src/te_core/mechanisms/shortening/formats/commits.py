"""`git log`: one heading a commit, with every message whole."""

from __future__ import annotations

from te_core.mechanisms.shortening.records import Short, Subject
from te_core.text import compiled

_HEADING = (
    r"(?m)^commit ([0-9a-f]{12})[0-9a-f]{28,52}( \(.{1,500}\))?\n(?:Merge: (.{1,200})\n)?"
    r"Author: (.{1,300})\nDate: +(?:[A-Z][a-z]{2} )?(.{1,60})\n\n"
)


def shorten(subject: Subject) -> Short | None:
    if not compiled(_HEADING).match(subject.text):
        return None
    _, *parts = compiled(_HEADING).split(subject.text)
    shown: list[str] = []
    authors: set[str] = set()
    for at in range(0, len(parts), 6):
        commit, refs, merged, author, date, message = parts[at : at + 6]
        name = author.partition(" <")[0] if author in authors else author
        authors.add(author)
        shown.append(f"{commit}{refs or ''} {date} {name}{f' (merge {merged})' if merged else ''}")
        shown += (" " + line.removeprefix("    ") for line in message.split("\n") if line.strip())
    return Short("commits", "\n".join(shown), "the ends of hashes and repeated addresses")
