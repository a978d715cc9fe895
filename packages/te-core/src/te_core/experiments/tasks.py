"""A task, and a list of them with how to run it."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import field, frozen


@frozen(kw_only=True)
class Task:
    id: str
    repo: str
    """An absolute path or a URL."""
    commit: str
    prompt: str
    check: str | tuple[str, ...]
    """A command for the shell, or a program and its arguments, which no shell sees.

    With none, the agent's changes are kept for SWE-bench's harness to judge.
    """
    test_patch: str = ""
    """Applied after the agent has finished, and before the check."""
    tests: tuple[str, ...] = ()
    tests_from: str = ""
    """At that same moment, the files `tests` become what they are in this commit."""
    project: str = ""
    """Of Web-Bench. `repo` is then its folder, and there is no commit."""
    after: str = ""
    """The id of the task whose work this one goes on from."""
    timeout: float = 1800
    check_timeout: float = 600


@frozen(kw_only=True)
class TaskFile:
    tasks: tuple[Task, ...]
    arms: tuple[str, ...] = ()
    model: str = ""
    max_usd: float | None = None
    max_tokens: float | None = None
    settings: Mapping[str, object] = field(factory=dict)
