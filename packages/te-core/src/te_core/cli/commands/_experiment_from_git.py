"""`te experiment --from-git`."""

from __future__ import annotations

import os
import shlex
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from te_core.cli.app import App, say, say_json
from te_core.cli.commands._experiment_plan import outlook, say_plan
from te_core.experiments import clones, from_git
from te_core.experiments.from_git import Miner, Tried
from te_core.experiments.running import Cap
from te_core.experiments.tasks import Task
from te_core.experiments.workspace import Workspace
from te_core.model import Refusal
from te_core.safe_files import write_atomic
from te_core.text import plural

FILE = Path("te-tasks.toml")
ARMS = ("off", "lean", "frugal")
_GIVE_UP_AFTER = 10
"""Commits in a row whose tests proved nothing."""


def write_tasks(
    app: App,
    path: Path,
    wanted: int,
    *,
    commits: Sequence[str],
    arms: Sequence[str],
    test_command: str,
    cap: Cap,
    as_json: bool,
) -> None:
    repo = app.repo.checkout
    if not (repo / ".git").exists():
        raise Refusal(f"--from-git reads a git repository, and {app.show(repo)} is none")
    if path.suffix.lower() != ".toml":
        raise Refusal(f"--from-git writes a .toml file, which {path} is not")
    if path.exists():
        raise Refusal(f"{path} exists: delete it, or name another file after the number")
    app.root.require_writable()
    # Where the runs will be, so that the tests find what they will find then.
    folder = Path(tempfile.mkdtemp(prefix="tasks-", dir=app.root.folder(app.root.experiments)))
    env = Workspace.of(app.root, path, app.env).env
    miner = Miner(repo=repo, clones=clones.Clones(env, folder.resolve()), test_command=test_command)
    inside = path.resolve().is_relative_to(repo)
    named = os.path.relpath(repo, path.resolve().parent) if inside else str(repo)
    tasks: list[Task] = []
    dropped: list[Tried] = []
    misses = 0
    try:
        for tried in miner.commits(commits):
            why_not = tried.why_not
            if tried.task:
                say(f"{tried.commit} {tried.subject}\n  $ {tried.task.check}", err=True)
                why_not = miner.fault_of(tried.task)
                say(f"  {'dropped: ' + why_not if why_not else 'kept'}", err=True)
                misses = misses + 1 if why_not else 0
            if why_not:
                dropped.append(Tried(commit=tried.commit, subject=tried.subject, why_not=why_not))
            elif tried.task:
                tasks.append(tried.task)
                write_atomic(path, from_git.as_toml(tasks, named, arms))
            if len(tasks) == wanted or misses == _GIVE_UP_AFTER:
                break
    finally:
        clones.remove(folder)
    if len(tasks) < wanted:
        _say_why_so_few(dropped, gave_up=misses == _GIVE_UP_AFTER)
    if not tasks:
        raise Refusal("no commit made a task, so nothing was written")
    if as_json:
        return say_json(
            {
                "file": str(path.absolute()),
                "tasks": [{"id": t.id, "check": t.check, "tests": t.tests} for t in tasks],
                "dropped": [{"id": each.commit, "reason": each.why_not} for each in dropped],
            }
        )
    shown = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    say(f"Wrote {plural(len(tasks), 'task')} to {shown}. In the arms {', '.join(arms)}:")
    say_plan(outlook(app, tasks, len(tasks) * len(arms), (), cap))
    say("Read the prompts: each must name what its tests rely on. Then:")
    return say(f"  te experiment {shlex.quote(shown)}")


def _say_why_so_few(dropped: Sequence[Tried], *, gave_up: bool) -> None:
    reasons = Counter(each.why_not.split(": ")[0] for each in dropped)
    say(
        f"Stopped after {_GIVE_UP_AFTER} misses in a row." if gave_up else "No more commits.",
        err=True,
    )
    for reason, times in reasons.most_common():
        say(f"  {times:>5} left out: {reason}", err=True)
    if any(reason.startswith(("its tests", "te knows")) for reason in reasons):
        say(
            "Tests run in a new clone. Give a --test-command that installs what they need, and "
            "that tests the clone's code, not an installed copy.",
            err=True,
        )
