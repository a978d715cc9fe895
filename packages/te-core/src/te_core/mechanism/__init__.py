"""What a mechanism is, and what it is given to work with."""

from te_core.mechanism.base import Job, Mechanism, Status
from te_core.mechanism.context import Context, NeedsOwnProcess
from te_core.mechanism.reading import Part, read_parts, read_sessions
from te_core.mechanism.records import PRUNED, Pruned

__all__ = [
    "PRUNED",
    "Context",
    "Job",
    "Mechanism",
    "NeedsOwnProcess",
    "Part",
    "Pruned",
    "Status",
    "read_parts",
    "read_sessions",
]
