"""Hold the facts as an ingest rendered them, so that hooks and commands only have to read."""

from __future__ import annotations

from attrs import frozen

from te_core.config import Settings
from te_core.store import Scope, StoredValue

RULES_HEADER = "# environment facts learned from earlier sessions in this repository"
PROPOSED_HEADER = "# observations that a model drew from earlier sessions in this repository"


def uses_rules(settings: Settings) -> bool:
    return "envfacts" in settings.microskills


def uses_proposer(settings: Settings) -> bool:
    return "distiller" in settings.microskills


@frozen
class Line:
    text: str
    ids: tuple[str, ...]
    """Several where facts that share an environment were merged."""


@frozen
class Block:
    """The facts that a session is given at its start."""

    rules: tuple[Line, ...] = ()
    proposed: tuple[Line, ...] = ()

    def under(self, settings: Settings) -> Block:
        """Drop the lines of a source that `settings` switches off."""
        return Block(
            self.rules if uses_rules(settings) else (),
            self.proposed if uses_proposer(settings) else (),
        )

    @property
    def size(self) -> int:
        return len(self.rules) + len(self.proposed)

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(id for line in (*self.rules, *self.proposed) for id in line.ids)

    @property
    def text(self) -> str:
        parts = ((RULES_HEADER, self.rules), (PROPOSED_HEADER, self.proposed))
        return "\n".join(
            "\n- ".join((header, *(line.text for line in lines)))
            for header, lines in parts
            if lines
        )


@frozen(kw_only=True)
class Listed:
    """A tracked fact with its evidence, counted in sessions."""

    id: str
    kind: str
    text: str
    state: str
    high_stakes: bool
    relevant: int
    needed: int
    confirmed: int
    contradicted: int
    last_seen: float


@frozen
class Listing:
    facts: tuple[Listed, ...] = ()


@frozen
class Given:
    ids: tuple[str, ...] = ()


BLOCK = StoredValue("facts.block", Block, Scope.REPO)
LISTING = StoredValue("facts.listing", Listing, Scope.REPO)
GIVEN = StoredValue("facts.given", Given, Scope.SESSION)
