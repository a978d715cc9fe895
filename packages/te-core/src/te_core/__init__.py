"""TokenEconomizer's core. The names that an adapter needs are listed in `te_core.api`."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from te_core.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that a command pays only for the modules that it needs.
        homes = {"hookimpl": "hookspecs", "Ownership": "ownership"}
        if name[0].isupper() or name in homes:
            return getattr(importlib.import_module(f"te_core.{homes.get(name, 'model')}"), name)
        raise AttributeError(f"module 'te_core' has no attribute {name!r}")
