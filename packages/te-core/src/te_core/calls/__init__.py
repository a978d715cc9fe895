"""Read a finished tool call for its edits, checks, failures and their causes. No I/O."""

from te_core.calls.environment import (
    EnvError,
    Trouble,
    argument_mistake,
    cd_failed,
    environment_error,
)
from te_core.calls.output import Summary, summary, tests_ran
from te_core.calls.reading import Reading, ended_green, is_scratch, read_call

__all__ = [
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
