"""The little that is read from opencode's settings. Nothing is ever written there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from te_core import documents
from te_core.logfiles import Row, as_dict, as_text
from te_core.model import Refusal


def model(files: Iterable[Path]) -> str:
    """The configured model, as `provider/id`, or an empty string."""
    named = [as_text(config.get("model")) for config in _configs(files)]
    return next((name for name in reversed(named) if name), "")


def mcp_servers(files: Iterable[Path]) -> list[str]:
    """The names of the MCP servers, as 1.x lists them."""
    return [name for config in _configs(files) for name in as_dict(config.get("mcp"))]


def _configs(files: Iterable[Path]) -> Iterator[Row]:
    for file in files:
        with suppress(Refusal):  # opencode itself reports a file that it cannot read
            yield documents.load(file, "jsonc")
