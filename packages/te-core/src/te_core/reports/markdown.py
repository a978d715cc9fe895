"""The report as Markdown, for a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from te_core.reports import view
from te_core.reports.advice import Advice
from te_core.reports.overview import Overview
from te_core.reports.report import Report
from te_core.reports.selection import Selected
from te_core.text import dollars, one_line, percent

ROWS_SHOWN = 10


def render(
    selected: Selected, report: Report, advice: Advice, lead: Overview, only: str | None
) -> str:
    parts = [f"## What coding agents cost: {_code(selected.title)}", _plain(lead.total)]
    compared = (
        f"- {p.label}: {lead.mark}{dollars(p.usd)}; {lead.against(p)}" for p in lead.periods
    )
    parts.append(_plain("\n".join(compared)))
    if lead.causes and not only:
        causes = [(c.label, dollars(c.usd), percent(c.share)) for c in view.cause_rows(report)]
        parts.append(_table(("Cause", "Cost", "Share"), causes))
    parts += _groups(report, only)
    if lead.saved and not only:
        parts.append(_plain(f"Saved by te: {lead.saved}."))
    if advice.suggestions:
        steps = [(s.title, view.would_save(s), _code(s.command)) for s in advice.suggestions]
        parts.append(_table(("What would save most", "Modelled saving", "Command"), steps))
    notes = view.footnotes(selected, report, None if only else advice)
    parts.append("\n".join(f"{n}. {_plain(note)}" for n, note in enumerate(notes, 1)))
    return "\n\n".join(filter(None, parts)) + "\n"


def _groups(report: Report, only: str | None) -> Iterator[str]:
    for group in [only] if only else report.worth_showing(("person", "branch", "model", "session")):
        rows = view.group_rows(report, group)
        shown = rows if only else rows[:ROWS_SHOWN]
        cells = [(_code(row.name), *row.figures, percent(row.share)) for row in shown]
        yield _table((group.capitalize(), *view.FIGURES, "Share"), cells)
        if len(shown) < len(rows):
            yield f"{len(rows) - len(shown)} more with `--by {group}`."


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]
    cells = ((c.replace("|", "\\|") if c[:1] == "`" else _plain(c) for c in ln) for ln in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _code(text: str) -> str:
    """In a code span, text from a log is no markup, link or mention."""
    line = one_line(text, 200).replace("\\|", "\\ |")
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def _plain(text: str) -> str:
    """Two `$` would enclose a formula, and two `~` strike out what is between them."""
    return re.sub(r"([\\`*_\[\]<>$~|&])", r"\\\1", text).replace("@", "@<!---->")
