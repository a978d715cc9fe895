"""The whole suite, as one class to derive from."""

from te_core.conformance.declarations import Declarations
from te_core.conformance.hooks import Hooks
from te_core.conformance.installation import Installation
from te_core.conformance.logs import Logs


class AdapterSuite(Declarations, Installation, Hooks, Logs):
    """Derive a class whose name starts with `Test`, and set `plugin` and the samples."""
