"""An experiment's results, as JSON and in the terminal."""

from __future__ import annotations

from pathlib import Path

from attrs import asdict, frozen

from te_core.accounting.intervals import points, ranged
from te_core.accounting.records import MEASURED
from te_core.cli.app import say
from te_core.cli.commands._tables import say_table
from te_core.experiments.analysis import Contrast, contrast
from te_core.experiments.results import Cost, Results, Run
from te_core.experiments.running import Cap
from te_core.text import count, dollars, percent, plural


@frozen(kw_only=True)
class _ArmTotals:
    name: str
    runs: int
    passed: int
    pass_rate: float | None
    effective: float
    overhead: float
    usd: float | None
    timed_out: int
    agent_errors: int

    @classmethod
    def of(cls, name: str, results: Results) -> _ArmTotals:
        runs = [run for run in results.runs if run.arm == name]
        cost, passed = sum((run.cost for run in runs), Cost()), sum(run.passed for run in runs)
        return cls(
            name=name,
            runs=len(runs),
            passed=passed,
            pass_rate=passed / len(runs) if runs else None,
            effective=round(cost.effective, 3),
            overhead=round(cost.overhead, 3),
            usd=cost.usd,
            timed_out=sum(run.agent_exit is None for run in runs),
            agent_errors=sum(bool(run.agent_exit) for run in runs),
        )


@frozen(kw_only=True)
class Report:
    results: Results
    file: Path
    tasks: int
    cap: Cap
    stopped: str

    @property
    def _arms(self) -> list[_ArmTotals]:
        return [_ArmTotals.of(name, self.results) for name in self.results.arms]

    @property
    def _contrasts(self) -> list[Contrast]:
        control, *others = self.results.arms
        return [contrast(self.results.runs, arm, control) for arm in others]

    def as_json(self) -> dict[str, object]:
        results, spent = self.results, self.results.spent
        return {
            "host": results.host,
            "basis": MEASURED,
            "results": str(self.file),
            "tasks": self.tasks,
            "complete": len(results.runs) == self.tasks * len(results.arms),
            "stopped": self.stopped,
            "spent": {"effective": round(spent.whole, 3), "usd": spent.usd},
            "cap": asdict(self.cap),
            "arms": [asdict(arm) for arm in self._arms],
            "comparisons": [asdict(c) | {"verdict": c.verdict} for c in self._contrasts],
            "runs": [
                {"passed": run.passed}
                | asdict(run.cost)
                | asdict(run, filter=lambda field, _: field.name not in ("cost", "digest"))
                for run in results.runs
            ],
        }

    def say(self) -> None:
        say(f"TokenEconomizer -- {plural(self.tasks, 'task')} on {self.results.host} ({MEASURED})")
        arms = self._arms
        say_table(
            ("Arm", "Passed", "Pass rate", "Effective", "Overhead", "Cost"),
            [
                (
                    *(arm.name, f"{arm.passed} of {arm.runs}"),
                    "-" if arm.pass_rate is None else percent(arm.pass_rate),
                    *(count(arm.effective), count(arm.overhead), dollars(arm.usd)),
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
                say(f"  pass rate  {ranged(found.pass_change, points)} points")
        for arm in arms:
            if arm.timed_out or arm.agent_errors:
                say(
                    f"In {arm.name}, the agent timed out in {plural(arm.timed_out, 'run')} and "
                    f"exited with an error in {arm.agent_errors}. Those runs count."
                )
        say("Savings are net of overhead. Brackets hold paired 95% intervals.")
        say(f"Spent {spent_text(self.results.spent)}. Every run is in {self.file}.")
        if self.stopped:
            say(f"Not finished: {self.stopped}.")


def spent_text(cost: Cost) -> str:
    price = "" if cost.usd is None else f", {dollars(cost.usd)}{'+' if cost.unpriced else ''}"
    return f"{count(cost.whole)} effective tokens{price}"


def say_run(run: Run) -> None:
    outcome = "passed" if run.passed else "failed" if run.check_exit else "check timed out"
    late = ", agent timed out" if run.agent_exit is None else ""
    say(f"{run.task} [{run.arm}] {outcome}{late}: {spent_text(run.cost)}", err=True)
