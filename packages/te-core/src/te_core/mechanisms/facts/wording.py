"""Small pieces of a fact's sentence."""

from __future__ import annotations

from collections.abc import Sequence


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
