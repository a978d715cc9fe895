"""Learn a required variable: the output asks for it by name, and a run that sets it succeeds.

A tool that may not write to its cache names no variable, so there the remedy has to name one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from te_core.calls.output import inspected, lines_with
from te_core.harmless import Keeper
from te_core.mechanisms.facts import vetting
from te_core.mechanisms.facts.commands import ShellRun, form_of, variables
from te_core.mechanisms.facts.records import Fact, Kind, Saw, Sighting, Verdict, fact_id
from te_core.secrets import looks_secret
from te_core.shell import Role, role

_MAX_NAMES = 6
# Not a compiler's error code, such as `TS2339`.
_NAME = re.compile(r"\b(?![A-Z]{1,3}\d+\b)(?:CI|[A-Z][A-Z0-9_]{2,59})\b")
_FOLDER_NAME = re.compile(r"CACHE|TMPDIR|_DIR$")
_DENIED = re.compile(r"(?i)/\S*: (?:operation not permitted|permission denied|read-only file)")
_NEEDLES = ("set", "Set", "variable", "env", "ENV", "equired", "issing", "defined", "Key", "key")
_ASKING = re.compile(
    r"(?i)env(?:ironment)?[ _-]?var|\bnot (?:been )?(?:set|defined)|\bunset\b|\bundefined\b"
    r"|unbound variable|must (?:be )?(?:set|define)|(?:please|to|should) set\b|^\W*set \$?\w+ to"
    r"|\brequired\b|\bmissing\b|KeyError|key not found"
)
_LOG_WORDS = frozenset(("ERROR", "ERR", "FAIL", "FAILED", "FATAL", "WARN", "WARNING", "ENV"))
# Naming a value for one of these would change which code runs, or where traffic goes.
_REDIRECTING = re.compile(
    r"PATH|HOME|(?:LD|DYLD|GIT|SSL|SSH)_\w+|(?:BASH_)?ENV|NODE_OPTIONS|PYTHONSTARTUP"
    r"|\w*(?:PROXY|REGISTRY|INDEX_URL|CA_BUNDLE|CA_CERTS)"
)


def observe(run: ShellRun) -> Iterator[Sighting]:
    running = [cmd for cmd in run.cmds if role(cmd) is Role.RUN]
    if not running:
        for cmd in run.cmds:
            for name, value in cmd.assignments if cmd.program == "export" else ():
                if _is_name(name):
                    yield Sighting(Saw.EXPORTED, None, name, _storable(name, value))
        return
    cmd = next((cmd for cmd in running if cmd.is_check), running[-1])
    form, values = form_of(cmd), variables(cmd)
    asked = _asked_for(run.call.output) if run.reading.failed else []
    for name in asked:
        if name in values:
            yield Sighting(Saw.VALUE_REFUSED, form, name, _storable(name, values[name]))
        yield Sighting(Saw.ASKED, form, name)
    if run.reading.failed and form and not values and not run.tests_ran:
        lines = lines_with(inspected(run.call.output), "permitted", "denied", "ead-only")
        if any(map(_DENIED.search, lines[:50])):
            yield Sighting(Saw.DENIED, form)
    if run.succeeded or run.tests_ran:
        for name in [name for name in values if _is_name(name) and name not in asked][:_MAX_NAMES]:
            yield Sighting(Saw.VALUE_WORKED, form, name, _storable(name, values[name]))


def suggest(seen: Sequence[Sighting]) -> Iterator[Fact]:
    for at, sighting in enumerate(seen):
        for asked in _requests(sighting, seen[at + 1 :]):
            for value in _working_values(asked, seen[at + 1 :]):
                id = fact_id(Kind.VARIABLE, asked.name, value)
                yield Fact(id=id, kind=Kind.VARIABLE, form=asked.form, name=asked.name, value=value)


def judge(fact: Fact, seen: Sequence[Sighting], given: bool) -> Verdict:
    own = {(s.saw, s.value) for s in seen if s.name == fact.name}
    worked = fact.value in _working_values(Sighting(Saw.ASKED, fact.form, fact.name), seen)
    denied = Sighting(Saw.DENIED, fact.form) in seen
    # A value that is not stored cannot be told from another one.
    refused = (Saw.VALUE_REFUSED, fact.value) in own and (bool(fact.value) or not worked)
    return Verdict(
        relevant=bool(own) or (fact.form is not None and any(s.form == fact.form for s in seen)),
        needed=(Saw.ASKED, "") in own or (worked and (given or denied)),
        confirmed=worked,
        contradicted=refused,
    )


def describe(fact: Fact) -> str:
    subject = f"{fact.form.shown} needs" if fact.form else "Commands need"
    line = f"{subject} the variable `{fact.name}` here"
    return f"{line}; `{fact.name}={fact.value}` works." if fact.value else f"{line}."


def _requests(sighting: Sighting, later: Sequence[Sighting]) -> Iterator[Sighting]:
    """The variables that `sighting` asks for, by name or through the remedy that followed."""
    if sighting.saw is Saw.ASKED:
        yield sighting
    for run in later if sighting.saw is Saw.DENIED else ():
        if run.form == sighting.form and run.saw is Saw.WORKED:
            return  # it worked as it was, so the denial was a passing one
        if (
            run.form == sighting.form
            and run.saw is Saw.VALUE_WORKED
            and _FOLDER_NAME.search(run.name)
        ):
            yield Sighting(Saw.ASKED, run.form, run.name)


def _working_values(asked: Sighting, later: Sequence[Sighting]) -> Iterator[str]:
    exported = None
    for sighting in later:
        if sighting.name == asked.name and sighting.saw is Saw.VALUE_WORKED:
            yield sighting.value
        elif sighting.name == asked.name:
            exported = sighting.value if sighting.saw is Saw.EXPORTED else None
        elif exported is not None and sighting.saw is Saw.WORKED and sighting.form == asked.form:
            yield exported


def _asked_for(output: str) -> list[str]:
    lines = filter(_ASKING.search, lines_with(inspected(output), *_NEEDLES)[:200])
    names = dict.fromkeys(name for line in lines for name in _NAME.findall(line))
    return [name for name in names if _is_name(name)][:_MAX_NAMES]


def _is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name not in _LOG_WORDS and vetting.is_token(name)


def _storable(name: str, value: str) -> str:
    """`value`, or nothing if a fact may say only that the variable is needed."""
    safe = vetting.is_token(value) and not looks_secret(name, value)
    safe = safe and Keeper(trusting=True).line(f"{name}={value}") == f"{name}={value}"
    return value if safe and not _REDIRECTING.fullmatch(name) else ""
