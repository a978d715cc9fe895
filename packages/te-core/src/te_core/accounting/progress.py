"""How far a session has got, from its prompts, edits and checks: live and in a replay alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import evolve, frozen

if TYPE_CHECKING:
    from te_core.calls import Reading

# What can happen, as one letter each, so that a request's record holds them in order.
PROMPT, PLANNING, EDIT, FAILED, PASSED, LOOPING = "?~e-+!"
FAILURES_IN_A_ROW = 3


@frozen(kw_only=True)
class Progress:
    edited: bool = False
    """There has been an edit since the start, the last plan, or the last turn that got stuck."""
    failures: int = 0
    """The checks that have failed since then with no pass between."""
    stuck: bool = False
    """For the rest of the turn."""

    @property
    def is_routine(self) -> bool:
        """Whether the approach has been found, and is working."""
        return self.edited and not self.stuck

    def after(self, marks: str) -> Progress:
        now = self
        for mark in marks:
            if mark == PLANNING or (mark == PROMPT and now.stuck):
                now = Progress()
            elif mark == EDIT and not now.edited:
                now = evolve(now, edited=True)
            elif mark in (FAILED, PASSED) and now.edited:
                now = evolve(now, failures=now.failures + 1 if mark == FAILED else 0)
            if mark == LOOPING or now.failures >= FAILURES_IN_A_ROW:
                now = evolve(now, stuck=True)
        return now


def marks_of(reading: Reading) -> str:
    """A file outside the checkout, such as the agent's own plan or memory, is no edit."""
    from te_core.shell import is_absolute

    edited = any(not is_absolute(p) and not p.startswith(("~", "../")) for p in reading.edits)
    check = "" if reading.passed is None else PASSED if reading.passed else FAILED
    return check + EDIT * edited if reading.edited_after_check else EDIT * edited + check
