"""Parse a command line, following its `cd`s, exports and inner shells."""

from __future__ import annotations

import re

from attrs import define, evolve

from te_core.shell.lexer import MAX_CHARS, Lexer, Simple
from te_core.shell.naming import name, skip_options
from te_core.shell.paths import program_name, relative_path
from te_core.shell.records import SimpleCommand, quoted
from te_core.shell.runners import SHELLS, WRAPPERS, names

MAX_COMMANDS = 200
MAX_NESTING = 4
"""How many `sh -c` may stand inside each other."""

MOVES = names("cd pushd chdir set-location sl push-location")

_ASSIGNMENT = re.compile(r"(?:\$env:)?([A-Za-z_]\w*)\+?=(.*)", re.DOTALL)
_TESTING = names("if elif while until !")
_KEYWORDS = _TESTING | names("then else do { } fi done esac")
_UNREAD = SimpleCommand(text="…", operator=";")


@define
class _Scope:
    """What a shell carries from one command to the next, and a subshell gives up at its end."""

    directory: str
    previous: str = ""
    activation: str = ""
    exported: tuple[tuple[str, str], ...] = ()
    wrappers: tuple[str, ...] = ()
    pipefail: bool = False
    errexit: bool = False
    loops: int = 0


def parse(command: str, top: str = "", cwd: str = "") -> tuple[SimpleCommand, ...]:
    """The simple commands in `command`, in order. It never raises.

    `top` is the repository's top, and `cwd` where the command started if not there. What stands in
    `$(…)` stays one word. Past `MAX_CHARS`, `MAX_TOKENS` or `MAX_COMMANDS`, the rest is one last
    command with no words, so that nobody takes the exit status for that of the last command read.
    """
    reader = _Reader(top)
    reader.read(command[:MAX_CHARS], _Scope(relative_path(cwd, top) if top else ""), "", 0)
    cmds = reader.cmds
    if len(command) > MAX_CHARS or reader.lexer.tokens_left <= 0 or len(cmds) > MAX_COMMANDS:
        cmds[MAX_COMMANDS:] = [_UNREAD]
    return tuple(cmds)


class _Reader:
    def __init__(self, top: str) -> None:
        self.top = top
        self.lexer = Lexer()
        self.cmds: list[SimpleCommand] = []

    def read(self, text: str, scope: _Scope, joint: str, depth: int) -> None:
        """Add the commands of `text`, the first of them joined on by `joint`."""
        outer: list[_Scope] = []
        for simple in self.lexer.split(text):
            if len(self.cmds) > MAX_COMMANDS:
                return
            if simple.bracket == "(":
                outer.append(evolve(scope))
            elif simple.bracket:
                scope = outer.pop() if outer else scope
            else:
                simple.operator = joint or simple.operator
                joint = self._simple(text, simple, scope, depth)

    def _simple(self, text: str, simple: Simple, scope: _Scope, depth: int) -> str:
        """Add one command. If it only opens a block, returns its operator for the next to take."""
        words, at, tested = simple.words, 0, False
        while at < len(words) and words[at] in _KEYWORDS:
            tested = tested or words[at] in _TESTING
            scope.loops += (words[at] in ("while", "until")) - (words[at] == "done")
            at += 1
        if at < len(words) and words[at] in ("for", "select", "case", "function"):
            scope.loops += words[at] in ("for", "select")
            return simple.operator
        if at == len(words):
            self._redirect_last(simple)
            return simple.operator if words[-1:] == ["{"] else ""
        start = simple.starts[at] if at else simple.start
        words, wrappers, assignments = _unwrap(words[at:])
        script = _inner_script(words, simple.stdin) if depth < MAX_NESTING else None
        if script is not None:
            inner = evolve(scope, exported=scope.exported + assignments, errexit=False)
            inner.pipefail, inner.wrappers = False, scope.wrappers + wrappers
            _set_options(inner, words[1:])
            self.read(script, inner, simple.operator, depth + 1)
            self._redirect_last(simple)
            return ""
        found = name(words, scope.directory)
        spelling = [self._local(word, scope) for word in words[: found.length]]
        cmd = SimpleCommand(
            text=text[start : simple.end],
            words=tuple(words),
            program=found.program,
            subcommand=found.subcommand,
            arguments=tuple(words[found.length :]),
            launchers=tuple(found.launchers),
            wrappers=scope.wrappers + wrappers,
            assignments=assignments,
            exported=scope.exported,
            redirects=tuple(simple.redirects),
            stdin=simple.stdin,
            operator=(simple.operator or ";") if self.cmds else "",
            directory=scope.directory,
            activation=scope.activation,
            intent=found.intent,
            ecosystem=found.ecosystem,
            spelling=" ".join(map(quoted, spelling)),
            dry=found.dry,
            pipefail=scope.pipefail,
            errexit=scope.errexit,
            tested=tested,
            looped=scope.loops > 0,
            background=simple.background,
        )
        self.cmds.append(cmd)
        self._follow(cmd, scope)
        return ""

    def _redirect_last(self, simple: Simple) -> None:
        """Give a redirect after a block or an inner shell to the last command inside."""
        if self.cmds and simple.redirects:
            last = self.cmds[-1]
            self.cmds[-1] = evolve(last, redirects=(*last.redirects, *simple.redirects))

    def _local(self, word: str, scope: _Scope) -> str:
        """A path into the checkout, spelled so that it holds in every checkout."""
        if self.top and not scope.directory and word.startswith(self.top.rstrip("/") + "/"):
            inside = relative_path(word, self.top)
            return inside if "/" in inside else f"./{inside}"
        return word

    def _follow(self, cmd: SimpleCommand, scope: _Scope) -> None:
        if cmd.program in MOVES or cmd.program in ("popd", "pop-location"):
            target = next((w for w in cmd.arguments if w[:1] != "-" and w != "/d"), "~")
            if cmd.program not in MOVES or cmd.arguments == ("-",):
                directory = scope.previous
            elif "--show-toplevel" in target:
                directory = ""
            else:
                directory = relative_path(target[:1000], self.top, scope.directory[:1000])
            scope.previous, scope.directory = scope.directory, directory
        elif cmd.program == "set":
            _set_options(scope, list(cmd.arguments))
        elif cmd.program == "export" or cmd.text.startswith("$env:"):
            scope.exported += cmd.assignments
        elif is_activation(cmd):
            scope.activation = " ".join(quoted(self._local(word, scope)) for word in cmd.words)
        elif cmd.program == "deactivate":
            scope.activation = ""


