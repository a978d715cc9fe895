"""Collect evidence from a batch of a log: sightings for the rules, a digest for the model."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterable, Iterator

from attrs import evolve

from te_core.calls import Reading, cd_failed, read_call
from te_core.harmless import Keeper, readable
from te_core.mechanisms.facts.commands import read_run
from te_core.mechanisms.facts.records import Digest, Evidence, Saw, Sighting, condensed
from te_core.mechanisms.facts.rules import RULES, hosts
from te_core.model import Call, Compaction, Interruption, Session, ToolKind
from te_core.secrets import mask
from te_core.shell import Role, SimpleCommand, is_absolute, role
from te_core.text import one_line

MAX_EDITED, MAX_COMMANDS, MAX_CHECKS, MAX_FAILURES = 30, 12, 6, 6
SHAPE_CHARS, ERROR_CHARS = 80, 120
ERROR_MARK = " => "
_VALUES = (Saw.EXPORTED, Saw.VALUE_WORKED, Saw.VALUE_REFUSED)
_LAST_CHECK = "last check "


def observe(batch: Session, top: str) -> Evidence:
    """Collect the evidence in `batch`, given the top of the checkout that it ran in."""
    sightings: list[Sighting] = []
    written: set[str] = set()
    digest = Digest(flags=tuple(_flags(batch)))
    for call in batch.calls:
        if call.refused or call.running:
            continue
        if call.kind is ToolKind.FETCH:
            sightings += _fetched(call)
            continue
        reading = read_call(call, top)
        digest = _joined(digest, _digest(reading, Keeper(top)))
        written.update(map(_stem, reading.edits))
        if reading.pieces and not cd_failed(call.output):
            outcome = read_run(call, reading)
            seen = (sighting for rule in RULES.values() for sighting in rule.observe(outcome))
            sightings += filter(None, (_lasting(sighting, written) for sighting in seen))
    return Evidence(sightings=condensed(sightings), digest=digest)


def joined(earlier: Evidence, later: Evidence) -> Evidence:
    """Combine the evidence of two batches of one session."""
    return Evidence(
        sightings=condensed((*earlier.sightings, *later.sightings)),
        digest=_joined(earlier.digest, later.digest),
        given=_some(earlier.given + later.given, 100),
    )


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _lasting(sighting: Sighting, written: set[str]) -> Sighting | None:
    """Drop what depends on a file that this session wrote, which the next may not find."""
    words = sighting.form.text.split() if sighting.form else ()
    if sighting.saw is Saw.WORKED and any("." in w and _stem(w) in written for w in words):
        return None
    # A value may name the file as a path or as a module.
    names = (_stem(sighting.value), sighting.value.rpartition(".")[2])
    if sighting.saw in _VALUES and not written.isdisjoint(names):
        return evolve(sighting, value="")
    return sighting


def _fetched(call: Call) -> Iterator[Sighting]:
    """A fetch tool's call, read as the command that would do the same."""
    command = f"curl {shlex.quote(call.command)}"
    output = call.output if call.is_error else ""
    same = evolve(
        call, kind=ToolKind.SHELL, command=command, output=output, exit_code=int(call.is_error)
    )
    return hosts.observe(read_run(same, read_call(same)))


def _flags(batch: Session) -> Iterator[str]:
    for kind, flag in ((Interruption, "interrupted"), (Compaction, "compacted")):
        if any(isinstance(step, kind) for step in batch.steps):
            yield flag


def _digest(reading: Reading, keeper: Keeper) -> Digest:
    running = [cmd for cmd in reading.pieces if cmd.words and role(cmd) is Role.RUN]
    checks = tuple(_shape(cmd, keeper) for cmd in running if cmd.is_check)
    commands = tuple(_shape(cmd, keeper) for cmd in running if not cmd.is_check)
    failures: tuple[str, ...] = ()
    # Without an error line of its own, a failure is described by its command, heredoc and all.
    if reading.failed and running:
        own = not reading.error_line.startswith(("exit status ", "failed: "))
        error = keeper.error(reading.error_line, reading.pieces) if own else "no error line"
        failures = ((checks or commands)[-1] + ERROR_MARK + one_line(error, ERROR_CHARS),)
    verdict = "passed" if reading.passed else "failed"
    return Digest(
        edited=tuple(one_line(mask(p), SHAPE_CHARS) for p in reading.edits if not is_absolute(p)),
        commands=commands,
        checks=checks,
        failures=failures,
        flags=() if reading.passed is None else (_LAST_CHECK + verdict,),
    )


def _shape(cmd: SimpleCommand, keeper: Keeper) -> str:
    """A command with its harmless arguments. Quoted text may be a file's contents or a prompt's."""
    shown = [word if len(word) <= 40 and len(word.split()) == 1 else "…" for word in cmd.words]
    names = [f"{name}=…" for name, _ in cmd.assignments]
    # Masked before it is cut, since half a secret is not recognised.
    if mask(cmd.text) != cmd.text:
        shown = [*mask(cmd.spelling).split(), "…"]
    shown = [readable(word) for word in keeper.words(shown, cmd)]
    move = f"cd {cmd.directory} && " if cmd.directory else ""
    return one_line(mask(move + " ".join((*names, *shown))), SHAPE_CHARS)


def _joined(earlier: Digest, later: Digest) -> Digest:
    checked = any(flag.startswith(_LAST_CHECK) for flag in later.flags)
    flags = [flag for flag in earlier.flags if not (checked and flag.startswith(_LAST_CHECK))]
    return Digest(
        edited=_some(earlier.edited + later.edited, MAX_EDITED),
        commands=_some(earlier.commands + later.commands, MAX_COMMANDS),
        checks=_some(earlier.checks + later.checks, MAX_CHECKS),
        failures=_some(earlier.failures + later.failures, MAX_FAILURES),
        flags=_some((*flags, *later.flags), 5),
    )


def _some(items: Iterable[str], limit: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))[:limit]
