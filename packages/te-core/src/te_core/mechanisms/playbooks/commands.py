"""Find and classify the commands of a shell call that could be steps of a playbook."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence

from te_core.calls import is_scratch
from te_core.harmless import stand_in
from te_core.mechanisms.playbooks import prompts
from te_core.mechanisms.playbooks.records import Command, Kind, Result
from te_core.mechanisms.playbooks.spelling import has_inline_code, move, spell, writes_text
from te_core.secrets import mask
from te_core.shell import (
    RUNNERS,
    Intent,
    Role,
    SimpleCommand,
    is_absolute,
    is_activation,
    only_looks,
    program_name,
    relative_path,
    role,
)
from te_core.shell.runners import BUILD_WORDS, names

_QUERIES = names("list ls show view doc info status env version why outdated search help graph get")
_HELP = names("--help -h --version")
_REHEARSALS = names("--dry-run --dryrun --check")
_EVERYDAY_GIT = names(
    "add commit push pull fetch checkout switch stash rebase merge restore reset rm mv apply "
    "cherry-pick clean worktree update-index"
)
_INSTALLS = names("install i ci sync tidy download mod restore")
_PREPARING = names("mkdir touch chmod")
_VIEWERS = names("open xdg-open code start")
_ASSERTING = names("test [ [[ diff cmp")
_OPERATORS = names("| && < <<< > >> cd export source .")
_VERB = re.compile(r"[a-z][a-z:-]{1,24}")
_LITERALS = re.compile(r"""'[^'\n]{0,200}'|"[^"\n]{0,200}"|\d+""")
_FILE = re.compile(r"[^\s$*]+\.\w{1,4}")


def pipelines(cmds: Sequence[SimpleCommand]) -> list[list[SimpleCommand]]:
    found: list[list[SimpleCommand]] = []
    for cmd in cmds:
        if cmd.operator != "|" or not found:
            found.append([])
        found[-1].append(cmd)
    return found


def commands_in(cmds: Sequence[SimpleCommand], top: str, passed: bool = False) -> Iterator[Command]:
    """The pipelines that do more than look or edit. A result is `UNKNOWN`, or else `OK` so far.

    `passed` says that a test runner reported success, whatever became of its exit status.
    """
    lead: list[str] = []
    folder = ""
    lines = pipelines(cmds)
    for at, line in enumerate(lines):
        first = line[0]
        if _sets_up(first):
            lead += [*move(folder, first.directory), *spell(first, top), "&&"]
            folder = first.directory
            continue
        acting = [(cmd, kind) for cmd in line if (kind := _kind(cmd))]
        if not acting or len(lead) > 40:
            continue
        main, kind = next((pair for pair in acting if pair[1] is not Kind.PROBE), acting[0])
        filtered = False
        while line[-1] is not acting[-1][0] and only_looks(line[-1]):
            filtered = filtered or (role(line[-1]) is Role.SEARCH and not main.pipefail)
            line = line[:-1]
        words = [*lead, *move(folder, first.directory)]
        for cmd in line:
            words += [*spell(cmd, top, feeds=cmd is not line[-1]), "|"]
        rescue = [after[0] for after in lines[at + 1 : at + 2] if after[0].program != "exit"]
        excused = any(cmd.operator == "||" for cmd in (first, *rescue))
        unknown = excused or main.tested or main.background or (filtered and not passed)
        yield _command(main, kind, words[:-1], line, top, Result.UNKNOWN if unknown else Result.OK)


def _command(
    main: SimpleCommand,
    kind: Kind,
    words: list[str],
    line: Sequence[SimpleCommand],
    top: str,
    result: Result,
) -> Command:
    script = _script(main, top)
    rest = [word for word in main.arguments if not script or program_name(word) != _base(script)]
    verb = rest[0] if rest and _VERB.fullmatch(rest[0]) and mask(main.text) == main.text else ""
    spelled = {word.strip("'\"") for word in words}
    verb, subcommand = (w if w in spelled else w and stand_in(w) for w in (verb, main.subcommand))
    key = [script or main.program, subcommand]
    if main.program in ("gh", "glab") or main.subcommand == "compose":
        key, verb = [*key, verb], ""
    elif main.subcommand or main.program in _PREPARING or role(main) is not Role.RUN:
        verb = ""
    elif main.program in RUNNERS and main.intent is Intent.PACKAGE:
        key, verb = [*key, verb], ""
    inline = has_inline_code(main) or (main.intent is Intent.INTERPRETER and bool(main.stdin))
    if inline:
        # The same script with other literals is the same step.
        code = _LITERALS.sub("", " ".join([*main.arguments, main.stdin])[:4000])
        key.append(hashlib.sha256(code.encode(errors="replace")).hexdigest()[:8])
    form = {name for p in line for name in (p.program, *p.launchers, *p.wrappers)} | {_base(script)}
    operands = (
        at
        for at, word in enumerate(words)
        if (word[:1] != "-" or "=" in word)
        and word not in _OPERATORS
        and word not in key
        and (program_name(word) not in form or word in rest)
    )
    given = [*(w for p in line for w in p.arguments if w[:1] != "-" or "=" in w), main.directory]
    throwaway = bool(script) and is_scratch(script)
    return Command(
        words=tuple(words),
        operands=tuple(operands),
        key=mask(" ".join(filter(None, key)))[:200],
        verb=verb,
        verb_varies=bool(script) or main.program in RUNNERS,
        kind=Kind.PROBE if inline or throwaway else kind,
        result=result,
        script="" if is_absolute(script) else mask(script)[:200],
        opaque=any(p.looped or not p.words for p in line),
        terms=prompts.digests(prompts.terms(prompts.split(" ".join(given)[:2000])[:100])),
    )


