"""`te experiment`."""

from __future__ import annotations

import contextlib
import math
import shlex
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from attrs import evolve

from te_core.accounting.pricing import Prices
from te_core.cli.app import App, assignments, json_option, pass_app, say, say_json
from te_core.cli.commands._experiment_report import Report, say_run, spent_text
from te_core.cli.commands._treatment import ArmRuntime, require_hooks
from te_core.experiments import arms, clones, results
from te_core.experiments.arms import Arm
from te_core.experiments.running import Cap, Runner, schedule
from te_core.experiments.tasks import MAX_SECONDS, Reader, Task, TaskFile
from te_core.experiments.workspace import Workspace
from te_core.model import Refusal
from te_core.safe_files import locked
from te_core.secrets import mask
from te_core.text import one_line, plural

DEFAULT_USD = 10.0
_AMOUNT = click.FloatRange(0, 1e15, min_open=True)
_SECONDS = click.FloatRange(0, MAX_SECONDS, min_open=True)
_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_CHECKS_SHOWN = 5


@click.command("experiment")
@click.argument("path", metavar="TASKS", type=click.Path(True, dir_okay=False, path_type=Path))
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
@click.option("--mirrors", type=_FOLDER, help="Local clones, as OWNER/NAME or OWNER__NAME.")
@click.option(
    "--test-command",
    default="python -m pytest -q",
    show_default=True,
    help="What runs the tests that a SWE-bench task names.",
)
@click.option("--keep", is_flag=True, help="Keep the arms' state, to look at or to add tasks.")
@click.option("--yes", is_flag=True, help="Start without asking.")
@json_option
@pass_app
def command(
    app: App, /, path: Path, file: Path | None, keep: bool, yes: bool, as_json: bool, **options: Any
) -> None:
    """Run tasks through a real agent with and without te, and compare cost and pass rate.

    TASKS is a .toml file, or a SWE-bench list as .json or .jsonl. The agent and the check commands
    run for real, and spend money. The same command resumes an experiment that was stopped.
    """
    plan, host = _plan(app, path, options), app.host
    chosen = arms.choose(plan.arms or arms.DEFAULT, plan.settings, host.info)
    cap = Cap(
        usd=plan.max_usd or (None if plan.max_tokens else DEFAULT_USD), effective=plan.max_tokens
    )
    file = (file or path.with_suffix(".results.json")).absolute()
    workspace, prices = Workspace.of(app.root, file, app.env), Prices.load(app.root)
    with _alone(app, workspace):
        found = results.load(file, host.name, plan.model, chosen)
        found.check_tasks(file, plan.tasks)
        stopped = ""
        if todo := schedule(plan.tasks, chosen, found.runs):
            require_hooks(app.root, host, app.env)
            if found.runs and not workspace.path.is_dir():
                raise Refusal(
                    f"what the arms of {file} had learned is gone, so it cannot go on: name "
                    "another file with --results"
                )
            _introduce(app, workspace, todo, cap, found)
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
        if keep:
            say(f"The arms' state is in {app.show(workspace.path)}", err=True)
        elif not stopped:
            clones.remove(workspace.path)
    report = Report(results=found, file=file, tasks=len(plan.tasks), cap=cap, stopped=stopped)
    if as_json:
        say_json(report.as_json())
    else:
        report.say()


def _plan(app: App, path: Path, options: dict[str, Any]) -> TaskFile:
    """The task file, with what the command line overrides."""
    changes = assignments(options["pairs"])
    if any(isinstance(value, float) and math.isnan(value) for value in options.values()):
        raise click.BadParameter("nan is not a limit")
    try:
        test_command = tuple(shlex.split(options["test_command"]))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--test-command") from None
    if not test_command:
        raise click.BadParameter("it names no program", param_hint="--test-command")
    plan = Reader(
        path=path, home=app.env.home, mirrors=options["mirrors"], test_command=test_command
    ).read()
    return evolve(
        plan,
        tasks=tuple(evolve(t, timeout=options["timeout"] or t.timeout) for t in plan.tasks),
        arms=tuple((options["arms"] or "").replace(",", " ").split()) or plan.arms,
        settings={**plan.settings, **changes},
        **{key: options[key] for key in ("model", "max_usd", "max_tokens") if options[key]},
    )


@contextlib.contextmanager
def _alone(app: App, workspace: Workspace) -> Iterator[None]:
    """Hold the experiment's lock, and take being terminated for Ctrl+C, which ends the agent."""
    app.root.require_writable()
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(app.root.run / f"experiment-{workspace.path.name}.lock", 0))
        except TimeoutError:
            raise Refusal("this experiment is already running") from None
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _introduce(
    app: App,
    workspace: Workspace,
    todo: Sequence[tuple[Task, Arm]],
    cap: Cap,
    found: results.Results,
) -> None:
    host, tasks = app.host, [task for task, _ in todo]
    checks = [
        *dict.fromkeys(t.check if isinstance(t.check, str) else shlex.join(t.check) for t in tasks)
    ]
    more = [f"and {len(checks) - _CHECKS_SHOWN} more"] if len(checks) > _CHECKS_SHOWN else []
    rows = [
        ("runs", f"{plural(len(todo), 'run')} of {host.info.title}, in {', '.join(found.arms)}"),
        *(("clones", mask(repo)) for repo in dict.fromkeys(task.repo for task in tasks)),
        *(("checks", one_line(check, 200)) for check in (*checks[:_CHECKS_SHOWN], *more)),
        ("cap", f"{cap}. It is checked between runs, so the last run can pass it"),
        *([("spent", spent_text(found.spent))] if found.runs else []),
    ]
    for checkout in dict.fromkeys(workspace.checkout(a.name, t) for t, a in todo if a.treated):
        if why := host.distrust(workspace.env, checkout):
            checkout.mkdir(parents=True, exist_ok=True)  # so that it can be trusted
            rows.append(("warning", f"no pruning or budget in {app.show(checkout)}: {why}"))
    for heading, text in rows:
        say(f"  {heading:<8} {text}", err=True)
    say(
        "The agent and the check commands run for real: with your account, login and network, and "
        "without asking. Each starts in a scratch clone, which is not a sandbox.",
        err=True,
    )
