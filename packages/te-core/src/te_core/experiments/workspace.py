"""The scratch folder of one experiment, and the environment in which its arms run."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from pathlib import Path

from attrs import frozen

from te_core.experiments import clones
from te_core.experiments.arms import Arm
from te_core.experiments.tasks import Task
from te_core.model import Environment
from te_core.state_root import VARIABLE, StateRoot

REDIRECT = "TE_EXPERIMENT_ROOT"
"""`te-hook` takes the state root that this names in place of its own."""
_KEPT = ("TE_PYTHON", "TE_WORKER")
# Each of these would lead back to the user's own repository.
_DROPPED = (
    *("TOKENECONOMIZER_REPO", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"),
    *("GIT_OBJECT_DIRECTORY", "OLDPWD"),
)


@frozen
class Workspace:
    path: Path
    env: Environment
    """The user's, without their `te` settings. It keeps the home folder, where logins are."""

    @classmethod
    def of(cls, root: StateRoot, results: Path, env: Environment) -> Workspace:
        variables = {
            name: value
            for name, value in env.variables.items()
            if name in _KEPT or not (name.startswith("TE_") or name in _DROPPED)
        }
        path = root.experiments.resolve() / _short(os.fsencode(results.resolve()), 12)
        return cls(path, Environment(variables, path))

    @property
    def clones(self) -> clones.Clones:
        return clones.Clones(self.env, self.path / "sources")

    def root(self, arm: str) -> StateRoot:
        return StateRoot(self._folder(arm) / "state")

    def earlier_root(self, arm: str) -> StateRoot:
        """A copy of the arm's root as it was before its latest run."""
        return StateRoot(self._folder(arm) / "before")

    def checkout(self, arm: str, task: Task) -> Path:
        """One path for all of a repository's tasks, which is how the arm knows it again."""
        name = re.split(r"[/:\\]", task.repo.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        name = re.sub(r"\W+", "-", name)[:40].strip("-") or "repo"
        return self._folder(arm) / _short(os.fsencode(task.repo), 6) / name

    def finished_work(self, arm: str, task_id: str) -> Path:
        """The checkout as a task left it, for the task that builds on it."""
        return self._folder(arm) / "finished" / _short(task_id.encode(), 12)

    def environment(self, arm: Arm, checkout: Path) -> Environment:
        root = str(self.root(arm.name).path)
        added = {REDIRECT: root, VARIABLE: root} | ({} if arm.treated else {"TE_DISABLE": "1"})
        return Environment({**self.env.variables, **added}, checkout)

    def snapshot(self, arm: str) -> None:
        state, copy = self.root(arm).path, self.earlier_root(arm).path
        clones.remove(copy)
        state.mkdir(parents=True, exist_ok=True, mode=0o700)
        shutil.copytree(state, copy, ignore=lambda at, _: ["run"] if at == str(state) else [])

    def restore(self, arm: str) -> None:
        """Forget a run that was cut short, so that its second attempt has no head start."""
        state, copy = self.root(arm).path, self.earlier_root(arm).path
        if copy.is_dir():
            clones.remove(state)
            shutil.copytree(copy, state)

    def _folder(self, arm: str) -> Path:
        """The model sees this path, so it neither names the arm nor differs in length."""
        return self.path / _short(arm.encode(), 6)


def _short(text: bytes, length: int) -> str:
    return hashlib.sha256(text).hexdigest()[:length]
