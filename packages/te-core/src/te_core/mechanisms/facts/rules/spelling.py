"""Learn how to spell a command: one form hits an environment error, and another does the job."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from te_core.calls import EnvError, Trouble
from te_core.mechanisms.facts.commands import TOOL_INTENTS, ShellRun, form_of, installs, variables
from te_core.mechanisms.facts.records import (
    Fact,
    Form,
    Kind,
    Saw,
    Sighting,
    Verdict,
    fact_id,
    listed,
)
from te_core.shell import Ecosystem, Intent, SimpleCommand, is_activation

_INTENTS = (Intent.TESTS, Intent.BUILD, *TOOL_INTENTS)
_ANY_ECOSYSTEM = {Ecosystem.NONE.value, Ecosystem.MAKE.value}
_MISSING = Trouble.MISSING_COMMAND.value
_DIAGNOSTIC = re.compile(r"\.\w{1,5}[:(]\d+[:,]")


def observe(run: ShellRun) -> Iterator[Sighting]:
    cmds = [cmd for cmd in run.cmds if cmd.intent in _INTENTS and not cmd.dry]
    for cmd in run.cmds:
        form = form_of(cmd) if cmd.intent in _INTENTS else None
        if run.error and cmd is run.error.cmd:
            if form and _is_the_forms_fault(run.error):
                anywhere = form.bare and run.error.name == cmd.words[0]
                form = evolve(form, directory="") if anywhere else form
                yield Sighting(Saw.FAILED, form, value=run.error.kind.value)
        elif cmd in cmds and _worked(run, cmd, cmds):
            if form and not variables(cmd):
                yield Sighting(Saw.WORKED, form)
            if installs(cmd):
                yield Sighting(Saw.INSTALLED)
    if any(map(is_activation, run.cmds)):
        yield Sighting(Saw.ACTIVATED)


def suggest(seen: Sequence[Sighting]) -> Iterator[Fact]:
    for at, failure in enumerate(seen):
        if failure.saw is not Saw.FAILED or (failed := failure.form) is None:
            continue
        if _last_outcome(failed, failure.value, seen) is not Saw.FAILED:
            continue
        installed = False
        for later in seen[at + 1 :]:
            installed = installed or later.saw is Saw.INSTALLED
            form = later.form
            if later.saw is not Saw.WORKED or not form or not _replaces(form, failure, failed):
                continue
            # After an install, only a project's own environment explains why the spelling matters.
            fuller = failed.bare and failed.tools[0] in form.tools
            if not installed or (fuller and form.environment not in ("", "python")):
                yield Fact(
                    id=fact_id(Kind.SPELLING, failed.key),
                    kind=Kind.SPELLING,
                    form=failed,
                    value=failure.value,
                    options=(form,),
                )


def judge(fact: Fact, seen: Sequence[Sighting], given: bool) -> Verdict:
    assert fact.form
    runs = [(s.saw, s.form) for s in seen if s.saw in (Saw.FAILED, Saw.WORKED) and s.form]
    options = {option.key for option in fact.options}
    used = any(saw is Saw.WORKED and form.key in options for saw, form in runs)
    outcome = _last_outcome(fact.form, fact.value, seen)
    return Verdict(
        relevant=any(_same_job(fact.form, form) for _, form in runs),
        needed=outcome is Saw.FAILED or (given and used and outcome is None),
        confirmed=outcome is Saw.FAILED or (used and outcome is None),
        doubted=outcome is Saw.WORKED,
    )


def describe(pairs: Sequence[tuple[Fact, Form | None]]) -> str:
    """One line for facts that share an environment, each with the form to name in its place."""
    failing = listed([fact.form.shown for fact, _ in pairs if fact.form])
    working = list(dict.fromkeys(form.shown for _, form in pairs if form))
    troubles = listed(list(dict.fromkeys(fact.value for fact, _ in pairs)), "or")
    line = f"{failing} {'fails' if len(pairs) == 1 else 'fail'} here with {troubles}"
    if working:
        line += f"; {listed(working)} {'works' if len(working) == 1 else 'work'}"
    return line + "."


def _is_the_forms_fault(error: EnvError) -> bool:
    cmd = error.cmd
    if error.kind.is_network or error.blames_wrapper or "PATH" in variables(cmd):
        return False
    if error.kind is Trouble.MISSING_MODULE and error.name.startswith("."):
        return False  # a relative import, which is the code's own
    if cmd.intent not in TOOL_INTENTS:
        return True
    # What an interpreter's script goes on to miss says nothing about the interpreter's name.
    if error.kind is Trouble.MISSING_COMMAND:
        return error.name in (cmd.words[0], cmd.program)
    return error.kind in (Trouble.MISSING_MODULE, Trouble.PERMISSION)


def _worked(run: ShellRun, cmd: SimpleCommand, cmds: Sequence[SimpleCommand]) -> bool:
    after_error = run.error is not None and run.error.cmd in run.cmds[: run.cmds.index(cmd)]
    if cmd.background or (cmd.operator == "||" and not after_error):
        return False
    if cmd.intent is Intent.TESTS:
        blamed = run.error.cmd if run.error else None
        tests = [p for p in cmds if p.intent is Intent.TESTS and p is not blamed]
        # Of several runs that failed together, only the first is known to have started.
        return run.tests_ran and (run.succeeded or cmd is tests[0])
    if run.reading.failed:
        # A checker that points at a line of a file has run.
        alone = len(cmds) == 1 and cmd.intent is Intent.BUILD and run.error is None
        return alone and bool(_DIAGNOSTIC.search(run.reading.error_line))
    return run.error is None or (after_error and cmd.operator != "&&")


def _last_outcome(form: Form, trouble: str, seen: Sequence[Sighting]) -> Saw | None:
    """How `form` last fared. One that an install has mended counts as working."""
    anywhere = form.bare and trouble == _MISSING and not form.directory
    outcome, activated = None, False
    for sighting in seen:
        activated = activated or sighting.saw is Saw.ACTIVATED
        other = sighting.form
        if not other or not (other.key == form.key or (anywhere and other.text == form.text)):
            continue
        # A persistent shell may still be in the environment that an earlier call switched on.
        helped = activated and "&&" not in other.text
        if sighting.saw is Saw.FAILED or (sighting.saw is Saw.WORKED and not helped):
            outcome = sighting.saw
    return outcome


def _same_job(one: Form, other: Form) -> bool:
    if one.job != other.job:
        return False
    if one.job in TOOL_INTENTS:
        return one.tools[0] in other.tools
    ecosystems = {one.ecosystem, other.ecosystem}
    return len(ecosystems - _ANY_ECOSYSTEM) <= 1


def _replaces(form: Form, failure: Sighting, failed: Form) -> bool:
    if form.key == failed.key or not _same_job(failed, form):
        return False
    if failed.job not in TOOL_INTENTS:
        return True
    # `python3` is the fuller name of a `python` that is missing.
    versioned = failure.value == _MISSING and form.text != failed.text
    return failed.bare and (not form.bare or versioned)
