"""Reading tasks: our own TOML, a list in the manner of SWE-bench, or Web-Bench's folders."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from te_core import documents
from te_core.experiments import web_bench
from te_core.experiments.tables import Table, json_rows
from te_core.experiments.tasks import Task, TaskFile
from te_core.model import Refusal

_SHARED_KEYS = ("repo", "commit", "check", "timeout", "check_timeout")
_TASK_KEYS = ("id", "prompt", "tests", "tests_from", *_SHARED_KEYS)
_FILE_KEYS = ("task", "tasks", "arms", "model", "max_usd", "max_tokens", "settings", *_SHARED_KEYS)
_URL = re.compile(r"[a-z][a-z0-9+]*://|[\w.][\w.-]*@[\w.-]+:")
_ON_GITHUB = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@frozen(kw_only=True)
class Reader:
    path: Path
    home: Path
    mirrors: Path | None = None
    test_command: tuple[str, ...] = ()
    """What a SWE-bench task's tests are given to. With none, they are left to its harness."""
    repos: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    """Where there are any, only tasks with one of these repositories and one of these ids."""

    def read(self) -> TaskFile:
        suffix = self.path.suffix.lower()
        if self.path.is_dir():
            found = self._web_bench()
        elif suffix in (".toml", ".json", ".jsonl"):
            found = self._toml() if suffix == ".toml" else self._swe_bench()
        else:
            raise Refusal(f"{self.path}: a task file ends in .toml, .json or .jsonl")
        if not found.tasks:
            both = " with that --repo and that --id" if self.repos and self.ids else ""
            raise Refusal(f"{self.path} lists no task{both}")
        name, times = Counter(task.id for task in found.tasks).most_common(1)[0]
        if times > 1:
            raise Refusal(f"{self.path}: {times} tasks have the id {name!r}")
        return found

    def _toml(self) -> TaskFile:
        top = Table(documents.load(self.path, "toml"), str(self.path)).only(_FILE_KEYS)
        shared = {key: top.values[key] for key in _SHARED_KEYS if key in top.values}
        if isinstance(top.values.get("task"), dict):
            raise Refusal(f"{self.path}: each task starts with [[task]], in double brackets")
        listed, tables = [*top.get("task", list, []), *top.get("tasks", list, [])], []
        for number, values in enumerate(listed, 1):
            own = Table.of(values, f"{self.path}, task {number}")
            if late := [key for key in own.values if key in _FILE_KEYS and key not in _TASK_KEYS]:
                raise Refusal(f"{own.place}: {late[0]} belongs above the first [[task]]")
            tables.append(Table(shared | dict(own.only(_TASK_KEYS).values), own.place))
        return TaskFile(
            tasks=tuple(self._own_task(*each) for each in self._selected(tables, "id")),
            arms=top.words("arms"),
            model=top.word("model") if "model" in top.values else "",
            max_usd=top.amount("max_usd"),
            max_tokens=top.amount("max_tokens"),
            settings=_flat(top.get("settings", dict, {})),
        )

    def _own_task(self, name: str, table: Table) -> Task:
        tests = table.words("tests")
        if "tests_from" in table.values and not tests:
            raise Refusal(f"{table.place}: tests_from needs tests, the files to take from it")
        return Task(
            id=name,
            repo=self._source(table, on_github=False),
            commit=table.word("commit", "HEAD"),
            prompt=table.text("prompt"),
            check=table.text("check"),
            tests=tests,
            tests_from=table.word("tests_from") if tests else "",
            **table.time_limits(),
        )

    def _swe_bench(self) -> TaskFile:
        rows = enumerate(json_rows(self.path), 1)
        tables = [Table.of(values, f"{self.path}, task {number}") for number, values in rows]
        tasks = []
        for name, table in self._selected(tables, "instance_id"):
            check: str | tuple[str, ...]
            if not self.test_command:
                check = ()
            elif "check" in table.values:
                check = table.text("check")
            elif failing := table.words("FAIL_TO_PASS"):
                check = (*self.test_command, *failing, *table.words("PASS_TO_PASS"))
            else:
                raise Refusal(f"{table.place}: FAIL_TO_PASS names no test")
            task = Task(
                id=name,
                repo=self._source(table, on_github=True),
                commit=table.word("base_commit"),
                prompt=table.text("problem_statement"),
                check=check,
                test_patch=table.get("test_patch", str, "") if check else "",
                **table.time_limits(),
            )
            tasks.append(task)
        return TaskFile(tasks=tuple(tasks))

    def _web_bench(self) -> TaskFile:
        if self.ids:
            raise Refusal("Web-Bench's tasks build on each other: choose projects, with --repo")
        projects = web_bench.projects_in(self.path)
        self._require("project", self.repos, [project.name for project in projects])
        chosen = (p for p in projects if p.name in self.repos or not self.repos)
        return TaskFile(tasks=tuple(task for p in chosen for task in web_bench.tasks_of(p)))

    def _selected(self, tables: Sequence[Table], id_key: str) -> list[tuple[str, Table]]:
        """Each with its id. The others are not looked into, so they need no mirror."""
        named = [(table.name(id_key, f"task-{n}"), table) for n, table in enumerate(tables, 1)]
        self._require("id", self.ids, [name for name, _ in named])
        self._require("repo", self.repos, [str(table.values.get("repo")) for table in tables])
        return [
            (name, table)
            for name, table in named
            if name in self.ids or not self.ids
            if table.values.get("repo") in self.repos or not self.repos
        ]

    def _require(self, kind: str, wanted: Sequence[str], known: Sequence[str]) -> None:
        if missing := [name for name in wanted if name not in known]:
            some = ", ".join(list(dict.fromkeys(known))[:5]) or "none"
            raise Refusal(f"{self.path} has no {kind} {missing[0]!r}. Its first are: {some}")

    def _source(self, table: Table, *, on_github: bool) -> str:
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


def _flat(settings: Mapping[str, Any]) -> dict[str, object]:
    """TOML reads `loopguard.min_turns` as a key within a table."""
    flat: dict[str, object] = {}
    for key, value in settings.items():
        within = value if isinstance(value, dict) else None
        flat |= {f"{key}.{k}": v for k, v in within.items()} if within else {key: value}
    return flat
