"""Define playbooks, and what is remembered of a turn."""

from __future__ import annotations

from enum import Enum

from attrs import frozen

from te_core.harmless import HIDDEN as HIDDEN


class Kind(str, Enum):
    WORK = "work"  # does something that is particular to the project
    CHECK = "check"  # tests, builds, lints or rehearses
    PROBE = "probe"  # `diff`, `grep -q`, `curl`: a check if it recurs, and else exploration
    CHORE = "chore"  # what every agent knows: everyday git, moving files, installing


class Result(str, Enum):
    OK = "ok"
    FAILED = "failed"
    SUSPECT = "suspect"  # one of several commands in a call that failed
    UNKNOWN = "unknown"  # its exit status was thrown away


@frozen(kw_only=True)
class Command:
    """One pipeline that did more than look."""

    words: tuple[str, ...]
    """Spelled for a shell at the top of any checkout, with the `cd` and exports that it needs."""
    operands: tuple[int, ...] = ()
    """The positions of the words that could be a parameter."""
    key: str
    """What runs, however it is launched and whatever it is given."""
    verb: str = ""
    """Its first argument, where that may be a verb of a program that no table knows."""
    verb_varies: bool = False
    """That argument may as well be a value."""
    kind: Kind
    result: Result = Result.OK
    error: str = ""
    script: str = ""
    """The project's file that it runs."""
    opaque: bool = False
    """`words` would not run it again: it was in a loop, or too long to be read."""
    edits_before: int = 0
    terms: tuple[str, ...] = ()
    """Those of its prompt's terms that are among its arguments."""

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def is_like(self, other: Command) -> bool:
        free = self.verb_varies and other.verb_varies
        return self.key == other.key and (self.verb == other.verb or free)


@frozen(kw_only=True)
class Run:
    """One turn, as the miner reads it."""

    session: int
    turn: str
    at: float
    stored: float = 0
    """When it first entered the archive."""
    host: str
    prompt: str
    """Not stored, but read from the log. Only turns from format 1 keep one, masked."""
    terms: tuple[str, ...] = ()
    """The digests of the prompt's terms."""
    commands: tuple[Command, ...] = ()
    files: tuple[str, ...] = ()
    edits: int = 0
    requests: int = 0
    cost: float = 0
    """In effective tokens."""
    red: bool = False
    """Its last test run failed."""
    interrupted: bool = False
    clipped: bool = False
    """It ran more commands than are kept."""
    shown: tuple[str, ...] = ()
    """The playbooks that the model asked for by name."""

    @property
    def green(self) -> bool:
        """Whether it stopped by itself, with neither its last command nor any check failing."""
        known = [c for c in self.commands if c.result is not Result.UNKNOWN]
        known = [c for c in known if c.kind is not Kind.PROBE]
        if self.red or self.interrupted or (known and known[-1].result is not Result.OK):
            return False
        failing: set[str] = set()
        for command in known:
            if command.kind is Kind.CHECK and command.result is Result.OK:
                failing.discard(command.key)
            elif command.kind is Kind.CHECK and not command.error.startswith(NOT_RUN):
                failing.add(command.key)
        return not failing

    @property
    def minable(self) -> bool:
        worked = any(c.result is Result.OK and c.kind is not Kind.PROBE for c in self.commands)
        return worked and self.green and not self.clipped


NOT_RUN = "cannot run: "
"""Opens the error of a command that the environment kept from starting: a dead end, no verdict."""


class State(str, Enum):
    PROPOSED = "proposed"
    APPROVED = "approved"
    SUSPENDED = "suspended"
    REJECTED = "rejected"


@frozen(kw_only=True)
class Step:
    text: str
    """A shell command, with `<name>` for a parameter and `<name...>` for a list."""
    key: str
    verb: str = ""
    check: bool = False
    script: str = ""
    runs: int = 0
    """In how many of the turns it ran successfully. Only a person can add one with 0."""


@frozen(kw_only=True)
class Evidence:
    at: float
    stored: float
    host: str
    prompt: str
    """As in `Run`."""
    requests: int
    cost: float
    session: int = 0
    turn: str = ""


@frozen(kw_only=True)
class Playbook:
    id: str = ""
    name: str
    summary: str = ""
    state: State = State.PROPOSED
    reason: str = ""
    """Why it is suspended."""
    since: float = 0
    """When its state or its steps last changed."""
    trigger: tuple[str, ...]
    """The words that its prompts have in common."""
    steps: tuple[Step, ...]
    parameters: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    edit_before: int | None = None
    """The index of the step before which files are edited. None if it is only commands."""
    avoid: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    learned: tuple[str, ...] = ()
    """The keys of the steps as mined, by which it is known again after an edit."""
    edited: bool = False
    watched: tuple[str, ...] = ()
    """Those of its scripts and files that were there when it was approved."""
    script: str = ""
    """Where it was exported to."""


@frozen(kw_only=True)
class Use:
    """A turn in which the model had the playbook."""

    at: float
    host: str
    followed: bool
    green: bool
    requests: int
    cost: float
    passed: tuple[int, ...] = ()
    failures: tuple[int, ...] = ()
    """The steps that were left failing, once for each attempt since the last edit."""
