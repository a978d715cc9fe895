"""Tell from a shell command what kind of output it prints."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from te_core import shell
from te_core.mechanisms.shortening.files import is_output
from te_core.mechanisms.shortening.records import Origin
from te_core.model import Call
from te_core.shell import Intent, Role, SimpleCommand

_CHECKS = (Intent.TESTS, Intent.BUILD, Intent.PACKAGE)


def origin_of(call: Call, checkout: Path) -> Origin:
    top = checkout.as_posix()
    cmds = shell.parse(call.command, top, call.cwd)
    roles = [shell.role(cmd) for cmd in cmds]
    searches = [p for p, role in zip(cmds, roles, strict=True) if role is Role.SEARCH]
    filtered = any(cmd.operator == "|" for cmd in searches)
    return Origin(
        protected=any(_shows_source(cmd, checkout) for cmd in cmds),
        known=bool(cmds),
        checking=not filtered and any(p.intent in _CHECKS and not p.dry for p in cmds),
        looking=filtered or (Role.RUN not in roles and Role.LIST in roles),
        searching=any(_searches_source(cmd, checkout) for cmd in searches),
    )


def _shows_source(cmd: SimpleCommand, checkout: Path) -> bool:
    if cmd.program == "te" or "te_core.cli" in cmd.words or shell.prints_diff(cmd):
        return True
    if any(redirect.writes for redirect in cmd.redirects):
        return False
    runs_on_files = "xargs" in (cmd.program, *cmd.wrappers) or "-exec" in cmd.arguments
    if runs_on_files and _has_reader(cmd.words):
        return True
    files = shell.printed_files(cmd, checkout.as_posix())
    return not all(is_output(checkout / os.path.expanduser(file), checkout) for file in files)


def _has_reader(words: Sequence[str]) -> bool:
    cmds = (SimpleCommand(text=word, words=(word,), program=word) for word in words)
    return any(shell.role(cmd) is Role.READ for cmd in cmds)


def _searches_source(cmd: SimpleCommand, checkout: Path) -> bool:
    if cmd.operator == "|" or cmd.program in ("test", "[", "[[", "which", "command"):
        return False
    files = [word for word in cmd.arguments if not word.startswith("-")][1:]
    folder = checkout / cmd.directory
    return not (files and all(is_output(folder / file, checkout) for file in files))
