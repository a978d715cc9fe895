"""An experiment's results, as JSON and in the terminal."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from attrs import asdict, frozen

from te_core.accounting.intervals import points, ranged
from te_core.accounting.records import MEASURED
from te_core.cli.app import say
from te_core.cli.commands._tables import say_table
from te_core.experiments import swe_bench
from te_core.experiments.analysis import Contrast, Score, contrast, scores
from te_core.experiments.results import Cost, Results, Run
from te_core.experiments.running import Cap
from te_core.experiments.tasks import Task
from te_core.text import count, dollars, percent, plural

_NOT_SHOWN = ("cost", "digest", "patch", "resolved")


@frozen(kw_only=True)
class _ArmTotals:
    name: str
    usd_per_pass: float | None
    """What the graded runs cost, failed ones too, for each that passed."""
    runs: int
    graded: int
    passed: int
    pass_rate: float | None
    pass_at_1: float | None
    pass_at_2: float | None
    effective: float
    overhead: float
    usd: float | None
    estimated: bool
    """A model's price is not known."""
    timed_out: int
    agent_errors: int

    @classmethod
    def of(cls, name: str, results: Results, projects: Sequence[Score]) -> _ArmTotals:
        runs = [run for run in results.runs if run.arm == name]
        cost, passed = sum((run.cost for run in runs), Cost()), sum(run.passed for run in runs)
        graded = [run.cost for run in runs if run.graded]
        usd, own = sum(graded, Cost()).usd, [score for score in projects if score.arm == name]
        return cls(
            name=name,
            usd_per_pass=usd / passed if passed and usd is not None else None,
            runs=len(runs),
            graded=len(graded),
            passed=passed,
            pass_rate=passed / len(graded) if graded else None,
            pass_at_1=fmean(score.pass_at_1 for score in own) if own else None,
            pass_at_2=fmean(score.pass_at_2 for score in own) if own else None,
            effective=round(cost.effective, 3),
            overhead=round(cost.overhead, 3),
            usd=cost.usd,
            estimated=cost.unpriced,
            timed_out=sum(run.agent_exit is None for run in runs),
            agent_errors=sum(bool(run.agent_exit) for run in runs),
        )

    def shown(self, usd: float | None) -> str:
        return ("~" if self.estimated and usd is not None else "") + dollars(usd)


@frozen(kw_only=True)
class Report:
    results: Results
    file: Path
    source: Path
    tasks: Sequence[Task]
    cap: Cap
    stopped: str
    predictions: Mapping[str, Path]

    @property
    def _projects(self) -> list[Score]:
        return [s for arm in self.results.arms for s in scores(self.tasks, self.results.runs, arm)]

    @property
    def _arms(self) -> list[_ArmTotals]:
        return [_ArmTotals.of(name, self.results, self._projects) for name in self.results.arms]

    @property
    def _contrasts(self) -> list[Contrast]:
        control, *others = self.results.arms
        return [contrast(self.results.runs, arm, control, self.tasks) for arm in others]

    def as_json(self) -> dict[str, object]:
        results, spent = self.results, self.results.spent
        return {
            "host": results.host,
            "basis": MEASURED,
            "results": str(self.file),
            "tasks": len(self.tasks),
            "complete": not self.stopped,
            "stopped": self.stopped,
            "spent": {"effective": round(spent.whole, 3), "usd": spent.usd},
            "cap": asdict(self.cap),
            "arms": [asdict(arm) for arm in self._arms],
            "comparisons": [asdict(c) | {"verdict": c.verdict} for c in self._contrasts],
            "projects": [asdict(score) for score in self._projects],
            "predictions": {arm: str(file.absolute()) for arm, file in self.predictions.items()},
            "runs": [
                {"passed": run.passed, "graded": run.graded}
                | asdict(run.cost)
                | asdict(run, filter=lambda field, _: field.name not in _NOT_SHOWN)
                for run in results.runs
            ],
        }

    def say(self) -> None:
        tasks, arms, projects = plural(len(self.tasks), "task"), self._arms, self._projects
        say(f"TokenEconomizer -- {tasks} on {self.results.host} ({MEASURED})")
        rates = ("pass@1", "pass@2") if projects else ("Pass rate",)
        say_table(
            ("Arm", "$ a pass", "Passed", *rates, "Cost", "Effective", "Overhead"),
            [
                (
                    *(arm.name, arm.shown(arm.usd_per_pass)),
                    f"{arm.passed} of {arm.graded}" if arm.graded else "-",
                    *map(_share, (arm.pass_at_1, arm.pass_at_2) if projects else [arm.pass_rate]),
                    *(arm.shown(arm.usd), count(arm.effective), count(arm.overhead)),
                )
                for arm in arms
            ],
        )
        for found in self._contrasts:
            say(
                f"{found.arm} against {found.control}, {plural(found.pairs, 'task')}: "
                f"{found.verdict}"
            )
            if found.saving:
                say(f"  saving     {ranged(found.saving)}")
            if found.pass_change:
                say(f"  {rates[-1].lower():<10} {ranged(found.pass_change, points)} points")
        for arm in arms:
            if arm.timed_out or arm.agent_errors:
                say(
                    f"In {arm.name}, the agent timed out in {plural(arm.timed_out, 'run')} and "
                    f"exited with an error in {arm.agent_errors}. Those runs count."
                )
        say("$ a pass is all that an arm cost, over the tasks that it passed.")
        if any(arm.estimated for arm in arms):
            say("~ marks an estimated price.")
        if any(found.saving for found in self._contrasts):
            say("Savings are net of overhead. Brackets hold paired 95% intervals.")
        say(f"Spent {spent_text(self.results.spent)}. Every run is in {self.file}.")
        if self.stopped:
            say(f"Not finished: {self.stopped}.")
        if waiting := [arm.name for arm in arms if arm.graded < arm.runs]:
            self._say_how_to_grade(waiting)

    def _say_how_to_grade(self, arms: Sequence[str]) -> None:
        run_id = swe_bench.run_id(self.results)
        say("Passes are not known yet. Have SWE-bench's harness test the patches:")
        for arm in arms:
            words = ("-d", str(self.source), "-p", str(self.predictions[arm]), "-id", run_id)
            say(f"  python -m swebench.harness.run_evaluation {shlex.join(words)}")
        reports = (f"--report {swe_bench.model_name(self.results, a)}.{run_id}.json" for a in arms)
        say(f"Then repeat this command with {' '.join(reports)}")


def _share(share: float | None) -> str:
    return "-" if share is None else percent(share)


def spent_text(cost: Cost) -> str:
    price = "" if cost.usd is None else f", {dollars(cost.usd)}{'+' if cost.unpriced else ''}"
    return f"{count(cost.whole)} effective tokens{price}"


def say_run(run: Run) -> None:
    outcome = "passed" if run.passed else "failed" if run.check_exit else "check timed out"
    outcome = outcome if run.graded else "patch written" if run.patch else "changed nothing"
    outcome += " at the second attempt" if run.attempts > 1 else ""
    late = ", agent timed out" if run.agent_exit is None else ""
    say(f"{run.task} [{run.arm}] {outcome}{late}: {spent_text(run.cost)}", err=True)
