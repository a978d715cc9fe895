"""Learn that there are no other git refs: remotes, branches or stashes come back empty."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from te_core.mechanisms.facts.commands import ShellRun
from te_core.mechanisms.facts.records import Fact, Kind, Saw, Sighting, Verdict, fact_id, listed
from te_core.shell import Intent, Role, SimpleCommand, is_absolute, role

_KINDS = ("remotes", "remote branches", "other branches", "stashes")
_PASSING_ON = ("cat", "head", "tail", "sort")
_NOTHING = re.compile(r"\* .*|\([\w ]{0,30}no (?:output|content)\)")
# What git prints, whatever it was asked, only where such refs exist.
_SIGNS = re.compile(
    r"\t\S+ \(fetch\)|stash@\{\d|\b(?:remotes|origin|upstream)/\w|^(?:To|From) \S+[:/]\S+$"
    r"|Saved working directory|Switched to (?:a new )?branch",
    re.MULTILINE,
)


def observe(run: ShellRun) -> Iterator[Sighting]:
    gits = [cmd for cmd in run.cmds if cmd.program == "git"]
    if not gits or any(map(_elsewhere, gits)) or run.reading.failed:
        return
    probes = [cmd for cmd in gits if cmd.intent is Intent.GIT_REFS]
    others = [cmd for cmd in run.cmds if cmd not in probes]
    if (probes or all(role(p) is not Role.READ for p in gits)) and _SIGNS.search(run.call.output):
        yield Sighting(Saw.REFS)
        return
    # With any other command's output mixed in, silence and results cannot be told apart.
    if not probes or not all(map(_adds_nothing, others)) or any(map(_redirected, run.cmds)):
        return
    echoed = {" ".join(cmd.arguments).strip() for cmd in others if cmd.program == "echo"}
    lines = {line.strip() for line in run.call.output.splitlines()} - echoed - {""}
    if all(map(_NOTHING.fullmatch, lines)):
        yield from (Sighting(Saw.NO_REFS, name=_kind(probe)) for probe in probes)
    else:
        yield Sighting(Saw.REFS)


def suggest(seen: Sequence[Sighting]) -> Iterator[Fact]:
    if counts := {s.name: 1 for s in seen if s.saw is Saw.NO_REFS}:
        yield Fact(id=fact_id(Kind.REFS), kind=Kind.REFS, high_stakes=True, counts=counts)


def judge(fact: Fact, seen: Sequence[Sighting], given: bool) -> Verdict:
    empty, found = (any(s.saw is saw for s in seen) for saw in (Saw.NO_REFS, Saw.REFS))
    return Verdict(relevant=empty or found, needed=empty, confirmed=empty, contradicted=found)


def describe(fact: Fact) -> str:
    kinds = listed([kind for kind in _KINDS if kind in fact.counts], "or")
    return f"Git has listed no {kinds} in this repository."


def _kind(probe: SimpleCommand) -> str:
    if probe.subcommand != "branch":
        return "remotes" if probe.subcommand == "remote" else "stashes"
    remote = not {"-r", "-rv", "--remotes"}.isdisjoint(probe.arguments)
    return "remote branches" if remote else "other branches"


def _elsewhere(cmd: SimpleCommand) -> bool:
    options = cmd.words[: len(cmd.words) - len(cmd.arguments)]
    moved = any(word == "-C" or word.startswith("--git-dir") for word in options)
    return moved or is_absolute(cmd.directory)


def _adds_nothing(cmd: SimpleCommand) -> bool:
    return role(cmd) is Role.SETUP or (cmd.operator == "|" and cmd.program in _PASSING_ON)


def _redirected(cmd: SimpleCommand) -> bool:
    return any(redirect.writes for redirect in cmd.redirects)
