"""Read a turn into what the archive keeps of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence, Set

from attrs import evolve, frozen

from te_core.accounting.pricing import Prices
from te_core.calls import Reading, ended_green, environment_error, read_call
from te_core.harmless import DIGEST, Keeper, plain_words
from te_core.mechanisms.playbooks import logged, prompts
from te_core.mechanisms.playbooks.commands import commands_in
from te_core.mechanisms.playbooks.records import HIDDEN, NOT_RUN, Command, Result, Run
from te_core.mechanisms.playbooks.spelling import has_inline_code, spell, writes_text
from te_core.model import Call, Turn
from te_core.secrets import MASK, mask
from te_core.shell import Role, SimpleCommand, is_absolute, role
from te_core.store import SessionRecord
from te_core.text import one_line

MAX_COMMANDS = 60
MAX_FILES = 40
MAX_LINES = 60
MAX_LINE = 240


@frozen
class Entry:
    """A row of the archive."""

    run: Run
    lines: tuple[str, ...] = ()
    """Each command with its outcome."""
    index: str = ""
    """The digests by which a search finds its prompt."""


def begin(turn: Turn, session: SessionRecord) -> Entry | None:
    """The empty entry of a turn, if its prompt is in this stretch of the log."""
    if (prompt := turn.prompt) is None:
        return None
    said = plain_words(logged.gist_of(prompt), wary=False).replace(MASK, "")
    return Entry(
        Run(
            session=session.id,
            turn=logged.turn_of(prompt),
            at=prompt.at or session.last_active,
            host=session.host,
            prompt=plain_words(said),
            terms=prompts.digests(prompts.keywords(said)),
        ),
        index=" ".join(digest for word in prompts.split(said) for digest in prompts.indexed(word)),
    )


def extend(entry: Entry, turn: Turn, top: str, cwd: str, prices: Prices) -> Entry:
    """`entry` with the calls and requests of `turn`."""
    run = entry.run
    commands, files, lines = list(run.commands), dict.fromkeys(run.files), list(entry.lines)
    readings = [Reading(check=True, passed=not run.red)]
    edits, shown = run.edits, list(run.shown)
    for call in turn.calls:
        call = evolve(call, cwd=call.cwd or cwd)
        reading = read_call(call, top, files)
        readings.append(reading)
        # The lines of a PowerShell here-string would be taken for commands.
        legible = "@'\n" not in call.command and '@"\n' not in call.command
        if reading.pieces and legible and not (call.refused or call.running):
            error = _error(call, reading, top)
            commands += (evolve(c, edits_before=edits) for c in _ran(reading, error, top))
            shown += _shown(reading.pieces)
            if not any(cmd.program == "te" for cmd in reading.pieces):
                lines.append(_line(call, reading, error, top))
        edits += bool(reading.edits)
        files |= dict.fromkeys(one_line(mask(p), 200) for p in reading.edits if not is_absolute(p))
    run = evolve(
        run,
        commands=_with_values_marked(commands[-MAX_COMMANDS:], prompts.terms_of(run)),
        files=tuple(files)[:MAX_FILES],
        edits=edits,
        requests=run.requests + sum(request.count for request in turn.requests),
        cost=run.cost + sum(prices.effective(r.model, r.usage) for r in turn.requests),
        red=not ended_green(readings),
        interrupted=run.interrupted or turn.interrupted,
        clipped=run.clipped or len(commands) > MAX_COMMANDS,
        shown=tuple(dict.fromkeys(shown))[:5],
    )
    return Entry(run, tuple(reversed(dict.fromkeys(reversed(lines))))[-MAX_LINES:], entry.index)


def _ran(reading: Reading, error: str, top: str) -> Iterator[Command]:
    commands = list(commands_in(reading.pieces, top, bool(reading.passed)))
    for command in commands:
        if not reading.failed:
            yield command
        elif len(commands) == 1:
            yield evolve(command, result=Result.FAILED, error=error)
        else:
            yield evolve(command, result=Result.SUSPECT, error=error)


def _error(call: Call, reading: Reading, top: str) -> str:
    """The line that says why it failed, unless that may be a line of a file or of a script."""
    if not reading.failed:
        return ""
    blocked = call.exit_code in (126, 127) or environment_error(reading.pieces, call.output)
    # With no output, the line would only repeat the command as it was written.
    withheld = not call.output.strip() or any(map(_may_show_a_file, reading.pieces))
    line = "" if withheld else Keeper(top).error(reading.error_line, reading.pieces)
    return (NOT_RUN if blocked else "") + one_line(line, 120)


def _may_show_a_file(cmd: SimpleCommand) -> bool:
    reads = role(cmd) in (Role.READ, Role.SEARCH) and cmd.operator != "|"
    given = bool(cmd.stdin) or writes_text(cmd) or has_inline_code(cmd)
    return reads or given or cmd.program in ("echo", "printf")


def _line(call: Call, reading: Reading, error: str, top: str) -> str:
    words: list[str] = []
    for cmd in reading.pieces[:12]:
        words += [cmd.operator, *spell(cmd, top)]
    command = one_line(" ".join([*words, *[HIDDEN][: len(reading.pieces) > 12]]), MAX_LINE)
    if not reading.failed:
        outcome = "passed" if reading.passed else "no verdict" if reading.check else "ok"
        return f"$ {command} -> {outcome}"
    status = f"exit {call.exit_code}" if call.exit_code else "failed"
    cause = error.removeprefix(NOT_RUN)
    return f"$ {command} -> {status}" + (f": {cause}" if cause else "")


def _shown(cmds: Sequence[SimpleCommand]) -> Iterator[str]:
    for cmd in cmds:
        if cmd.program == "te" and cmd.arguments[:2] == ("playbooks", "show"):
            yield from (mask(name)[:60] for name in cmd.arguments[2:3])


def _with_values_marked(commands: Sequence[Command], said: Set[str]) -> tuple[Command, ...]:
    """Mark as possible values the words that the prompt names, or several programs are given."""
    given = Counter(
        word for _, word in {(c.key, c.words[at]) for c in commands for at in c.operands}
    )
    marked = []
    for command in commands:
        named, verb = tuple(term for term in command.terms if term in said), command.verb
        own = set(prompts.digests(prompts.keywords(verb)))
        is_named = bool(named) if DIGEST.fullmatch(verb) else bool(own) and own <= said
        varies = command.verb_varies or bool(verb and (is_named or given[verb] > 1))
        marked.append(evolve(command, terms=named, verb_varies=varies))
    return tuple(marked)
