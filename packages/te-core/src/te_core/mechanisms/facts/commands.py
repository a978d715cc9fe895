"""A shell call as the rules see it: its forms, and which of them failed or worked."""

from __future__ import annotations

import re

from attrs import frozen

from te_core.calls import EnvError, Reading, environment_error, is_scratch, tests_ran
from te_core.mechanisms.facts import vetting
from te_core.mechanisms.facts.records import Form
from te_core.model import Call
from te_core.shell import Intent, Piece, is_absolute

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
class Ran:
    call: Call
    reading: Reading
    error: EnvError | None
    tests_ran: bool

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return self.reading.pieces

    @property
    def succeeded(self) -> bool:
        return not self.reading.failed and self.error is None


def ran(call: Call, reading: Reading) -> Ran:
    error = None
    if reading.failed:
        error = environment_error(reading.pieces, call.output)
    elif any(piece.operator in ("||", ";") for piece in reading.pieces):
        # The status is a later piece's, so only an error that names its program is believed.
        error = environment_error(reading.pieces, call.output)
        error = error if error and error.name in error.piece.words[:1] else None
    tested = reading.check and tests_ran(call.output)
    return Ran(call=call, reading=reading, error=error, tests_ran=tested)


def form_of(piece: Piece) -> Form | None:
    """None for a command that ran elsewhere, or that cannot be put in a fact as it is spelled."""
    text = " && ".join(part for part in (piece.activation, piece.spelling) if part)
    directory = piece.directory
    if is_absolute(directory) or not vetting.is_command(text):
        return None
    if piece.intent in TOOL_INTENTS and not (piece.activation or piece.explicit_path):
        directory = ""
    if directory and not vetting.is_token(directory):
        return None
    if _VERSIONED_FOLDER.search(text):
        return None  # it is gone after the next upgrade
    if any(is_scratch(word) for word in text.split() if is_absolute(word)):
        return None
    return Form(
        text=text,
        directory=directory,
        job=_job(piece),
        ecosystem=piece.ecosystem.value,
        tools=tuple(filter(None, (piece.program, piece.subcommand))),
        bare=piece.bare,
        environment=_environment(piece),
    )


def installs(piece: Piece) -> bool:
    if piece.intent is not Intent.PACKAGE or piece.dry:
        return False
    return len(piece.words) == 1 or not _INSTALLS.isdisjoint(piece.words[1:5])


def variables(piece: Piece) -> dict[str, str]:
    return dict((*piece.exported, *piece.assignments))


def _job(piece: Piece) -> str:
    if piece.intent is Intent.BUILD:
        for name in (piece.subcommand, piece.program):
            for job, known in _BUILD_JOBS.items():
                if not set(vetting.words(name)).isdisjoint(known.split()):
                    return job
    return str(piece.intent.value)


def _environment(piece: Piece) -> str:
    if piece.activation:
        return piece.activation
    if piece.explicit_path:
        return piece.spelling.split()[0].replace("\\", "/").rpartition("/")[0]
    return piece.launchers[0] if piece.launchers else ""
