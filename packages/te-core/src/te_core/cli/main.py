"""The entry point of the `te` command."""

from __future__ import annotations

import gc
import io
import sys


def main() -> None:
    # Imports and logs make many objects and few cycles, so a search for garbage seldom pays.
    gc.set_threshold(100_000, 50, 100)
    from te_core.cli.group import te

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        te(prog_name="te")
    finally:
        gc.freeze()  # spares the interpreter one more search as it exits