def _base(script: str) -> str:
    return program_name(script) if script else ""


def _sets_up(cmd: SimpleCommand) -> bool:
    sourced = cmd.program in ("export", "source", ".") or is_activation(cmd)
    return sourced or (not cmd.words and bool(cmd.assignments))


def _kind(cmd: SimpleCommand) -> Kind | None:
    """Classify a command as a step. None for an edit, and for what only looks."""
    kind, arguments = role(cmd), cmd.arguments
    operands = [word for word in arguments if word[:1] != "-"]
    if cmd.program == "te" or not cmd.words or writes_text(cmd):
        return None
    if not _HELP.isdisjoint(arguments[-1:]):
        return None
    if cmd.program == "git":
        return _git_kind(cmd, operands)
    if not _REHEARSALS.isdisjoint(arguments) and (cmd.dry or kind is Role.RUN):
        return Kind.CHECK
    if cmd.program in _PREPARING | _VIEWERS or kind is Role.WRITE:
        return Kind.CHORE
    if cmd.program.endswith("sum") and not {"-c", "--check"}.isdisjoint(arguments):
        return Kind.CHECK
    quiet = kind is Role.SEARCH and any(re.fullmatch(r"-\w{0,4}q\w{0,4}", w) for w in arguments)
    if cmd.program in _ASSERTING or quiet or (kind is Role.WAIT and cmd.subcommand):
        return Kind.PROBE
    if cmd.subcommand == "api" and not {"-X", "--method"}.isdisjoint(arguments):
        return Kind.WORK
    if kind is not Role.RUN:
        return None
    if cmd.intent in (Intent.TESTS, Intent.BUILD):
        return Kind.CHECK if _verifies(cmd) else Kind.WORK
    if cmd.intent is Intent.FETCH:
        sends = not {"-X", "-d", "-T", "-F", "--data", "--request"}.isdisjoint(arguments)
        return Kind.WORK if sends else Kind.PROBE
    verb = cmd.subcommand or next(iter(operands), "")
    if verb in _QUERIES and cmd.bare and cmd.subcommand != "get":
        return Kind.PROBE if verb == "status" else None
    if cmd.intent is Intent.PACKAGE and verb in _INSTALLS:
        return Kind.CHORE
    if cmd.program in ("gh", "glab") and cmd.subcommand in ("pr", "mr"):
        return Kind.CHORE
    named = {part for word in (cmd.program, verb) for part in re.split(r"[\W_]", word)}
    return Kind.CHECK if named & {"validate", "smoke", "health", "healthcheck"} else Kind.WORK


def _verifies(cmd: SimpleCommand) -> bool:
    """Whether a command is a check. The runners' table takes even `make deploy` for a build."""
    runner = RUNNERS.get(cmd.program)
    if cmd.intent is Intent.TESTS or not (runner and runner.scripts and cmd.subcommand):
        return cmd.subcommand != "generate"
    return not BUILD_WORDS.isdisjoint(re.split(r"[\W_]", cmd.subcommand.lower()))


def _git_kind(cmd: SimpleCommand, operands: Sequence[str]) -> Kind | None:
    options = set(cmd.arguments)
    if cmd.subcommand == "diff" and options & {"--exit-code", "--check", "--quiet"}:
        return Kind.PROBE
    if cmd.subcommand == "tag":
        listing = options & {"-l", "--list", "--contains", "--points-at", "--sort", "--merged"}
        return Kind.WORK if operands and not listing else None
    if cmd.subcommand in _EVERYDAY_GIT and role(cmd) in (Role.RUN, Role.WRITE):
        return Kind.CHORE
    return Kind.WORK if role(cmd) is Role.RUN and cmd.intent is Intent.NONE else None


def _script(cmd: SimpleCommand, top: str) -> str:
    """The file that it runs, unless that is an installed program."""
    if cmd.intent is Intent.INTERPRETER and cmd.program in RUNNERS:
        given = () if has_inline_code(cmd) else cmd.arguments
        word = next((w for w in given if w[:1] != "-"), "")
        word = word if _FILE.fullmatch(word[:300]) or "/" in word else ""
    else:
        word = next((w for w in cmd.words if program_name(w) == cmd.program), "")
        local = "/" in word or (bool(cmd.launchers) and word.endswith((".sh", ".py", ".js")))
        word = word if local and cmd.program not in RUNNERS and "/bin/" not in word[:9] else ""
    return relative_path(word, top, cmd.directory) if word else ""
