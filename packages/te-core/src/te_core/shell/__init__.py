"""Parse and classify shell commands. Nothing here runs or touches anything."""

from te_core.shell.files import (
    UNNAMED,
    patched_files,
    printed_files,
    prints_diff,
    restored_files,
    written_files,
)
from te_core.shell.lexer import MAX_CHARS, MAX_TOKENS
from te_core.shell.paths import is_absolute, program_name, relative_path
from te_core.shell.reader import MAX_COMMANDS, is_activation, parse
from te_core.shell.records import Ecosystem, Intent, SimpleCommand
from te_core.shell.roles import Role, may_poll, only_looks, polls, role, waits
from te_core.shell.runners import RUNNERS, Runner

__all__ = [
    "MAX_CHARS",
    "MAX_COMMANDS",
    "MAX_TOKENS",
    "RUNNERS",
    "UNNAMED",
    "Ecosystem",
    "Intent",
    "Role",
    "Runner",
    "SimpleCommand",
    "is_absolute",
    "is_activation",
    "may_poll",
    "only_looks",
    "parse",
    "patched_files",
    "polls",
    "printed_files",
    "prints_diff",
    "program_name",
    "relative_path",
    "restored_files",
    "role",
    "waits",
    "written_files",
]
