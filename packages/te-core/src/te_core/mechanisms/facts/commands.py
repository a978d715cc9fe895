"""Read a shell call for the rules: how its commands are spelled, and which failed or worked."""

from __future__ import annotations

import re

from attrs import frozen

from te_core.calls import EnvError, Reading, environment_error, is_scratch, tests_ran
from te_core.harmless import Keeper
from te_core.mechanisms.facts import vetting
from te_core.mechanisms.facts.records import Form
from te_core.model import Call
from te_core.shell import Intent, SimpleCommand, is_absolute

TOOL_INTENTS = (Intent.INTERPRETER, Intent.PACKAGE)
# A linter that works is no stand-in for a compiler that is missing.
_BUILD_JOBS = {
    "types": "typecheck types type tsc tsgo mypy pyright basedpyright pyrefly ty",
    "format": "fmt format prettier black isort gofmt gofumpt goimports rustfmt shfmt",
    "lint": "lint eslint oxlint biome ruff flake pylint clippy vet staticcheck rubocop standardrb "
    "ktlint stylelint shellcheck",
}
_VERSIONED_FOLDER = re.compile(r"@\d[^/ ]*/")
_INSTALLS = frozenset(("install", "i", "ci", "add", "sync", "restore", "download", "get"))


@frozen(kw_only=True)
class ShellRun:
    """A finished shell call, with the environment error that it hit, if any."""

    call: Call
    reading: Reading
    error: EnvError | None
    tests_ran: bool

    @property
    def cmds(self) -> tuple[SimpleCommand, ...]:
        return self.reading.pieces

    @property
    def succeeded(self) -> bool:
        return not self.reading.failed and self.error is None


def read_run(call: Call, reading: Reading) -> ShellRun:
    error = None
    if reading.failed:
        error = environment_error(reading.pieces, call.output)
    elif any(cmd.operator in ("||", ";") for cmd in reading.pieces):
        # The status is a later command's, so only an error that names its program is believed.
        error = environment_error(reading.pieces, call.output)
        error = (
            error if error and error.name in (*error.cmd.words[:1], *error.cmd.wrappers) else None
        )
    tested = reading.check and tests_ran(call.output)
    return ShellRun(call=call, reading=reading, error=error, tests_ran=tested)


def form_of(cmd: SimpleCommand) -> Form | None:
    """A command's spelling, or None if it ran elsewhere or cannot safely be put in a fact."""
    text = " && ".join(part for part in (cmd.activation, cmd.spelling) if part)
    directory = cmd.directory
    if is_absolute(directory) or not vetting.is_command(text):
        return None
    if cmd.intent in TOOL_INTENTS and not (cmd.activation or cmd.explicit_path):
        directory = ""
    if directory and not vetting.is_token(directory):
        return None
    words = cmd.spelling.split()
    if Keeper(trusting=True).words(words, cmd, cmd.spelling) != words:
        return None  # a flag before its subcommand has a value that may be a password
    if _VERSIONED_FOLDER.search(text):
        return None  # it is gone after the next upgrade
    if any(is_scratch(word) for word in text.split() if is_absolute(word)):
        return None
    return Form(
        text=text,
        directory=directory,
        job=_job(cmd),
        ecosystem=cmd.ecosystem.value,
        tools=tuple(filter(None, (cmd.program, cmd.subcommand))),
        bare=cmd.bare,
        environment=_environment(cmd),
    )


def installs(cmd: SimpleCommand) -> bool:
    if cmd.intent is not Intent.PACKAGE or cmd.dry:
        return False
    return len(cmd.words) == 1 or not _INSTALLS.isdisjoint(cmd.words[1:5])


def variables(cmd: SimpleCommand) -> dict[str, str]:
    return dict((*cmd.exported, *cmd.assignments))


def _job(cmd: SimpleCommand) -> str:
    if cmd.intent is Intent.BUILD:
        for name in (cmd.subcommand, cmd.program):
            for job, known in _BUILD_JOBS.items():
                if not set(vetting.words(name)).isdisjoint(known.split()):
                    return job
    return str(cmd.intent.value)


def _environment(cmd: SimpleCommand) -> str:
    if cmd.activation:
        return cmd.activation
    if cmd.explicit_path:
        return cmd.spelling.split()[0].replace("\\", "/").rpartition("/")[0]
    return cmd.launchers[0] if cmd.launchers else ""
