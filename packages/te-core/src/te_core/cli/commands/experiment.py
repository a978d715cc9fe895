"""`te experiment`."""

from __future__ import annotations

import contextlib
import math
import shlex
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from attrs import evolve

from te_core.accounting.pricing import Prices
from te_core.cli.app import App, assignments, json_option, pass_app, say, say_json
from te_core.cli.commands import _experiment_from_git as git_tasks
from te_core.cli.commands._experiment_plan import introduce
from te_core.cli.commands._experiment_report import Report, say_run
from te_core.cli.commands._treatment import ArmRuntime, require_hooks
from te_core.experiments import arms, clones, results, swe_bench
from te_core.experiments.reading import Reader
from te_core.experiments.running import Cap, Runner, schedule
from te_core.experiments.tables import MAX_SECONDS
from te_core.experiments.tasks import TaskFile
from te_core.experiments.workspace import Workspace
from te_core.model import Refusal
from te_core.safe_files import locked

DEFAULT_USD = 10.0
_AMOUNT = click.FloatRange(0, 1e15, min_open=True)
_SECONDS = click.FloatRange(0, MAX_SECONDS, min_open=True)
_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_TEST_COMMAND = "python -m pytest -q"
_FOR_A_RUN = {"pairs": "--set", "file": "--results", "repos": "--repo", "reports": "--report"} | {
    key: f"--{key.replace('_', '-')}"
    for key in ("model", "max_usd", "max_tokens", "timeout", "mirrors", "predictions", "keep")
}


@click.command("experiment")
@click.argument("path", metavar="[TASKS]", required=False, type=click.Path(path_type=Path))
@click.option(
    "--from-git",
    type=click.IntRange(1),
    metavar="N",
    help=f"Write N tasks from this repository's commits, to TASKS or {git_tasks.FILE}.",
)
@click.option(
    "--arms", metavar="A,B", help=f"Of {', '.join(arms.NAMES)}, or each.  [default: off,te]"
)
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="For the treated arms.")
@click.option("--model", help="The agent's model.  [default: its own]")
@click.option(
    "--max-usd", type=_AMOUNT, metavar="N", help=f"The cap.  [default: {DEFAULT_USD:.0f}]"
)
@click.option("--max-tokens", type=_AMOUNT, metavar="N", help="A cap in effective tokens.")
@click.option("--timeout", type=_SECONDS, metavar="SECONDS", help="For each run of the agent.")
@click.option("--results", "file", type=_FILE, help="[default: TASKS with .results.json]")
@click.option("--repo", "repos", multiple=True, metavar="A,B", help="Only these repos or projects.")
@click.option("--id", "ids", multiple=True, metavar="A,B", help="Only these tasks or commits.")
@click.option("--mirrors", type=_FOLDER, help="Local clones, as OWNER/NAME or OWNER__NAME.")
@click.option(
    "--test-command",
    help=f"What runs the tests of a commit or a SWE-bench task.  [default: {_TEST_COMMAND}, or "
    "that of the commit's language]",
)
@click.option(
    "--predictions",
    type=click.Path(file_okay=False, path_type=Path),
    help="Run no tests: write each arm's patches here, for SWE-bench's harness.",
)
@click.option(
    "--report",
    "reports",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="That harness's report on an arm, to read into the comparison.",
)
@click.option("--keep", is_flag=True, help="Keep the arms' state, to look at or to add tasks.")
@click.option("--yes", is_flag=True, help="Start without asking.")
@json_option
@pass_app
def command(app: App, /, path: Path | None, from_git: int | None, **options: Any) -> None:
    """Run tasks through a real agent with and without te, and compare cost and pass rate.

    TASKS is a .toml file, a SWE-bench list as .json or .jsonl, or a folder of Web-Bench. The agent
    and the check commands run for real, and spend money. The same command resumes an experiment
    that was stopped.
    """
    if any(isinstance(value, float) and math.isnan(value) for value in options.values()):
        raise click.BadParameter("nan is not a limit")
    if from_git:
        if given := [flag for key, flag in _FOR_A_RUN.items() if options[key]]:
            raise click.UsageError(f"--from-git only writes tasks: give {given[0]} to run them")
        names = _listed(options["arms"] or "") or git_tasks.ARMS
        chosen = arms.choose(names, {}, app.host.info)
        with _ending_children():
            git_tasks.write_tasks(
                app,
                path or app.env.cwd / git_tasks.FILE,
                from_git,
                commits=_listed(*options["ids"]),
                arms=[arm.name for arm in chosen],
                test_command=options["test_command"] or "",
                cap=Cap(usd=DEFAULT_USD),
                as_json=options["as_json"],
            )
    elif path is None:
        raise click.UsageError("name a task file, or make one with --from-git 20")
    elif not path.exists():
        raise click.BadParameter(f"{path} does not exist", param_hint="TASKS")
    elif options["reports"] and not options["predictions"]:
        raise click.UsageError("add --report to the command that wrote the --predictions")
    elif options["predictions"] and path.suffix.lower() not in (".json", ".jsonl"):
        raise click.UsageError("--predictions is for a SWE-bench list, as .json or .jsonl")
    else:
        _run(app, path, options)


