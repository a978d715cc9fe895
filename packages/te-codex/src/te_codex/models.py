"""The limits that Codex gives each model, from its bundled list (`codex debug models`)."""

from __future__ import annotations

import re

from te_core import hookimpl

_USUAL_WINDOW = 272_000
_WINDOWS = {
    "gpt-6.2-sol": 500_000,
    "gpt-6.1-sol": 500_000,
    "gpt-6.1-terra": 500_000,
    "gpt-daybreak-red": 372_000,
}
_LISTED = re.compile(r"gpt-(?:5\.[3-9]|[6-9]|daybreak)|codex-")


@hookimpl
def te_compacts_at(model: str, window: int) -> int:
    """At nine tenths of the window that Codex assumes, which is often far below the API's."""
    name = model.rpartition("/")[2]
    listed = next((size for start, size in _WINDOWS.items() if name.startswith(start)), None)
    return (listed or min(window, _USUAL_WINDOW)) * 9 // 10


def usual_output_limit(model: str) -> int:
    """The tokens that one result may take where `tool_output_token_limit` is not set."""
    return 10_000 if _LISTED.match(model.rpartition("/")[2]) else 2500
