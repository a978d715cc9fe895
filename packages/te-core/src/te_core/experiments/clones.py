"""Scratch clones. A repository that a task names is only ever read."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from pathlib import Path

from attrs import frozen

from te_core import processes
from te_core.experiments.tasks import Task
from te_core.model import Environment, Refusal
from te_core.secrets import mask
from te_core.text import one_line

_SECONDS = 3600
# The person named these repositories, and our own copies are bare.
_OPTIONS = ("-c", "safe.bareRepository=all")


@frozen
class Clones:
    env: Environment
    folder: Path
    """Where repositories that are named by URL are kept while the experiment lasts."""

    def commit_of(self, task: Task) -> str:
        try:
            source, name = self._source(task.repo), f"{task.commit}^{{commit}}"
            found = self._git(source, "rev-parse", "--verify", "--end-of-options", name)
        except Refusal as refusal:
            where = f"{task.commit} in {mask(task.repo)}"
            raise Refusal(f"task {task.id}: cannot find {where}: {refusal}") from None
        return found.strip()

    def check_out(self, task: Task, checkout: Path) -> None:
        """With no remote to push to, and no later commit to read the answer from."""
        remove(checkout)
        checkout.mkdir(parents=True)
        self._git(checkout, "init", "-q")
        fetch = ("fetch", "-q", "--no-tags", "--update-shallow", "--no-recurse-submodules")
        source = str(self._source(task.repo))
        self._git(checkout, "-c", "protocol.version=2", *fetch, "--", source, task.commit)
        self._git(checkout, "checkout", "-q", "-B", "main", task.commit)
        (checkout / ".git/FETCH_HEAD").unlink(missing_ok=True)  # it names the source
        if task.test_patch.strip():
            try:
                self._git(checkout, "apply", "--check", stdin=task.test_patch)
            except Refusal as refusal:
                raise Refusal(f"task {task.id}: test_patch does not apply: {refusal}") from None

    def add_tests(self, task: Task, checkout: Path) -> None:
        """The files that the patch touches become what it makes of them, whatever the agent did."""
        if not task.test_patch.strip():
            return
        self._git(checkout, "read-tree", task.commit)
        self._git(checkout, "apply", "--cached", stdin=task.test_patch)
        listing = ("diff", "--cached", "--name-only", "--no-renames", "-z", task.commit)
        kept = self._git(checkout, *listing, "--diff-filter=d")
        self._git(checkout, "checkout-index", "-f", "-z", "--stdin", stdin=kept)
        if gone := self._git(checkout, *listing, "--diff-filter=D").split("\0")[:-1]:
            self._git(checkout, "--literal-pathspecs", "clean", "-qfx", "--", *gone)

    def _source(self, repo: str) -> Path:
        if os.path.isabs(repo):
            return Path(repo)
        copy = self.folder / f"{hashlib.sha256(repo.encode()).hexdigest()[:12]}.git"
        if not copy.exists():
            partial = copy.with_suffix(".partial")
            remove(partial)
            self.folder.mkdir(parents=True, exist_ok=True)
            self._git(self.folder, "clone", "-q", "--bare", "--", repo, str(partial))
            partial.rename(copy)
        return copy

    def _git(self, folder: Path, *words: str, stdin: str = "") -> str:
        # A clone may need the person's own git variables, for a proxy or a key.
        added = {k: v for k, v in self.env.variables.items() if k.startswith("GIT_")}
        # The ceiling keeps git from taking a repository further up for this one.
        added |= {"GIT_TERMINAL_PROMPT": "0", "GIT_CEILING_DIRECTORIES": str(folder.parent)}
        finished = processes.run_git(
            self.env, folder, *_OPTIONS, *words, timeout=_SECONDS, added=added, stdin=stdin
        )
        if finished.exit_code != 0:
            raise Refusal(one_line(mask(finished.stderr), 400) or "git failed, or took too long")
        return finished.stdout


def remove(folder: Path) -> None:
    """Delete a scratch folder, also where a build has made parts of it read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, folders, files in os.walk(folder):
            for path in (Path(parent, name) for name in (*folders, *files)):
                # A file may be a hard link to one of the user's. Only Windows minds its mode.
                if not path.is_symlink() and (path.is_dir() or os.name == "nt"):
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)
