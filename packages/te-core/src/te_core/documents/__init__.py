"""Read JSON, JSON with comments and TOML, and edit them so that every edit can be undone.

Parsers say what a file means. Edits are splices of its text, because writing parsed data back
would not keep the rest of the file as its owner saved it.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from te_core.documents.editing import Edited, edit
    from te_core.documents.reading import Format, load, parse, read
    from te_core.documents.scaffold import Scaffold
else:

    def __getattr__(name: str) -> object:
        # Every adapter imports this package, and most commands open no settings file.
        for module in ("reading", "editing") if name in __all__ else ():
            if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["Edited", "Format", "Scaffold", "edit", "load", "parse", "read"]
