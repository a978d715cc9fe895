"""Running the tasks: one at a time, each through every arm, until they are done or the cap is."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Protocol

from attrs import evolve, frozen

from te_core.accounting.meter import CallNote, Meter
from te_core.accounting.pricing import Prices
from te_core.batches import read_sessions
from te_core.experiments import clones, programs, web_bench
from te_core.experiments.arms import Arm
from te_core.experiments.results import Cost, Pending, Results, Run, digest_of
from te_core.experiments.tasks import Task
from te_core.experiments.workspace import Workspace
from te_core.hosts import Host
from te_core.model import Environment, Finished, Log, Refusal
from te_core.secrets import mask
from te_core.state_root import StateRoot
from te_core.text import count, dollars, one_line, printable

_KEPT_OUTPUT_CHARS = 1000


class Treatment(Protocol):
    """What needs the runtime, which lies above this package."""

    def prepare(self, root: StateRoot, arm: Arm, env: Environment) -> None:
        """Apply what the arm has learned so far to the new checkout at `env.cwd`."""

    def learn(self, root: StateRoot, env: Environment, logs: Sequence[Log]) -> bool:
        """Ingest the sessions, and say whether the arm's hooks saw them."""

    def stop(self, root: StateRoot) -> None:
        """End the arm's worker and jobs."""

    def overhead(self, root: StateRoot) -> Cost:
        """All that the arm's own model calls have cost."""


@frozen(kw_only=True)
class Cap:
    usd: float | None = None
    effective: float | None = None

    def __str__(self) -> str:
        parts = [] if self.usd is None else [f"{dollars(self.usd)} at API list prices"]
        parts += [] if self.effective is None else [f"{count(self.effective)} effective tokens"]
        return " or ".join(parts)

    def objection(self, spent: Cost) -> str:
        """Why no further run may start, if none may."""
        if self.usd is not None and (spent.usd or 0) >= self.usd:
            return f"the cap of {dollars(self.usd)} is reached; a higher --max-usd goes on"
        if self.effective is not None and spent.whole >= self.effective:
            return f"the cap of {count(self.effective)} is reached; a higher --max-tokens goes on"
        if self.effective is None and spent.unpriced:
            return "a model's price is unknown, so no cap in dollars can be kept; give --max-tokens"
        return ""


def schedule(
    tasks: Sequence[Task], arms: Sequence[Arm], done: Sequence[Run]
) -> list[tuple[Task, Arm]]:
    """Arms take turns to go first, since a later one may find the provider's cache warm.

    The very first run surely finds it cold. In the control, that would pass for a saving.
    """
    finished = {(run.task, run.arm) for run in done}
    turns = [
        (task, arms[(number + offset + 1) % len(arms)])
        for number, task in enumerate(tasks)
        for offset in range(len(arms))
    ]
    ended = {arm.name: _ended_projects(tasks, arm, done) for arm in arms}
    return [
        (task, arm)
        for task, arm in turns
        if (task.id, arm.name) not in finished and task.project not in ended[arm.name]
    ]


def _ended_projects(tasks: Sequence[Task], arm: Arm, done: Sequence[Run]) -> set[str]:
    """A project stops at the first task that the arm fails."""
    failed = {run.task for run in done if run.arm == arm.name and not run.passed}
    return {task.project for task in tasks if task.project and task.id in failed}