def is_activation(cmd: SimpleCommand) -> bool:
    """Whether it switches the shell to an environment of tools."""
    if cmd.program in ("source", "."):
        script = program_name(cmd.arguments[0]) if cmd.arguments else ""
        return script.startswith("activate") or script in ("env", "env.sh")
    if cmd.program in ("conda", "mamba", "micromamba", "pyenv", "nvm", "fnm", "rvm", "sdk"):
        return cmd.words[1:2] in (("activate",), ("use",), ("shell",))
    return cmd.program in ("activate", "activate.ps1", "workon")


def _unwrap(words: list[str]) -> tuple[list[str], tuple[str, ...], tuple[tuple[str, str], ...]]:
    """The command itself, the wrappers before it, and the variables that it sets."""
    if words[0].startswith("$env:") and words[1:2] == ["="]:
        words = ["".join(words[:3])]
    wrappers: list[str] = []
    assignments: list[tuple[str, str]] = []
    valued: frozenset[str] = frozenset()
    at = 0
    while at < len(words):
        word = words[at]
        if "=" in word and (pair := _ASSIGNMENT.fullmatch(word)):
            assignments.append((pair[1], pair[2]))
        elif word == "command" and words[at + 1 : at + 2] in (["-v"], ["-V"]):
            break
        elif (program := program_name(word)) in WRAPPERS and at + 1 < len(words):
            wrappers.append(program)
            valued = WRAPPERS[program]
        elif not wrappers:
            break
        elif word in valued:
            at += 1
        elif not (word[:1] in "-0123456789$" or (wrappers[-1], word) == ("rtk", "proxy")):
            break
        at += 1
    words = words[at:]
    if words[:1] == ["export"]:
        assignments += [(p[1], p[2]) for p in map(_ASSIGNMENT.fullmatch, words[1:]) if p]
    return words, tuple(wrappers), tuple(assignments)


def _inner_script(words: list[str], stdin: str) -> str | None:
    """What a shell is told to run by `-c`, `-Command`, `/c` or a heredoc."""
    shell = program_name(words[0]) if words else ""
    if shell not in SHELLS:
        return None
    if shell in ("pwsh", "powershell", "cmd"):
        for at, word in enumerate(words):
            if word.lower() in ("-command", "-c", "/c"):
                rest = words[at + 1 :]
                return rest[0] if len(rest) == 1 else " ".join(map(quoted, rest))
        return None
    at = skip_options(words, 1, names("-o -eo -euo -O"))
    for flag in range(1, min(at, len(words) - 1)):
        if words[flag][:1] == "-" and words[flag][1:].isalpha() and "c" in words[flag]:
            return words[flag + 1]
    return stdin if stdin and at == len(words) else None


def _set_options(scope: _Scope, words: list[str]) -> None:
    on = True
    for word in words:
        if word[:1] in ("-", "+") and word[1:].isalpha():
            on = word[0] == "-"
            scope.errexit = on if "e" in word and len(word) < 7 else scope.errexit
        elif word in ("pipefail", "errexit"):
            setattr(scope, word, on)
