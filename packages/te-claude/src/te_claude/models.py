"""Which models Claude Code may use, and where it compacts with each when it is left alone."""

from __future__ import annotations

import re

from te_core import Environment, hookimpl

_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d{1,2})(?:[.-](\d{1,2}))?(?!\d)")
_KINDS = ("haiku", "sonnet", "opus")
_BUFFER = 33_000


def offered(allowed: object, env: Environment) -> dict[str, int] | None:
    """Those that `availableModels` allows, or else that a cloud's variables name. None for any."""
    pinned = {kind: env.get(f"ANTHROPIC_DEFAULT_{kind.upper()}_MODEL") for kind in _KINDS}
    if isinstance(allowed, list):
        return {pinned.get(name) or name: 0 for name in allowed if isinstance(name, str)}
    return dict.fromkeys(filter(None, pinned.values()), 0) if pinned["sonnet"] else None


@hookimpl
def te_compacts_at(model: str, window: int) -> int:
    """As the newest tested version does. Its own window for a model is often not the API's."""
    found = _VERSION.search(model.lower())
    if found is None:
        return min(window, 1_000_000 - _BUFFER)
    version = int(found[1]), int(found[2] or 0)
    if version >= (4, 7):
        return 400_000 - _BUFFER
    # It goes on with an older model until the API refuses a request, except with plain 4.6.
    if model.endswith("[1m]"):
        return 1_000_000
    return 200_000 - _BUFFER if version == (4, 6) else 200_000
