"""List the rules that find facts. Each module has the same three functions, and a `describe`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from te_core.mechanisms.facts.commands import ShellRun
from te_core.mechanisms.facts.records import Fact, Kind, Sighting, Verdict
from te_core.mechanisms.facts.rules import hosts, labels, refs, spelling, variables, wrappers


class Rule(Protocol):
    def observe(self, run: ShellRun) -> Iterator[Sighting]:
        """What one call shows. Only vetted tokens go into a sighting."""

    def suggest(self, seen: Sequence[Sighting]) -> Iterator[Fact]:
        """The facts that one session's sightings suggest."""

    def judge(self, fact: Fact, seen: Sequence[Sighting], given: bool) -> Verdict:
        """What a session says about `fact`, which it was `given` or not."""


RULES: Mapping[Kind, Rule] = {
    Kind.SPELLING: spelling,
    Kind.WRAPPER: wrappers,
    Kind.LABEL: labels,
    Kind.VARIABLE: variables,
    Kind.REFS: refs,
    Kind.HOSTS: hosts,
}
