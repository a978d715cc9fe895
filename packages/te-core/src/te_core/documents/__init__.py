"""Reading JSON, JSON with comments and TOML, and editing them so that every edit can be undone.

Parsers say what a file means. Edits are splices of its text, because writing parsed data back
would not keep the rest of the file as its owner saved it.
"""

from te_core.documents.editing import Edited, edit
from te_core.documents.reading import Format, load, parse, read
from te_core.documents.scaffold import Scaffold

__all__ = ["Edited", "Format", "Scaffold", "edit", "load", "parse", "read"]
