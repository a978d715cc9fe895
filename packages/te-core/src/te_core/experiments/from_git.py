"""Tasks made from a repository's own commits: those that changed both tests and source."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import tomlkit
from attrs import evolve, frozen

from te_core.experiments import clones, programs
from te_core.experiments.tasks import Task
from te_core.model import Environment, Finished, Refusal
from te_core.secrets import mask
from te_core.text import one_line, strip_ansi

MAX_SOURCE_LINES = 500
"""A message does not say enough to repeat a larger change."""
_MIN_WORDS = 3
_RECENT_COMMITS = 2000
_PREFACE = "Make the change that this commit message describes. Tests will check it.\n\n"
_TRAILERS = re.compile(r"(\n+([\w]+(-\w+)+: .*|\(cherry picked from .*))+\Z")
# What these bring back is in the history, where the agent could read it.
_REVERT = re.compile(r"\A(revert|reapply|reland)\b|^This reverts commit ", re.I | re.MULTILINE)
_TEST_FOLDERS = frozenset(
    {"test", "tests", "spec", "specs", "__tests__", "testdata", "__snapshots__"}
)
_TEST_NAME = re.compile(r"^test_|^tests?\.|[._-](test|spec)s?\.|\w(Tests?|Spec)\.")


@frozen
class _Language:
    suffixes: str
    commands: dict[str, str]
    """By a file at the top of the repository. The first that is there decides."""
    argument: Callable[[PurePosixPath], str] | None = str
    """How its command names a test file, if it can."""


_LANGUAGES = (
    _Language(
        ".py",
        {
            "uv.lock": "uv run pytest -q",
            "poetry.lock": "poetry install -q && poetry run pytest -q",
            "": "python -m pytest -q",
        },
    ),
    _Language(
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte",
        {
            "pnpm-lock.yaml": "pnpm install && pnpm test",
            "yarn.lock": "yarn install && yarn test",
            "package-lock.json": "npm ci && npm test --",
            "": "npm install && npm test --",
        },
    ),
    _Language(".go", {"": "go test"}, lambda path: f"./{path.parent}"),
    _Language(".rs", {"": "cargo test"}, None),
    _Language(".rb", {".rspec": "bundle exec rspec"}),
    _Language(".java .kt .scala", {"gradlew": "./gradlew test", "pom.xml": "mvn -q test"}, None),
    _Language(".cs .fs", {"": "dotnet test"}, None),
    _Language(".ex .exs", {"": "mix deps.get && mix test"}),
    _Language(".c .cc .cpp .h .hpp .swift", {}, None),
    _Language(".php .dart .lua .sh", {}),
)
_BY_SUFFIX = {suffix: each for each in _LANGUAGES for suffix in each.suffixes.split()}


@frozen(kw_only=True)
class Tried:
    commit: str
    subject: str
    task: Task | None = None
    why_not: str = ""


@frozen(kw_only=True)
class Miner:
    repo: Path
    clones: clones.Clones
    test_command: str = ""
    """For the shell. Without it, the tests' language decides."""

    def commits(self, named: Sequence[str]) -> Iterator[Tried]:
        """Those named, or else the latest: each as a task that is yet to be proved, or why not."""
        which = ("--no-walk=unsorted",) if named else ("--no-merges", f"-{_RECENT_COMMITS}")
        log = ("log", "--no-show-signature", "--encoding=UTF-8", "-z", "--format=%H %P%n%B")
        try:
            listed = self._git(*log, *which, "--end-of-options", *(named or ["HEAD"]), "--")
        except Refusal as refusal:
            raise Refusal(f"cannot find the commits in {self.repo}: {refusal}") from None
        for entry in listed.split("\0")[:-1]:
            head, _, message = entry.partition("\n")
            commit, *parents = head.split()
            found = self._task(commit, parents, _TRAILERS.sub("", message.strip()))
            tried = Tried(commit=commit[:10], subject=one_line(mask(message.split("\n")[0]), 72))
            yield (
                evolve(tried, task=found)
                if isinstance(found, Task)
                else evolve(tried, why_not=found)
            )

    def fault_of(self, task: Task) -> str:
        """Why it is no task, unless its check passes after the commit and fails before it."""
        after = self._check(evolve(task, commit=task.tests_from))
        if after.exit_code is None:
            return "its tests take too long"
        if after.exit_code:
            said = strip_ansi(mask(f"{after.stdout}\n{after.stderr}")).strip().splitlines()
            return f"its tests fail after the commit: {one_line(' '.join(said[-3:]), 300)}"
        before = self._check(task).exit_code
        if before is None:
            return "its tests take too long"
        return "" if before else "its tests pass before the commit"

    def _task(self, commit: str, parents: Sequence[str], message: str) -> Task | str:
        if len(parents) != 1:
            return "it is a merge or the first commit"
        if _REVERT.search(message):
            return "it is a revert, so the history shows the answer"
        if len(message.split()) < _MIN_WORDS:
            return "its message is too short for a prompt"
        diff = ("diff-tree", "-r", "-z", "--no-renames", parents[0], commit)
        stats = (line.split("\t", 2) for line in self._git(*diff, "--numstat").split("\0")[:-1])
        # A binary file has a dash for each count.
        lines = {path: int(more) + int(less) if more != "-" else 0 for more, less, path in stats}
        tests = [path for path in lines if _is_for_tests(PurePosixPath(path))]
        source = [p for p in lines if p not in tests and PurePosixPath(p).suffix in _BY_SUFFIX]
        left = self._git(*diff, "--name-only", "--diff-filter=d").split("\0")
        runnable = [
            path for path in map(PurePosixPath, tests) if str(path) in left and _is_test(path)
        ]
        if not source or not runnable:
            return "it does not change both tests and source"
        if sum(lines[path] for path in source) > MAX_SOURCE_LINES:
            return f"it changes more than {MAX_SOURCE_LINES} lines of source"
        if not (check := self._check_for(commit, runnable)):
            return f"te knows no command for {runnable[0].suffix} tests: give --test-command"
        return Task(
            id=commit[:10],
            repo=str(self.repo),
            commit=parents[0],
            prompt=f"{_PREFACE}{mask(message)}\n",
            check=check,
            tests=tuple(tests),
            tests_from=commit,
        )

    def _check_for(self, commit: str, files: Sequence[PurePosixPath]) -> str:
        """One command, so of tests in several languages it runs those of the commonest."""
        languages = [_BY_SUFFIX[file.suffix] for file in files]
        language = max(languages, key=languages.count)
        top = ["", *self._git("ls-tree", "-z", "--name-only", commit).split("\0")]
        usual = next((command for file, command in language.commands.items() if file in top), "")
        if not (command := self.test_command or usual) or language.argument is None:
            return command
        own = (language.argument(file) for file in files if _BY_SUFFIX[file.suffix] is language)
        return f"{command} {shlex.join(dict.fromkeys(own))}"

    def _check(self, task: Task) -> Finished:
        checkout = self.clones.folder / self.repo.name
        self.clones.check_out(task, checkout)
        self.clones.add_tests(task, checkout)
        return programs.run_check(task, Environment(self.clones.env.variables, checkout))

    def _git(self, *words: str) -> str:
        return self.clones.git(self.repo, *words)


def _is_for_tests(path: PurePosixPath) -> bool:
    """A test, or a helper or data that tests use."""
    in_folder = not _TEST_FOLDERS.isdisjoint(part.lower() for part in path.parent.parts)
    return not str(path).startswith("-") and (
        in_folder or path.name == "conftest.py" or _is_test(path)
    )


def _is_test(path: PurePosixPath) -> bool:
    if path.suffix not in _BY_SUFFIX or {"fixtures", "testdata"} & {*path.parts}:
        return False
    # pytest and Go go by a file's name. Other runners take all that a test folder holds.
    by_folder = path.suffix not in (".py", ".go") and path.parent.name in _TEST_FOLDERS
    return by_folder or bool(_TEST_NAME.search(path.name))


def as_toml(tasks: Sequence[Task], repo: str, arms: Sequence[str]) -> str:
    listed = [
        {
            "id": task.id,
            "commit": task.commit,
            "prompt": tomlkit.string(task.prompt.replace("\r", ""), multiline=True),
            "check": task.check,
            "tests": list(task.tests),
            "tests_from": task.tests_from,
        }
        for task in tasks
    ]
    return tomlkit.dumps({"repo": repo, "arms": list(arms), "task": listed})
