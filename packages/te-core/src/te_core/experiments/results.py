"""The results file: one JSON object, replaced whole before and after every run."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from attrs import define, field, frozen

from te_core.experiments.arms import Arm
from te_core.experiments.tasks import Task
from te_core.model import Refusal
from te_core.safe_files import write_atomic
from te_core.store.stored_values import converter, from_json

_ANEW = "name another file with --results, or delete this one to start again"


@frozen(kw_only=True)
class Cost:
    requests: int = 0
    effective: float = 0
    """That of the agent's own requests."""
    overhead: float = 0
    """That of `te`'s model calls."""
    usd: float | None = None
    """Both together, for the models with a known price."""
    unpriced: bool = False

    @property
    def whole(self) -> float:
        return self.effective + self.overhead

    def __add__(self, other: Cost) -> Cost:
        known = [usd for usd in (self.usd, other.usd) if usd is not None]
        return Cost(
            requests=self.requests + other.requests,
            effective=self.effective + other.effective,
            overhead=self.overhead + other.overhead,
            usd=sum(known) if known else None,
            unpriced=self.unpriced or other.unpriced,
        )


@frozen(kw_only=True)
class Run:
    task: str
    arm: str
    digest: str
    cost: Cost
    seconds: float
    agent_exit: int | None
    check_exit: int | None
    """Each is None after a time-out."""
    check_output: str = ""
    """Its end, if it failed."""
    attempts: int = 1
    """The cost and the time are those of all, and the exits those of the last."""
    patch: str | None = None
    """What the agent changed, where SWE-bench's harness stands in for the check."""
    resolved: bool | None = None
    """That harness's verdict, once its report has been read."""

    @property
    def graded(self) -> bool:
        return self.patch is None or self.resolved is not None

    @property
    def passed(self) -> bool:
        return self.check_exit == 0 or self.resolved is True


@frozen(kw_only=True)
class Pending:
    """A run that has begun. If it is found at a start, it was cut short."""

    arm: str
    checkout: str
    earlier_logs: tuple[str, ...]
    """The ids of the sessions that had run in that folder before."""


@define(kw_only=True)
class Results:
    host: str
    model: str
    arms: dict[str, str]
    """A digest of each arm's settings."""
    commits: dict[str, str] = field(factory=dict)
    """By the digest of a task: the commit that it named at first. A branch may move since."""
    runs: list[Run] = field(factory=list)
    pending: Pending | None = None
    wasted: Cost = field(factory=Cost)
    """What runs that were cut short cost. It counts toward the cap, and in no arm."""

    @property
    def spent(self) -> Cost:
        return sum((run.cost for run in self.runs), self.wasted)

    def save(self, path: Path) -> None:
        write_atomic(path, json.dumps(converter().unstructure(self), indent=1) + "\n")

    def check_tasks(self, path: Path, tasks: Sequence[Task]) -> None:
        digests = {task.id: digest_of(task) for task in tasks}
        for run in self.runs:
            if digests.get(run.task) != run.digest:
                raise Refusal(f"task {run.task} is not what it was when {path} was begun: {_ANEW}")


def load(path: Path, host: str, model: str, arms: Sequence[Arm]) -> Results:
    """What `path` holds of this same experiment, which may be nothing yet."""
    digests = {arm.name: _digest(dict(arm.settings)) for arm in arms}
    if not path.exists():
        return Results(host=host, model=model, arms=digests)
    found = from_json(path.read_text("utf-8", "replace"), Results)
    if found is None:
        raise Refusal(f"{path} is not an experiment's results file: name another with --results")
    if (found.host, found.model, found.arms) != (host, model, digests):
        raise Refusal(f"{path} was begun with another agent, model, arms or settings: {_ANEW}")
    return found


def digest_of(task: Task) -> str:
    tests = [task.tests, task.tests_from] if task.tests else []
    return _digest([task.repo, task.commit, task.prompt, task.check, task.test_patch, *tests])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
