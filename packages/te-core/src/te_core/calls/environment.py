"""Find errors that lie with the environment and not the code, and the command at fault."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

from attrs import frozen

from te_core.calls.output import inspected, lines_with, summarise
from te_core.secrets import mask
from te_core.shell import Intent, Role, SimpleCommand, program_name, role
from te_core.shell.runners import WRAPPERS
from te_core.text import compiled, one_line


class Trouble(str, Enum):
    """The kinds of environment error. Each value is its wording in a sentence."""

    MISSING_COMMAND = "command not found"
    MISSING_MODULE = "a missing module"
    MISSING_SCRIPT = "a missing script"
    PERMISSION = "permission denied"
    USAGE = "a usage error"
    REFUSED = "connection refused"
    UNRESOLVABLE = "an unresolvable host"
    UNREACHABLE = "an unreachable network"

    @property
    def is_network(self) -> bool:
        return self in (Trouble.REFUSED, Trouble.UNRESOLVABLE, Trouble.UNREACHABLE)


@frozen(kw_only=True)
class EnvError:
    kind: Trouble
    cmd: SimpleCommand
    """The one that the error names, else the last that could have caused it."""
    name: str = ""
    """The command, module, script or host that the error names. It comes from the output."""
    line: str = ""

    @property
    def blames_wrapper(self) -> bool:
        """Whether a wrapper could not start, so that the command behind it was never tried."""
        cannot_start = self.kind in (Trouble.MISSING_COMMAND, Trouble.PERMISSION)
        return cannot_start and self.name in self.cmd.wrappers


_Q = "[\"'`‘’“”]"
_NAME = r"([^\s\"'`‘’“”:]{1,200})"
_START = r"(?:^|: )"
# How shells and wrappers name a program that they cannot start.
_CANNOT_RUN = (
    rf"^(?:\S*sh|g?make\S*|(?:\S*/)?(?:{'|'.join(WRAPPERS)})): (?:line \d+: |\d+: )?(?:exec: )?"
    rf"(?:failed to run command |failed to execute |cannot run )?{_Q}?{_NAME}{_Q}?: "
)
# A literal of the line, and a pattern whose group, if it has one, is what the line names.
_PATTERNS = {
    Trouble.MISSING_COMMAND: (
        ("command not found: ", rf"command not found: {_NAME}"),
        ("not found", rf"{_START}{_NAME}: (?:[Cc]ommand )?not found$"),
        ("not found", rf"Command {_Q}{_NAME}{_Q} not found"),
        ("recognized", rf"{_Q}{_NAME}{_Q} is not recognized as"),
        ("No such file", _CANNOT_RUN + "No such"),
        ("no such file", rf"^(?:zsh|\(eval\)):\d*:? no such file or directory: {_NAME}"),
        ("failed to run", rf"failed to run command {_Q}{_NAME}{_Q}: No such"),
        ("Failed to spawn", rf"Failed to spawn: {_Q}{_NAME}"),
        ("executable file", rf"{_Q}{_NAME}{_Q}: executable file not found"),
        ("no such ", rf"^error: no such (?:sub)?command:? {_Q}{_NAME}"),
        ("could not determine executable", r"^npm "),
        ("specified command or file was not found", r"^Could not execute"),
    ),
    Trouble.MISSING_MODULE: (
        ("No module named", rf"(?:Error|python[\d.]*(?:\.exe)?): No module named {_Q}?{_NAME}"),
        (
            "Cannot find ",
            rf"(?:Error(?: \[\w+\])?|^error): Cannot find (?:module|package) {_Q}{_NAME}",
        ),
        ("cannot load such", rf"cannot load such file -- {_NAME}"),
        ("Could not find ", rf"Could not find (?:gem {_Q})?{_NAME}.* in (?:locally|any of the)"),
        ("already activated", rf"You have already activated {_NAME}"),
        ("no required module", rf"no required module provides package {_NAME}"),
        ("main class", rf"Could not find or load main class {_NAME}"),
    ),
    Trouble.MISSING_SCRIPT: (
        ("issing script", rf"[Mm]issing script: {_Q}?([\w:.-]+)"),
        ("Script not found", rf"Script not found {_Q}([\w:.-]+)"),
        ("can't open file", rf"can't open file {_Q}([^'\"]+)"),
        ("No rule to make", rf"No rule to make target {_Q}{_NAME}{_Q}\."),
        ("no makefile found", "No targets specified"),
        ("Task '", r"Task '([\w:.-]+)' not found in"),
        ("how to build task", r"Don't know how to build task '([\w:.-]+)"),
        ("recipe", rf"[Jj]ustfile does not contain recipes? {_Q}{_NAME}"),
        ("no task ", r"no task (\S+) found"),
        ("Could not read package.json", "^npm "),
        ("Could not locate Gemfile", "^Could"),
        ("go.mod file not found", "^go: "),
        ("main module", r"cannot find main module|does not contain main module"),
        ("could not find `Cargo.toml`", "^error"),
        ("there is no POM", "requires a project"),
        ("does not contain a Gradle build", "Directory"),
        ("MSB10", r"error MSB10(?:03|09|11)"),
    ),
    Trouble.PERMISSION: (
        ("Permission denied", _CANNOT_RUN + "Perm"),
        ("permission denied: ", rf"^(?:zsh|\(eval\)):\d*:? permission denied: {_NAME}"),
        ("externally-managed-environment", "^error"),
        ("EACCES", "^npm "),
        ("Permission denied", r"^ERROR: Could not install"),
    ),
    Trouble.USAGE: (
        ("sage: ", r"^[Uu]sage: "),
        ("nknown command", rf"[Uu]nknown command:? {_Q}?{_NAME}"),
    ),
    Trouble.UNRESOLVABLE: (
        ("resolve host", rf"resolve host(?:name| address)?:? {_Q}?{_NAME}"),
        ("ENOTFOUND", rf"ENOTFOUND {_NAME}"),
        ("EAI_AGAIN", rf"EAI_AGAIN {_NAME}"),
        ("no such host", rf"lookup {_NAME}"),
        ("name resolution", "failure in name"),
        ("not known", "Name or service not known|nodename nor servname"),
        ("could not be resolved", "remote name"),
    ),
    Trouble.REFUSED: (
        ("refused", r"[Cc]onnection refused|actively refused"),
        ("ECONNREFUSED", "ECONNREFUSED"),
        ("connect to server", rf"Failed to connect to {_NAME}"),
        ("CONNECT", r"CONNECT tunnel failed|from proxy after CONNECT"),
    ),
    Trouble.UNREACHABLE: (
        ("unreachable", "[Nn]etwork is unreachable"),
        ("No route to host", "No route"),
        ("imed out", r"(?:Connection|Operation|Resolving) timed out"),
        ("Failed to connect", rf"Failed to connect to {_NAME}"),
    ),
}
_CD = (
    r"^(?:\S+: ?(?:line \d+: |\d+: )?|\(eval\):)?(?:cd|pushd):(?:\d+:)? .*"
    r"(?:[Nn]o such file|[Nn]ot a directory|can't cd|[Pp]ermission denied|too many arg)"
    r"|^(?:Set-Location|cd) ?: .*Cannot find path"
)
_MISTAKE = (
    r"unrecognized (?:arguments|option)|[Uu]nknown (?:option|flag|argument|switch)|invalid option"
    r"|Unrecognized (?:option|CLI)|no such option|flag provided but not defined|unexpected argument"
    r"|error: argument |invalid choice|bad option|ERROR: (?:file or directory )?not found: "
    r"|No tests? (?:files )?found|no tests ran|unittest\.loader\._FailedTest|No test matches"
    r"|did not match any test|no test target named"
)
_MISTAKE_NEEDLES = ("option", "argument", "flag", "switch", "CLI", "choice", "found", "test")


def cd_failed(output: str) -> bool:
    """Whether a `cd` failed, so that the rest of the output says nothing about this place."""
    lines = lines_with(inspected(output), "cd:", "pushd:", "Cannot find path")
    return any(map(compiled(_CD).search, lines))


def argument_mistake(output: str) -> bool:
    """Whether a runner started, and rejected an option or a test label."""
    return any(map(compiled(_MISTAKE).search, lines_with(inspected(output), *_MISTAKE_NEEDLES)))


def environment_error(cmds: Sequence[SimpleCommand], output: str) -> EnvError | None:
    """The environment error in the output of a command that failed, if there is one.

    There is none if its `cd` failed, if it only read text, or if a runner rejected an argument.
    """
    relevant = [cmd for cmd in cmds if cmd.intent is not Intent.NONE or role(cmd) is Role.RUN]
    if cd_failed(output):
        return None
    text = inspected(output)
    for kind, patterns in _PATTERNS.items():
        for literal, pattern in patterns:
            for line in lines_with(text, literal):
                if found := compiled(pattern).search(line):
                    name = found[1] if found.lastindex else ""
                    if cmd := _blame(kind, name, line, cmds, relevant, text):
                        line = one_line(mask(line), 200)
                        return EnvError(kind=kind, cmd=cmd, name=mask(name), line=line)
    return None


def _blame(
    kind: Trouble,
    name: str,
    line: str,
    cmds: Sequence[SimpleCommand],
    relevant: list[SimpleCommand],
    text: str,
) -> SimpleCommand | None:
    if kind.is_network:
        fetches = [p for p in relevant if p.intent in (Intent.FETCH, Intent.PACKAGE)]
        named = [cmd for cmd in fetches if name and name in cmd.text]
        return next(iter(named or reversed(fetches)), None)
    if name and kind in (Trouble.MISSING_COMMAND, Trouble.PERMISSION):
        for cmd in cmds:
            if name in (*cmd.words[:1], cmd.program, cmd.subcommand, *cmd.wrappers):
                return cmd
        if "No such file" in line and any(name == r.target for p in cmds for r in p.redirects):
            return None
    own = [cmd for cmd in relevant if name and _names(cmd, name)]
    blamed = next(iter(own or reversed(relevant)), None)
    if blamed is None or (own and kind is not Trouble.MISSING_MODULE):
        return blamed
    if name and name in (blamed.program, *blamed.launchers):
        return blamed
    if blamed.intent is Intent.TESTS:
        labels = (word.replace("/", ".").replace("::", ".") for word in blamed.arguments)
        label = kind is Trouble.MISSING_MODULE and any(
            f"{w}.".startswith(name.replace("/", ".") + ".") for w in labels
        )
        if label or summarise(text).ran:
            return None
    if kind is Trouble.USAGE and (blamed.dry or argument_mistake(text)):
        return None
    return blamed


def _names(cmd: SimpleCommand, name: str) -> bool:
    wanted = program_name(name)
    return wanted == cmd.program or any(program_name(word) == wanted for word in cmd.words[:6])
