"""Logs: lines that repeat are counted; rare ones, errors, tracebacks and both ends stay."""

from __future__ import annotations

from te_core.mechanisms.shortening.detection import (
    has_level,
    is_stamped,
    is_trouble,
    names_place,
    sample,
)
from te_core.mechanisms.shortening.formats import templates
from te_core.mechanisms.shortening.formats.ends import with_gaps
from te_core.mechanisms.shortening.formats.templates import Group
from te_core.mechanisms.shortening.records import Short, Subject, counted
from te_core.text import both_ends, compiled

END_LINES = 3
MIN_STAMPED, MIN_PLAIN, MIN_TROUBLE = 6, 20, 30
"""How many lines of a sort make a group worth folding."""
MAX_ODD = 20
MAX_TEMPLATES = 40
MIN_SHARE = 0.3

_TRIAL_LINES = 150
_FILE_LISTING = r"[-dlcbps][-rwxsStT]{9}"


def shorten(subject: Subject) -> Short | None:
    found = fold(subject.lines, stamped_only=subject.looking)
    return found if found and len(found.text) < (1 - MIN_SHARE) * len(subject.text) else None


def fold(lines: list[str], *, stamped_only: bool = False, in_run: bool = False) -> Short | None:
    """`in_run` is for what a test run or build prints, where no two failures are the same."""
    if len(lines) < MIN_PLAIN:
        return None
    if len(lines) > 20 * _TRIAL_LINES:
        trial = sample(lines, _TRIAL_LINES)
        if sum(len(group.members) for group in templates.groups(trial, 2)) < len(trial) / 10:
            return None
    every = templates.groups(lines, MIN_STAMPED)
    folded = [g for g in every if _repeats(g, lines[g.members[0]], stamped_only, in_run)]
    if not folded:
        return None
    dropped = set[int]().union(*(group.members for group in folded))
    routine = dropped.difference(*(group.members for group in folded if group.trouble))
    for group in folded:
        dropped -= _examples(group, lines)
    dropped -= {*range(END_LINES), *range(len(lines) - END_LINES, len(lines))}
    every_line = set(range(len(lines)))
    others = sorted(every_line - routine)
    _settle_details(lines, others, dropped, routine)
    for at in others:
        if at - 1 in routine and at not in dropped and is_trouble(lines[at]):
            dropped.discard(at - 1)  # how far it had got
    kept = sorted(every_line - dropped)
    text = with_gaps(lines, kept, numbered=not in_run)
    return Short("log", f"{text}\n{_summary(folded)}", counted(len(dropped), "similar line"))


def _repeats(group: Group, example: str, stamped_only: bool, in_run: bool) -> bool:
    size = len(group.members)
    if in_run and (group.trouble or example.startswith("E ")):
        return False
    if _is_row(example) or (stamped_only and not is_stamped(example, time_within=30)):
        return False
    if (in_run or not group.stamped) and names_place(example):
        return group.stamped and size >= MIN_TROUBLE and not example.startswith("[")
    if group.stamped:
        return size >= (MIN_TROUBLE if group.trouble else MIN_STAMPED)
    # With no stamp, only a repeated sentence is a log. Rows of figures are data.
    words = group.template.split(" ")
    sentence = len(words) > 1 and any(len(w) > 1 and w.strip("[]:.,").isalpha() for w in words)
    opens = compiled(r"[\w\[]").match(example) and not compiled(_FILE_LISTING).match(example)
    enough = size >= (MIN_TROUBLE if group.trouble else MIN_PLAIN)
    return bool(sentence and opens and enough)


def _is_row(line: str) -> bool:
    """Whether it is a row of a table, which a date in one of its cells does not make a log."""
    bare_commas = 0 if line.startswith("{") else line.count(",") - line.count(", ")
    return (line.count("|") >= 2 or line.count("\t") >= 3 or bare_commas >= 3) and not has_level(
        line
    )


def _examples(group: Group, lines: list[str]) -> set[int]:
    members = group.members
    kept = {*members[:3], *members[-2:]} if group.trouble else {members[0]}
    odd = sorted(templates.odd_members(group, lines), key=len)
    for holders in odd[:MAX_ODD]:
        kept.update(holders if len(holders) <= 5 else (*holders[:2], holders[-1]))
    return kept


def _settle_details(
    lines: list[str], others: list[int], dropped: set[int], routine: set[int]
) -> None:
    """A line with a traceback or other details under it goes only if they were seen before."""
    seen: set[tuple[str, ...]] = set()
    end = 0
    for start in others:
        if start < max(end, 1) or not lines[start].startswith((" ", "\t", "Traceback")):
            continue
        end = start + 1
        while end < len(lines) and lines[end].startswith((" ", "\t")) and end not in routine:
            end += 1
        if lines[start].startswith("Traceback") and end < len(lines) and end not in routine:
            end += 1  # the exception itself
        details = tuple(lines[at] for at in range(start, end) if at not in dropped)
        if details in seen and start - 1 in dropped:
            dropped.update(range(start, end))
        else:
            seen.add(details)
            dropped.difference_update(range(start - 1, end))


def _summary(folded: list[Group]) -> str:
    largest = sorted(folded, key=lambda group: (not group.trouble, -len(group.members)))
    rows = [
        f"{len(group.members)}× {both_ends(group.template, 160, ' … ')}"
        for group in largest[:MAX_TEMPLATES]
    ]
    if more := len(largest) - len(rows):
        rows.append(f"and {counted(more, 'more pattern')}, each shown once above")
    return "\n".join(["[repeated lines, with # for a number]", *rows])
