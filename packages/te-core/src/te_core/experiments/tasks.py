"""Reading a task file: our own TOML, or a list in the manner of SWE-bench."""

from __future__ import annotations

import difflib
import json
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import field, frozen

from te_core import documents
from te_core.model import Refusal
from te_core.text import one_line

MAX_SECONDS = 7 * 86400
_SHARED_KEYS = ("repo", "commit", "check", "timeout", "check_timeout")
_TASK_KEYS = ("id", "prompt", *_SHARED_KEYS)
_FILE_KEYS = ("task", "tasks", "arms", "model", "max_usd", "max_tokens", "settings", *_SHARED_KEYS)
_KINDS: Mapping[type, str] = {str: "a string", list: "a list", dict: "a table"}
_URL = re.compile(r"[a-z][a-z0-9+]*://|[\w.][\w.-]*@[\w.-]+:")
_ON_GITHUB = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@frozen(kw_only=True)
class Task:
    id: str
    repo: str
    """An absolute path or a URL."""
    commit: str
    prompt: str
    check: str | tuple[str, ...]
    """A command for the shell, or a program and its arguments, which no shell sees."""
    test_patch: str = ""
    """Applied after the agent has finished, and before the check."""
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


@frozen(kw_only=True)
class Reader:
    path: Path
    home: Path
    mirrors: Path | None = None
    test_command: tuple[str, ...] = ()
    """What a SWE-bench task's tests are given to."""

    def read(self) -> TaskFile:
        suffix = self.path.suffix.lower()
        if suffix not in (".toml", ".json", ".jsonl"):
            raise Refusal(f"{self.path}: a task file ends in .toml, .json or .jsonl")
        found = self._toml() if suffix == ".toml" else self._swe_bench()
        if not found.tasks:
            raise Refusal(f"{self.path} lists no task")
        name, times = Counter(task.id for task in found.tasks).most_common(1)[0]
        if times > 1:
            raise Refusal(f"{self.path}: {times} tasks have the id {name!r}")
        return found

    def _toml(self) -> TaskFile:
        top = _Table(documents.load(self.path, "toml"), str(self.path)).only(_FILE_KEYS)
        shared = {key: top.values[key] for key in _SHARED_KEYS if key in top.values}
        if isinstance(top.values.get("task"), dict):
            raise Refusal(f"{self.path}: each task starts with [[task]], in double brackets")
        listed, tasks = [*top.get("task", list, []), *top.get("tasks", list, [])], []
        for number, values in enumerate(listed, 1):
            own = _Table.of(values, f"{self.path}, task {number}")
            if late := [key for key in own.values if key in _FILE_KEYS and key not in _TASK_KEYS]:
                raise Refusal(f"{own.place}: {late[0]} belongs above the first [[task]]")
            own.only(_TASK_KEYS)
            table = _Table(shared | dict(own.values), own.place)
            task = Task(
                id=table.name("id", f"task-{number}"),
                repo=self._source(table, on_github=False),
                commit=table.word("commit", "HEAD"),
                prompt=table.text("prompt"),
                check=table.text("check"),
                **table.time_limits(),
            )
            tasks.append(task)
        return TaskFile(
            tasks=tuple(tasks),
            arms=top.words("arms"),
            model=top.word("model") if "model" in top.values else "",
            max_usd=top.amount("max_usd"),
            max_tokens=top.amount("max_tokens"),
            settings=_flat(top.get("settings", dict, {})),
        )

    def _swe_bench(self) -> TaskFile:
        tasks = []
        for number, values in enumerate(self._rows(), 1):
            table = _Table.of(values, f"{self.path}, task {number}")
            if "check" in table.values:
                check: str | tuple[str, ...] = table.text("check")
            elif failing := table.words("FAIL_TO_PASS"):
                check = (*self.test_command, *failing, *table.words("PASS_TO_PASS"))
            else:
                raise Refusal(f"{table.place}: FAIL_TO_PASS names no test")
            task = Task(
                id=table.name("instance_id", f"task-{number}"),
                repo=self._source(table, on_github=True),
                commit=table.word("base_commit"),
                prompt=table.text("problem_statement"),
                check=check,
                test_patch=table.get("test_patch", str, ""),
                **table.time_limits(),
            )
            tasks.append(task)
        return TaskFile(tasks=tuple(tasks))

    def _rows(self) -> Sequence[object]:
        content = self.path.read_bytes()
        by_line = self.path.suffix.lower() == ".jsonl"
        rows: list[object] = []
        for number, text in enumerate(content.split(b"\n") if by_line else [content], 1):
            try:
                found = json.loads(text) if text.strip() else []
            except (ValueError, RecursionError) as error:
                place = f"{self.path}, line {number}" if by_line else self.path
                raise Refusal(f"{place} cannot be read as JSON ({error})") from None
            rows += found if isinstance(found, list) else [found]
        return rows

    def _source(self, table: _Table, *, on_github: bool) -> str:
        repo = table.word("repo")
        is_name = on_github and _ON_GITHUB.fullmatch(repo)
        if self.mirrors and (is_name or _URL.match(repo)):
            owner, name = re.split("[/:]", repo.rstrip("/").removesuffix(".git"))[-2:]
            stems = (f"{owner}/{name}", f"{owner}__{name}", name)
            for path in (self.mirrors / f"{stem}{end}" for stem in stems for end in ("", ".git")):
                if path.is_dir():
                    return str(path.resolve())
            raise Refusal(f"{table.place}: {self.mirrors} holds no {' or '.join(stems)}")
        if _URL.match(repo):
            return repo
        path = self.home / repo[2:] if repo.startswith("~/") else self.path.parent / repo
        if path.is_dir():
            return str(path.resolve())
        if is_name:
            return f"https://github.com/{repo}.git"
        raise Refusal(f"{table.place}: the repo {path} is not a folder or a URL")


