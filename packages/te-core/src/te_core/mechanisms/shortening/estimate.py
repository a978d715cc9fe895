"""What shortening would have taken off a result in a log."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from te_core.accounting.notes import MIN_SHORTENED_CHARS
from te_core.mechanisms.shortening.shortening import finish, shorten
from te_core.model import Call

_TYPICAL_COMMAND = "/home/someone/.tokeneconomizer/bin/te expand 0123456789"


def saved_chars(call: Call, checkout: Path) -> int:
    """A log's long results are clipped: the rest is taken to shrink as the clip does.

    Clipped JSON does not parse and counts as 0, so the figure errs on the low side.
    """
    text = _shortened(call, checkout)
    return round(call.output_chars * (1 - len(text) / len(call.output))) if text else 0


def shown(call: Call, checkout: Path) -> str | None:
    """What the model would have seen instead, if anything. `saved_chars` reports any failure."""
    with suppress(Exception):
        return _shortened(call, checkout) if call.output_chars >= MIN_SHORTENED_CHARS else None
    return None


def _shortened(call: Call, checkout: Path) -> str | None:
    short = None if call.running or call.refused else shorten(call, checkout)
    return finish(short, call, _TYPICAL_COMMAND) if short else None