@frozen(kw_only=True)
class Runner:
    host: Host
    prices: Prices
    workspace: Workspace
    treatment: Treatment
    results: Results
    file: Path
    on_run: Callable[[Run], None]

    def run_all(self, todo: Sequence[tuple[Task, Arm]], cap: Cap) -> str:
        """Returns why it stopped early, if it did."""
        self._write_off()
        for task in dict.fromkeys(task for task, _ in todo):  # before anything is spent
            self._look_over(task)
        for task, arm in todo:
            if task.project in _ended_projects([task for task, _ in todo], arm, self.results.runs):
                continue
            if objection := cap.objection(self.results.spent):
                return objection
            try:
                run = self._run(task, arm)
            finally:
                self.treatment.stop(self.workspace.root(arm.name))
            checkout = self.workspace.checkout(arm.name, task)
            if task.project and run.passed:
                _copy(checkout, self.workspace.finished_work(arm.name, task.id))
            self.results.runs.append(run)
            self.results.pending = None
            self.results.save(self.file)
            clones.remove(checkout)
            clones.remove(self.workspace.finished_work(arm.name, task.after))
            self.on_run(run)
        return ""

    def _look_over(self, task: Task) -> None:
        if task.project:
            if not task.after:
                web_bench.require_working_check(task, self.workspace.env)
        elif digest_of(task) not in self.results.commits:
            self.results.commits[digest_of(task)] = self.workspace.clones.commit_of(task)

    def _run(self, task: Task, arm: Arm) -> Run:
        checkout, digest = self.workspace.checkout(arm.name, task), digest_of(task)
        if task.after:
            _copy(self.workspace.finished_work(arm.name, task.after), checkout)
        elif task.project:
            self.workspace.clones.start_from(Path(task.repo, web_bench.START), checkout)
        else:
            task = evolve(task, commit=self.results.commits[digest])
            self.workspace.clones.check_out(task, checkout)
        self.workspace.snapshot(arm.name)
        earlier = tuple(log.session_id for log in self._logs(checkout, ()))
        self.results.pending = Pending(arm=arm.name, checkout=str(checkout), earlier_logs=earlier)
        self.results.save(self.file)

        prompt, seconds, attempts = task.prompt, 0.0, 0
        while True:
            attempts += 1
            finished, took = self._attempt(task, arm, prompt)
            seconds += took
            checked = self._check(task, checkout) if task.check else Finished(exit_code=None)
            again = task.project and attempts < web_bench.ATTEMPTS and checkout.is_dir()
            if checked.exit_code == 0 or not again:
                break
            prompt = web_bench.second_prompt(task, checked)
        output = "" if checked.exit_code == 0 else checked.stdout + checked.stderr
        return Run(
            task=task.id,
            arm=arm.name,
            digest=digest,
            cost=self._cost(self._logs(checkout, earlier)) + self._new_overhead(arm.name),
            seconds=round(seconds, 1),
            agent_exit=finished.exit_code,
            check_exit=checked.exit_code,
            check_output=printable(mask(output[-20_000:]))[-_KEPT_OUTPUT_CHARS:],
            attempts=attempts,
            patch=None if task.check else self._patch(task, checkout),
        )

    def _attempt(self, task: Task, arm: Arm, prompt: str) -> tuple[Finished, float]:
        """One session of the agent, and its seconds."""
        root, checkout = self.workspace.root(arm.name), self.workspace.checkout(arm.name, task)
        env = self.workspace.environment(arm, checkout)
        earlier = {log.session_id for log in self._logs(checkout, ())}
        if arm.treated:
            self.treatment.prepare(root, arm, env)
        started = time.monotonic()
        finished = programs.run(self.host.task(env, prompt, self.results.model), env, task.timeout)
        seconds = time.monotonic() - started
        logs = self._logs(checkout, earlier)
        if not self._cost(logs).effective:
            said = one_line(mask(finished.stderr.strip() or finished.stdout)[-600:], 400)
            how = "timed out" if finished.exit_code is None else f"exit {finished.exit_code}"
            raise Refusal(
                f"{self.host.info.title} logged no request for task {task.id} ({how}), so the run "
                f"is not counted. Is it signed in? {said}".rstrip()
            )
        if arm.treated and not self.treatment.learn(root, env, logs):
            raise Refusal(
                f"te's hooks did not run in task {task.id}, so the arm {arm.name} was not treated "
                f"and the run is not counted. See `te doctor --host {self.host.name}`."
            )
        return finished, seconds

    def _check(self, task: Task, checkout: Path) -> Finished:
        if not checkout.is_dir():
            return Finished(exit_code=1, stderr="the agent deleted its checkout")
        if task.project:
            return web_bench.check(task, checkout, self.workspace.env)
        try:
            self.workspace.clones.add_tests(task, checkout)
        except Refusal as refusal:  # the agent has damaged its repository
            return Finished(exit_code=1, stderr=f"the tests cannot be added: {refusal}")
        return programs.run_check(task, Environment(self.workspace.env.variables, checkout))

    def _patch(self, task: Task, checkout: Path) -> str:
        try:
            return self.workspace.clones.changes(task, checkout)
        except Refusal:  # the agent has damaged its repository, which fails the task
            return ""

    def _write_off(self) -> None:
        """Count what a run that was cut short spent, and undo what its arm learned from it."""
        if pending := self.results.pending:
            self.treatment.stop(self.workspace.root(pending.arm))
            logs = self._logs(Path(pending.checkout), pending.earlier_logs)
            self.results.wasted += self._cost(logs) + self._new_overhead(pending.arm)
            self.workspace.restore(pending.arm)
            self.results.pending = None
            self.results.save(self.file)

    def _logs(self, checkout: Path, known: Collection[str]) -> list[Log]:
        logs = self.host.logs(self.workspace.env)
        inside = (log for log in logs if Path(log.cwd).is_relative_to(checkout))
        return [log for log in inside if log.session_id not in known]

    def _cost(self, logs: Sequence[Log]) -> Cost:
        cost = Cost()
        for session in read_sessions(self.host, logs):
            _, spending = Meter().measure(session.requests, self.prices, lambda _: CallNote())
            for row in spending:
                spent = row.totals(self.prices)
                unpriced = self.prices.is_estimate(row.group.model, row.logged_usd)
                cost += Cost(
                    requests=spent.requests,
                    effective=spent.effective,
                    usd=spent.dollars,
                    unpriced=unpriced and spent.effective > 0,
                )
        return cost

    def _new_overhead(self, arm: str) -> Cost:
        now = self.treatment.overhead(self.workspace.root(arm))
        before = self.treatment.overhead(self.workspace.earlier_root(arm))
        usd = None if now.usd is None else now.usd - (before.usd or 0)
        return evolve(now, overhead=now.overhead - before.overhead, usd=usd)


def _copy(checkout: Path, target: Path) -> None:
    clones.remove(target)
    shutil.copytree(checkout, target, symlinks=True)
