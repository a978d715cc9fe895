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
from te_core.safe_files import write_atomic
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
        """Where the task starts. The commit that its tests come from must be there too."""
        if task.tests_from:
            self._find(task, task.tests_from)
        return self._find(task, task.commit)

    def check_out(self, task: Task, checkout: Path) -> None:
        """With no remote to push to, and no later commit to read the answer from."""
        remove(checkout)
        checkout.mkdir(parents=True)
        self.git(checkout, "init", "-q")
        self._fetch(task, task.commit, checkout)
        self.git(checkout, "checkout", "-q", "-B", "main", task.commit)
        (checkout / ".git/FETCH_HEAD").unlink(missing_ok=True)  # it names the source
        if task.test_patch.strip():
            try:
                self.git(checkout, "apply", "--check", stdin=task.test_patch)
            except Refusal as refusal:
                raise Refusal(f"task {task.id}: test_patch does not apply: {refusal}") from None

    def start_from(self, files: Path, checkout: Path) -> None:
        """A new repository, whose one commit holds the folder `files`."""
        remove(checkout)
        checkout.mkdir(parents=True)
        self.git(checkout, "init", "-q")
        self.git(checkout, f"--work-tree={files}", "add", "-Af", ":/")
        author = ("-c", "user.name=te", "-c", "user.email=te@localhost")
        self.git(checkout, *author, "commit", "--allow-empty", "--no-gpg-sign", "-qm", "Start")
        self.git(checkout, "checkout", "-qf", "-B", "main")

    def add_tests(self, task: Task, checkout: Path) -> None:
        """The task's test files become what they should be, whatever the agent did to them."""
        if task.tests_from:
            self.git(checkout, "read-tree", self._fetch(task, task.tests_from, checkout))
            kept = self.git(checkout, "--literal-pathspecs", "ls-files", "-z", "--", *task.tests)
        elif task.test_patch.strip():
            self.git(checkout, "read-tree", task.commit)
            self.git(checkout, "apply", "--cached", stdin=task.test_patch)
            kept = self._staged(task, checkout, "d")
        else:
            return
        self.git(checkout, "checkout-index", "-f", "-z", "--stdin", stdin=kept)
        if gone := self._staged(task, checkout, "D").split("\0")[:-1]:
            self.git(checkout, "--literal-pathspecs", "clean", "-qfx", "--", *gone)

    def changes(self, task: Task, checkout: Path) -> str:
        """All that the agent did, committed or not, as a patch."""
        self.git(checkout, "add", "-A")
        diff = ("diff-index", "--cached", "--binary", task.commit)
        patch = self.git(checkout, *diff)
        if "\N{REPLACEMENT CHARACTER}" not in patch:
            return patch
        # JSON cannot hold text that is not UTF-8, and a binary patch is ASCII.
        write_atomic(checkout / ".git/info/attributes", "* -diff\n")
        return self.git(checkout, *diff)

    def _staged(self, task: Task, checkout: Path, kinds: str) -> str:
        diff = ("diff", "--cached", "--name-only", "--no-renames", "-z", f"--diff-filter={kinds}")
        return self.git(checkout, "--literal-pathspecs", *diff, task.commit, "--", *task.tests)

    def _find(self, task: Task, commit: str) -> str:
        try:
            source, name = self._source(task.repo), f"{commit}^{{commit}}"
            return self.git(source, "rev-parse", "--verify", "--end-of-options", name).strip()
        except Refusal as refusal:
            where = f"{commit} in {mask(task.repo)}"
            raise Refusal(f"task {task.id}: cannot find {where}: {refusal}") from None

    def _fetch(self, task: Task, commit: str, checkout: Path) -> str:
        commit, source = self._find(task, commit), str(self._source(task.repo))
        fetch = ("fetch", "-q", "--no-tags", "--update-shallow", "--no-recurse-submodules")
        self.git(checkout, "-c", "protocol.version=2", *fetch, "--", source, commit)
        return commit

    def _source(self, repo: str) -> Path:
        if os.path.isabs(repo):
            return Path(repo)
        copy = self.folder / f"{hashlib.sha256(repo.encode()).hexdigest()[:12]}.git"
        if not copy.exists():
            partial = copy.with_suffix(".partial")
            remove(partial)
            self.folder.mkdir(parents=True, exist_ok=True)
            self.git(self.folder, "clone", "-q", "--bare", "--", repo, str(partial))
            partial.rename(copy)
        return copy

    def git(self, folder: Path, *words: str, stdin: str = "") -> str:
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