def _run(app: App, path: Path, options: dict[str, Any]) -> None:
    plan, host, yes = _plan(app, path, options), app.host, options["yes"]
    chosen = arms.choose(plan.arms or arms.DEFAULT, plan.settings, host.info)
    cap = Cap(
        usd=plan.max_usd or (None if plan.max_tokens else DEFAULT_USD), effective=plan.max_tokens
    )
    # A folder of Web-Bench is only read.
    beside = app.env.cwd / f"{path.resolve().name}.x" if path.is_dir() else path
    file = (options["file"] or beside.with_suffix(".results.json")).absolute()
    workspace, prices = Workspace.of(app.root, file, app.env), Prices.load(app.root)
    with _alone(app, workspace), _ending_children():
        found = results.load(file, host.name, plan.model, chosen)
        found.check_tasks(file, plan.tasks)
        stopped, todo = "", schedule(plan.tasks, chosen, found.runs)
        if options["reports"]:
            if not found.runs:
                raise Refusal(f"{file} holds no run for a report to be about")
            notes = [swe_bench.read_report(found, report) for report in options["reports"]]
            found.save(file)
            for note in filter(None, notes):
                say(note, err=True)
            stopped = "without --report, the same command goes on" if todo else ""
        elif todo:
            require_hooks(app.root, host, app.env)
            if found.runs and not workspace.path.is_dir():
                raise Refusal(
                    f"what the arms of {file} had learned is gone, so it cannot go on: name "
                    "another file with --results"
                )
            introduce(app, workspace, plan.tasks, todo, cap, found)
            if not yes and not sys.stdin.isatty():
                raise Refusal("nothing was started: pass --yes to agree")
            if not yes and not click.confirm("Start?", err=True):
                raise Refusal("nothing was started")
            if not found.runs and not found.pending:
                clones.remove(workspace.path)
            runner = Runner(
                host=host,
                prices=prices,
                workspace=workspace,
                treatment=ArmRuntime(
                    own_root=app.root, plugins=app.plugins, host=host, prices=prices
                ),
                results=found,
                file=file,
                on_run=say_run,
            )
            stopped = runner.run_all(todo, cap)
        if options["keep"]:
            say(f"The arms' state is in {app.show(workspace.path)}", err=True)
        elif not stopped:
            clones.remove(workspace.path)
    folder = options["predictions"]
    report = Report(
        results=found,
        file=file,
        source=path,
        tasks=plan.tasks,
        cap=cap,
        stopped=stopped,
        predictions=swe_bench.write_predictions(found, folder) if folder else {},
    )
    if options["as_json"]:
        say_json(report.as_json())
    else:
        report.say()


def _listed(*texts: str) -> tuple[str, ...]:
    return tuple(word for text in texts for word in text.replace(",", " ").split())


def _plan(app: App, path: Path, options: dict[str, Any]) -> TaskFile:
    """The task file, with what the command line overrides."""
    changes, given = assignments(options["pairs"]), options["test_command"]
    try:
        test_command = tuple(shlex.split(_TEST_COMMAND if given is None else given))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--test-command") from None
    if not test_command:
        raise click.BadParameter("it names no program", param_hint="--test-command")
    plan = Reader(
        path=path,
        home=app.env.home,
        mirrors=options["mirrors"],
        test_command=() if options["predictions"] else test_command,
        repos=_listed(*options["repos"]),
        ids=_listed(*options["ids"]),
    ).read()
    return evolve(
        plan,
        tasks=tuple(evolve(t, timeout=options["timeout"] or t.timeout) for t in plan.tasks),
        arms=_listed(options["arms"] or "") or plan.arms,
        settings={**plan.settings, **changes},
        **{key: options[key] for key in ("model", "max_usd", "max_tokens") if options[key]},
    )


@contextlib.contextmanager
def _alone(app: App, workspace: Workspace) -> Iterator[None]:
    app.root.require_writable()
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(app.root.run / f"experiment-{workspace.path.name}.lock", 0))
        except TimeoutError:
            raise Refusal("this experiment is already running") from None
        yield


@contextlib.contextmanager
def _ending_children() -> Iterator[None]:
    """Take being terminated for Ctrl+C, which ends the agent or the tests."""
    with contextlib.ExitStack() as stack:
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield
