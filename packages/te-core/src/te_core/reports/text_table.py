"""Tables whose first column is a session's own text, which is cut so that figures never are."""

from __future__ import annotations

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

Line = Sequence[str]
WIDEST = 120
NARROWEST_TEXT = 20


def plain_console() -> Console:
    # Names come from logs, so nothing in them may be read as markup.
    return Console(markup=False, emoji=False, highlight=False)


def print_lines(console: Console, headings: Line, lines: Sequence[Line]) -> None:
    """Nothing is printed for no `lines`."""
    if not lines:
        return
    widths = [max(map(cell_len, column)) + 2 for column in zip(headings, *lines, strict=True)][1:]
    room = max(min(console.width, WIDEST) - sum(widths), NARROWEST_TEXT)
    console.print()
    for number, (name, *figures) in enumerate([headings, *lines]):
        line = Text(f"  {name}" if number else name, style="" if number else "bold")
        line.truncate(room, overflow="ellipsis", pad=True)
        line.append("".join(map(str.rjust, figures, widths)))
        console.print(line, soft_wrap=True)
