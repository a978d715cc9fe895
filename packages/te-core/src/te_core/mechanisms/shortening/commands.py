"""Tell from a call what kind of output it prints."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from te_core import shell
from te_core.mechanisms.shortening.files import is_output, named_files
from te_core.mechanisms.shortening.records import Origin
from te_core.model import Call, ToolKind
from te_core.shell import Ecosystem, Intent, Role, SimpleCommand
from te_core.text import compiled

_CHECKS = (Intent.TESTS, Intent.BUILD, Intent.PACKAGE)
_PASSES_ON = ("tail", "head", "tee", "cat")
_DRY = r"(?i)dry.?run|^--?(?:noop|no-act|what-?if|simulate|preview)$"
_QUERY = (
    r"(?i)(?<![a-z])(?:query|search|filter|find|grep|list|select|sql|where|pattern|status|show|"
    r"report|export|history|since|logs?)(?![a-z])"
)
_ECHO = r"V(?:ERBOSE)?=1|--trace"
_PICKS_TESTS = (
    r"-?(?:\w*filter|g|t|grep|run|tests?|test-?name\S*)=|D\S*test=|k\S|-(?:lf|last-failed)$|"
    r"-(?:only-?)?(?i:changed|failures)|s$|-no-?capture$|-capture=no$"  # or shows their prints
)
_WHOLE_SUITE = rf"-(?!{_PICKS_TESTS})|.$|\d+$|"
_WHOLE_SUITE += r"(?:\./)?(?:\.\.\.|tests?|spec|src|run|check|auto)/?$"


def origin_of(call: Call, checkout: Path) -> Origin:
    if call.kind is ToolKind.MCP:
        named = (checkout / call.cwd / f for f in (*call.paths, *named_files(call.arguments)))
        words = compiled("(?<=[a-z])(?=[A-Z])").sub(" ", f"{call.tool} {call.arguments[:2000]}")
        return Origin(
            protected=not all(is_output(file, checkout) for file in named),
            selected=bool(compiled(_QUERY).search(words)),
            own_program=True,
        )
    cmds = shell.parse(call.command, checkout.as_posix(), call.cwd)
    shown = [c for c in cmds if not (c.operator == "|" and c.program in _PASSES_ON)]
    roles = {shell.role(cmd) for cmd in shown}
    runs = [cmd for cmd in shown if shell.role(cmd) is Role.RUN]
    return Origin(
        protected=any(_shows_source(cmd, checkout) for cmd in cmds),
        listing=bool(roles & {Role.SEARCH, Role.LIST}) or any(map(_is_dry, shown)),
        selected=Role.READ in roles or any(map(_is_query, runs)),
        checking=any(cmd.intent in _CHECKS for cmd in runs),
        names_tests=any(not compiled(_WHOLE_SUITE).match(w) for c in runs for w in c.arguments),
        own_program=not call.command or (bool(runs) and all(map(_is_own_program, runs))),
        option_values=tuple(value for cmd in runs for value in _option_values(cmd)),
    )


def _is_dry(cmd: SimpleCommand) -> bool:
    if cmd.program in ("git", "rsync") and any(compiled(r"-[a-z]*n").match(w) for w in cmd.words):
        return True
    return any(compiled(_DRY).search(w) for w in (*cmd.words, *map("=".join, cmd.assignments)))


def _is_query(cmd: SimpleCommand) -> bool:
    """Whether its words ask for rows, or for a build's own commands."""
    if cmd.intent in _CHECKS:
        return any(compiled(_ECHO).fullmatch(word) for word in cmd.words)
    if cmd.program in ("docker", "podman") and cmd.subcommand in ("build", "pull", "push"):
        return False
    inline = cmd.intent is Intent.INTERPRETER and (cmd.stdin or {"-c", "-e"} & set(cmd.words))
    saved_as = ("-o", "-O", "--output") if cmd.intent is Intent.FETCH else ()
    words = (word for before, word in pairwise(("", *cmd.words)) if before not in saved_as)
    return bool(inline) or any(compiled(_QUERY).search(w) for w in words if "://" not in w)


def _option_values(cmd: SimpleCommand) -> list[str]:
    words = (part for word in cmd.arguments for part in word.split("=", 1))
    values = (b for a, b in pairwise(words) if a.startswith("-") and not b.startswith("-"))
    return [value for value in values if len(value) > 2]


def _is_own_program(cmd: SimpleCommand) -> bool:
    local = bool(cmd.words) and "/" in cmd.words[0] and not shell.is_absolute(cmd.words[0])
    if cmd.intent in (Intent.TESTS, Intent.FETCH):
        return False
    return local or cmd.ecosystem is not Ecosystem.NONE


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
