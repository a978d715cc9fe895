"""Web-Bench: projects whose tasks build on each other, and are checked by Playwright."""

from __future__ import annotations

import re
import shutil
import socket
import tempfile
from pathlib import Path

import msgspec
from attrs import evolve

from te_core import documents
from te_core.experiments import programs
from te_core.experiments.tables import Table, json_rows
from te_core.experiments.tasks import Task
from te_core.model import Environment, Finished, Invocation, Refusal
from te_core.secrets import mask
from te_core.text import both_ends, one_line, strip_ansi

START, SOLUTION = "src-init", "src"
ATTEMPTS = 2
_LISTS = ("tasks.jsonl", "tasks.yml")
_PLAYWRIGHT = ("npx", "--no-install", "playwright", "test", "--reporter=line")
# Each check runs the tests of all earlier tasks too, and each test may wait for half a minute.
_CHECK_SECONDS = 1800
_ERROR_CHARS = 8000
# Playwright's progress, its excerpts of a test's source, and its pointers to files that are gone.
_NOT_AN_ERROR = re.compile(r"^(\[\d+/\d+\] | +(> +)?\d* +\|| +Error Context: ).*\n?", re.MULTILINE)


def projects_in(folder: Path) -> list[Path]:
    """`folder` is a project, a folder of them, or a clone of Web-Bench."""
    folder = folder.resolve()
    for pattern in ("", "*/", "projects/*/"):
        if found := {file.parent for name in _LISTS for file in folder.glob(pattern + name)}:
            return sorted(found)
    raise Refusal(f"{folder} holds no Web-Bench project: a folder with {' or '.join(_LISTS)}")


def tasks_of(project: Path) -> list[Task]:
    """Without `init`, which is not scored, and whose result the work starts from."""
    if not (project / START).is_dir():
        raise Refusal(f"{project} has no {START}/ to start from")
    file = next(project / name for name in _LISTS if (project / name).exists())
    specs = _specs(project, "init")
    tasks: list[Task] = []
    for number, values in enumerate(_rows(file), 1):
        table = Table.of(values, f"{file}, task {number}")
        if (name := table.word("id")) == "init":
            continue
        if not (own := _specs(project, name)):
            raise Refusal(f"{table.place}: {project} has no test/{name}.spec.js")
        specs += own
        task = Task(
            id=f"{project.name}/{name}",
            repo=str(project),
            commit="",
            prompt=table.text("description"),
            check=(*_PLAYWRIGHT, *specs),
            project=project.name,
            after=tasks[-1].id if tasks else "",
            check_timeout=_CHECK_SECONDS,
        )
        tasks.append(task)
    return tasks


def _rows(file: Path) -> list[object]:
    if file.suffix == ".jsonl":
        return json_rows(file)
    try:
        return msgspec.yaml.decode(file.read_bytes(), type=list[object])
    except msgspec.MsgspecError as error:
        raise Refusal(f"{file} is not a YAML list ({one_line(str(error), 300)})") from None


def _specs(project: Path, name: str) -> list[str]:
    files = (file.name for file in project.glob("test/*.spec.*"))
    return [f"test/{file}" for file in sorted(files) if file.startswith(f"{name}.spec.")]


def require_working_check(task: Task, env: Environment) -> None:
    """Without its packages or a browser, every task would fail, whatever the agent wrote."""
    solution = Path(task.repo, SOLUTION)
    if solution.is_dir() and (checked := check(task, solution, env)).exit_code != 0:
        raise Refusal(
            f"the reference solution fails {task.id}, so no run was started. Are the project's "
            f"packages and Playwright's browser installed? {one_line(mask(checked.stdout), 600)}"
        )


def check(task: Task, work: Path, env: Environment) -> Finished:
    """Test a copy of `work`. The output does not say where the tests and the solution are."""
    project = Path(task.repo)
    with tempfile.TemporaryDirectory(prefix="te-check-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        copy = scratch / "work"
        shutil.copytree(work, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        holders = (folder / "node_modules" for folder in (project, *project.parents))
        if packages := next(filter(Path.is_dir, holders), None):
            (scratch / "node_modules").symlink_to(packages, target_is_directory=True)
        variables = {
            "EVAL_PROJECT_ROOT": str(copy),
            "EVAL_PROJECT_PORT": str(_free_port()),
            "IS_EVAL_PRODUCTION": "true",
            "EVAL": "true",
            "CI": "",  # or a failed test is tried three times
        }
        scripts = documents.load(project / "package.json", "json").get("scripts")
        build = (
            [("npm", "run", "build")] if isinstance(scripts, dict) and scripts.get("build") else []
        )
        for argv in (*build, (*task.check, f"--output={scratch / 'results'}")):
            invocation = Invocation(argv=argv, variables=variables)
            finished = programs.run(
                invocation, Environment(env.variables, project), task.check_timeout
            )
            if finished.exit_code != 0:
                break
    output = _NOT_AN_ERROR.sub("", strip_ansi(finished.stdout + finished.stderr))
    for folder in (copy, project, *([packages.parent] if packages else [])):
        output = output.replace(str(folder), ".")
    return evolve(finished, stdout=re.sub(r"\n{3,}", "\n\n", output), stderr="")


def second_prompt(task: Task, failed: Finished) -> str:
    errors = "The tests timed out." if failed.exit_code is None else failed.stdout.strip()
    return (
        f"{task.prompt.rstrip()}\n\nAn attempt at this is in the folder. Fix it: it failed with "
        f"these errors.\n\n{both_ends(mask(errors), _ERROR_CHARS)}"
    )


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
