"""Define facts, and the evidence that a session gives for them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum

from attrs import field, frozen

MAX_SIGHTINGS = 300


@frozen(kw_only=True)
class Form:
    """How a command is spelled, without its arguments. Every part has passed `vetting`."""

    text: str
    directory: str = ""
    job: str = ""
    """Its intent. Builds are told apart further: `types`, `lint`, `format`."""
    ecosystem: str = ""
    tools: tuple[str, ...] = ()
    """Its program, then any verb or script."""
    bare: bool = False
    environment: str = ""
    """What puts the tool within reach: `uv`, `.venv/bin`, an activation."""

    @property
    def key(self) -> str:
        return f"cd {self.directory} && {self.text}" if self.directory else self.text

    @property
    def shown(self) -> str:
        # In parentheses, a `cd` cannot move a persistent shell.
        return f"`({self.key} …)`" if self.directory else f"`{self.text} …`"


class Saw(str, Enum):
    FAILED = "failed"  # `form` hit the environment error `value`
    WORKED = "worked"
    INSTALLED = "installed"
    ACTIVATED = "activated"
    LABEL_FAILED = "label-failed"  # `form` could not load the label `name`
    LABEL_LOADED = "label-loaded"
    ASKED = "asked"  # the output asked for the variable `name`
    DENIED = "denied"  # `form` could not write somewhere, and the output named no variable
    EXPORTED = "exported"  # `name` was set to `value` for later calls
    VALUE_WORKED = "value-worked"
    VALUE_REFUSED = "value-refused"
    NO_REFS = "no-refs"  # `name` says of which kind
    REFS = "refs"
    BLOCKED = "blocked"  # the host `name`; `value` is the tool, if the command did not name it
    REACHED = "reached"
    WRAPPER_FAILED = "wrapper-failed"  # the wrapper `name` hit the environment error `value`
    WRAPPER_WORKED = "wrapper-worked"


@frozen
class Sighting:
    """One thing that a call showed, such as a form that failed."""

    saw: Saw
    form: Form | None = None
    name: str = ""
    value: str = ""


@frozen(kw_only=True)
class Digest:
    """All that the proposer is told of a session."""

    edited: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()


@frozen(kw_only=True)
class Evidence:
    sightings: tuple[Sighting, ...] = ()
    digest: Digest = Digest()
    given: tuple[str, ...] = ()
    """The ids of the facts that were injected into the session."""
    staged: bool = False
    """The agent was asked to run these commands, so they activate no fact."""


@frozen
class Past:
    """An earlier session's start time and evidence."""

    started: float
    evidence: Evidence


class Kind(str, Enum):
    """The kinds of fact, in order of priority."""

    SPELLING = "command"
    WRAPPER = "wrapper"
    LABEL = "label"
    VARIABLE = "variable"
    REFS = "refs"
    HOSTS = "hosts"
    PROPOSED = "proposed"


@frozen(kw_only=True)
class Fact:
    id: str
    kind: Kind
    high_stakes: bool = False
    form: Form | None = None
    name: str = ""
    value: str = ""
    options: tuple[Form, ...] = ()
    """The forms that have worked in place of `form`."""
    counts: Mapping[str, int] = field(factory=dict)
    """Hosts or kinds of ref, each with the number of sessions that met it."""


@frozen(kw_only=True)
class Verdict:
    """What one session says about one fact."""

    relevant: bool = False
    needed: bool = False
    confirmed: bool = False
    contradicted: bool = False
    doubted: bool = False
    """A contradiction, if the last relevant session doubted it too."""


def fact_id(kind: Kind, *parts: str) -> str:
    """Make an id that is the same in every checkout, and whenever the fact is learned again."""
    digest = hashlib.sha256("\n".join(parts).encode()).hexdigest()[:6]
    return f"{kind.value}-{digest}" if parts else kind.value


def condensed(sightings: Iterable[Sighting]) -> tuple[Sighting, ...]:
    """Keep only the first and the last of equal sightings, which is all that the rules need."""
    listed = list(sightings)
    last = {sighting: at for at, sighting in enumerate(listed)}
    first = {sighting: at for at, sighting in reversed(list(enumerate(listed)))}
    kept = [listed[at] for at in sorted({*first.values(), *last.values()})]
    if len(kept) > MAX_SIGHTINGS:
        # Traps are met early, and how things stood at the end decides contradictions.
        del kept[MAX_SIGHTINGS // 2 : -MAX_SIGHTINGS // 2]
    return tuple(kept)


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
