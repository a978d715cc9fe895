"""What `te experiment` says before it spends anything."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from te_core.accounting.pricing import Prices
from te_core.cli.app import App, say
from te_core.cli.commands._experiment_report import spent_text
from te_core.experiments import forecast
from te_core.experiments.analysis import MIN_PAIRS
from te_core.experiments.arms import Arm
from te_core.experiments.results import Results, Run
from te_core.experiments.running import Cap
from te_core.experiments.tasks import Task
from te_core.experiments.workspace import Workspace
from te_core.secrets import mask
from te_core.text import dollars, one_line, plural

_SHOWN = 5


def introduce(
    app: App,
    workspace: Workspace,
    tasks: Sequence[Task],
    todo: Sequence[tuple[Task, Arm]],
    cap: Cap,
    found: Results,
) -> None:
    host, left = app.host, [task for task, _ in todo]
    # A project's later checks only add test files to its first.
    checks = [task.check for task in left if task.check and not task.after]
    commands = [one_line(c if isinstance(c, str) else shlex.join(c), 200) for c in checks]
    runs = f"{'up to ' if tasks[0].project else ''}{plural(len(todo), 'run')}"
    rows = [
        ("runs", f"{runs} of {host.info.title}, in {', '.join(found.arms)}"),
        *(("clones", repo) for repo in _some([mask(task.repo) for task in left])),
        *(("checks", command) for command in _some(commands)),
        *outlook(app, tasks, len(todo), found.runs, cap),
        ("cap", f"{cap}. It is checked between runs, so the last run can pass it"),
        *([("spent", spent_text(found.spent))] if found.runs else []),
    ]
    for checkout in dict.fromkeys(workspace.checkout(a.name, t) for t, a in todo if a.treated):
        if why := host.distrust(workspace.env, checkout):
            checkout.mkdir(parents=True, exist_ok=True)  # so that it can be trusted
            rows.append(("warning", f"no pruning or budget in {app.show(checkout)}: {why}"))
    say_plan(rows)
    say(
        "The agent and the check commands run for real: with your account, login and network, and "
        "without asking. Each starts in a scratch clone, which is not a sandbox.",
        err=True,
    )


def say_plan(rows: Sequence[tuple[str, str]]) -> None:
    for heading, text in rows:
        say(f"  {heading:<8} {text}", err=True)


def outlook(
    app: App, tasks: Sequence[Task], runs: int, done: Sequence[Run], cap: Cap
) -> list[tuple[str, str]]:
    """The cost of `runs` more runs, and what all of the tasks could show."""
    each = forecast.run_cost(done, app.runtime().store, Prices.load(app.root), app.host.name)
    cost = f"about {dollars(each.usd * runs)}, at {dollars(each.usd)} a run ({each.source})"
    if cap.usd and each.usd * runs + sum(run.cost.usd or 0 for run in done) > cap.usd:
        cost += ". To finish, raise --max-usd"
    projects = len({task.project for task in tasks} - {""})
    saving, drop = forecast.least_saving(len(tasks)), forecast.least_drop(projects or len(tasks))
    if saving is None:
        return [("cost", cost), ("detects", f"nothing: a verdict needs {MIN_PAIRS} tasks or more")]
    passes = f"a drop in passes of {drop * 100:.0f} points" if drop else "no drop in passes"
    return [
        ("cost", cost),
        ("detects", f"a saving of {saving:.0%}, and {passes} (modelled). It may miss smaller ones"),
    ]


def _some(lines: Sequence[str]) -> list[str]:
    lines = list(dict.fromkeys(lines))
    return [*lines[:_SHOWN], *([f"and {len(lines) - _SHOWN} more"] if lines[_SHOWN:] else [])]
