"""What shortening would have taken off a result in a log."""

from __future__ import annotations

from pathlib import Path

from te_core.mechanisms.shortening.shortening import finish, shorten
from te_core.model import Call

_TYPICAL_COMMAND = "/home/someone/.tokeneconomizer/bin/te expand 0123456789"


def saved_chars(call: Call, checkout: Path) -> int:
    """A log's long results are clipped: the rest is taken to shrink as the clip does.

    Clipped JSON does not parse and counts as 0, so the figure errs on the low side.
    """
    short = None if call.running or call.refused else shorten(call, checkout)
    text = short and finish(short, call, _TYPICAL_COMMAND)
    if not text:
        return 0
    return round(call.output_chars * (1 - len(text) / len(call.output)))