@frozen
class _Table:
    """Values from the file, and the place to name when one is wrong."""

    values: Mapping[str, Any]
    place: str

    @classmethod
    def of(cls, values: object, place: str) -> _Table:
        if not isinstance(values, dict):
            raise Refusal(f"{place} is not a table of keys and values")
        return cls(values, place)

    def only(self, keys: Collection[str]) -> _Table:
        for key in self.values:
            if key not in keys:
                hints = (f"; did you mean {c}?" for c in difflib.get_close_matches(key, keys, 1))
                raise Refusal(f"{self.place}: unknown key {key!r}{''.join(hints)}")
        return self

    def get(self, key: str, kind: type, default: object = None) -> Any:
        value = default if self.values.get(key) is None else self.values[key]
        if value is None:
            raise Refusal(f"{self.place}: {key} is missing")
        if not isinstance(value, kind):
            raise Refusal(f"{self.place}: {key} must be {_KINDS[kind]}")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        value: str = self.get(key, str, default)
        if not value.strip() or "\0" in value:
            raise Refusal(f"{self.place}: {key} is empty, or holds a NUL")
        return value.encode(errors="replace").decode()

    def word(self, key: str, default: str | None = None) -> str:
        """Text that becomes an argument of a program."""
        value = self.text(key, default)
        if value.startswith("-"):
            raise Refusal(f"{self.place}: {key} must not start with a dash")
        return value

    def words(self, key: str) -> tuple[str, ...]:
        """SWE-bench gives a list as JSON inside a string."""
        listed = self.values.get(key)
        if isinstance(listed, str):
            try:
                listed = json.loads(listed)
            except (ValueError, RecursionError):
                raise Refusal(f"{self.place}: {key} must be a list") from None
        listed = _Table({key: listed}, self.place).get(key, list, [])
        return tuple(_Table({key: word}, self.place).word(key) for word in listed)

    def name(self, key: str, default: str) -> str:
        value = self.values.get(key)
        return str(value) if type(value) is int else one_line(self.text(key, default), 200)

    def amount(self, key: str, most: float = 1e15) -> float | None:
        value = self.values.get(key)
        if value is not None and not (type(value) in (int, float) and 0 < value <= most):
            raise Refusal(f"{self.place}: {key} must be a number above 0, up to {most:,.0f}")
        return value

    def time_limits(self) -> dict[str, Any]:
        limits = {key: self.amount(key, MAX_SECONDS) for key in ("timeout", "check_timeout")}
        return {key: seconds for key, seconds in limits.items() if seconds}


def _flat(settings: Mapping[str, Any]) -> dict[str, object]:
    """TOML reads `loopguard.min_turns` as a key within a table."""
    flat: dict[str, object] = {}
    for key, value in settings.items():
        within = value if isinstance(value, dict) else None
        flat |= {f"{key}.{k}": v for k, v in within.items()} if within else {key: value}
    return flat
