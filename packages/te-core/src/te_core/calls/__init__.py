"""Pure readings of a finished call: edits, checks, failures and their causes."""

from te_core.calls.edits import is_scratch
from te_core.calls.environment import (
    EnvError,
    Trouble,
    argument_mistake,
    cd_failed,
    environment_error,
)
from te_core.calls.output import MAX_OUTPUT
from te_core.calls.reading import Reading, ended_green, read_call
from te_core.calls.summaries import Summary, summary, tests_ran

__all__ = [
    "MAX_OUTPUT",
    "EnvError",
    "Reading",
    "Summary",
    "Trouble",
    "argument_mistake",
    "cd_failed",
    "ended_green",
    "environment_error",
    "is_scratch",
    "read_call",
    "summary",
    "tests_ran",
]
