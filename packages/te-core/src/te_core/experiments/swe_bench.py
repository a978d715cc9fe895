"""The files of SWE-bench's harness: the predictions that it takes, and its report."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from attrs import evolve

from te_core import documents
from te_core.experiments.results import Results
from te_core.experiments.tables import Table
from te_core.model import Refusal
from te_core.safe_files import write_atomic

# The harness counts a patch that it could not apply or test as an error, and so as not resolved.
_FAILED = ("unresolved_ids", "empty_patch_ids", "error_ids")


def write_predictions(results: Results, folder: Path) -> dict[str, Path]:
    """A file for each arm that has run."""
    files = {}
    for arm in results.arms:
        name = model_name(results, arm)
        rows = [
            {"instance_id": run.task, "model_name_or_path": name, "model_patch": run.patch}
            for run in results.runs
            if run.arm == arm
        ]
        if rows:
            files[arm] = folder / f"{arm}.jsonl"
            write_atomic(files[arm], "".join(json.dumps(row) + "\n" for row in rows))
    return files


def run_id(results: Results) -> str:
    """The harness reuses its verdicts under an id that it has seen, whatever the patches are."""
    patches = json.dumps([(run.task, run.arm, run.patch) for run in results.runs])
    return f"te-{hashlib.sha256(patches.encode()).hexdigest()[:8]}"


def read_report(results: Results, file: Path) -> str:
    """Give an arm's runs the harness's verdicts. Returns what the person should know of them."""
    report = Table(documents.load(file, "json"), str(file))
    if "resolved_ids" not in report.values:
        raise Refusal(f"{file} is not a report of SWE-bench's harness: it has no resolved_ids")
    # Only its name says whose it is.
    names = {arm: f"{model_name(results, arm)}." for arm in results.arms}
    arm = next((arm for arm, name in names.items() if file.name.startswith(name)), None)
    if arm is None:
        starts = " or ".join(names.values())
        raise Refusal(f"{file} is of no arm here: the harness starts its name with {starts}")
    verdicts = {task: False for key in _FAILED for task in report.words(key)}
    verdicts |= dict.fromkeys(report.words("resolved_ids"), True)
    if unknown := verdicts.keys() - {run.task for run in results.runs if run.arm == arm}:
        raise Refusal(f"{file} is of another experiment: {arm} has not run {min(unknown)}")
    results.runs = [
        evolve(run, resolved=verdicts[run.task]) if run.arm == arm and run.task in verdicts else run
        for run in results.runs
    ]
    if errors := report.words("error_ids"):
        return f"The harness could not test {len(errors)} of {arm}'s patches. They count as failed."
    return ""


def model_name(results: Results, arm: str) -> str:
    return f"{results.host}-{arm}"
