"""The names that `te_core` exports for adapters.

These modules are public too: `logfiles` (reading logs), `safe_files` and `documents` (reading and
writing an agent's files), `processes` and `stub` (running an agent to measure it), `bridge`
(answers as JSON) and `text`.
"""

from te_core.hookspecs import hookimpl as hookimpl
from te_core.model import *  # noqa: F403
from te_core.ownership import Ownership as Ownership
