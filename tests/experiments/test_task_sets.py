"""A real agent on real task sets, with their own tools. The nox session `task_sets` runs these."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from support.schemas import validated

PROJECT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("TE_TEST_TASK_SETS", ""))
pytestmark = [
    pytest.mark.skipif(not TOOLS.name, reason="slow, and needs tools: run `-s task_sets`"),
    pytest.mark.agent("claude"),
]
COMMITS = (
    "Find an agent's program that is named from the home folder",
    "Escape a playbook's folder that starts with ~ or a variable",
    "Name the exception that ends a traceback, whatever it is called",
)
"""Each has a narrow test file."""
HARNESS = """
import json, subprocess, sys
from pathlib import Path
from swebench.harness.constants import LOG_REPORT, RUN_EVALUATION_LOG_DIR
from swebench.harness.reporting import make_run_report
from swebench.harness.utils import get_predictions_from_file, load_swebench_dataset

tasks, file, repo = sys.argv[1:]
dataset = load_swebench_dataset(tasks)
predictions = {p["instance_id"]: p for p in get_predictions_from_file(file, tasks, "test")}
for name, found in predictions.items():  # this loop stands in for the containers
    if found["model_patch"]:
        logs = RUN_EVALUATION_LOG_DIR / "one" / found["model_name_or_path"] / name
        subprocess.run(["git", "clone", "-q", repo, logs], check=True)
        subprocess.run(["git", "apply"], input=found["model_patch"].encode(), cwd=logs, check=True)
        resolved = (logs / "fix.txt").read_text() == "right\\n"
        (logs / LOG_REPORT).write_text(json.dumps({name: {"resolved": resolved}}))
make_run_report(predictions, dataset, "one")
"""


def run_in_each_session(agent, command):
    """Returns the first request of each session."""
    firsts = []

    def policy(request):
        if not request.tools or "echo work-done" in request.text:
            return "Done."
        firsts.append(request)
        return agent.shell(f"{command}; echo work-done")

    agent.model.policy = policy
    agent.box.te("--host", agent.name, "setup", "--yes")
    return firsts


def experiment(box, *words):
    options = ("--max-tokens", "1e9", "--yes")
    return validated("experiment", box.te_json("experiment", *words, *options, timeout=3000))


@pytest.fixture
def web_bench(corpus, box):
    """A copy with its packages, and the system's Chromium where Playwright looks for its own."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    copy = shutil.copytree(corpus / "web-bench", box.root / "web-bench")
    box.run("chmod", "-R", "u+w", copy, check=True)
    (copy / "node_modules").symlink_to(TOOLS / "node_modules")
    shutil.copytree(copy / "libraries", copy / "projects/node_modules/@web-bench")
    listed = json.loads((TOOLS / "node_modules/playwright-core/browsers.json").read_text())
    [revision] = [
        b["revision"] for b in listed["browsers"] if b["name"].endswith("headless-shell")
    ][:1]
    browser = box.home / f".cache/ms-playwright/chromium_headless_shell-{revision}/chrome-linux"
    browser.mkdir(parents=True)
    (browser / "headless_shell").symlink_to(chromium)
    return copy


@pytest.mark.parametrize("project", ["calculator", "selector"])
def test_web_bench_passes_with_the_reference_solution_and_fails_with_nothing(
    agent, web_bench, project
):
    solution = web_bench / "projects" / project / "src"
    firsts = run_in_each_session(agent, f'test "$TE_DISABLE" || cp -R {solution}/. .')
    found = experiment(agent.box, web_bench, "--repo", project)
    print(found["arms"], found["projects"])
    failed = [run for run in found["runs"] if not run["passed"]]
    assert [(run["arm"], run["attempts"]) for run in failed] == [("off", 2)], failed
    assert [(p["arm"], p["tasks"], p["pass_at_1"], p["pass_at_2"]) for p in found["projects"]] == [
        ("off", 20, 0, 0),
        ("te", 20, 1, 1),
    ]
    [retry] = [request.text for request in firsts if "An attempt at this" in request.text]
    assert "Error: expect(" in retry
    assert "await expect(" not in retry
    assert not any(str(web_bench) in request.text for request in firsts)


def test_swe_benchs_own_code_takes_the_predictions_and_its_report_is_read_back(agent):
    box = agent.box
    write = 'echo right > fix.txt; test -z "$TE_DISABLE" || echo wrong > fix.txt'
    run_in_each_session(agent, write)
    base = box.run("git", "rev-parse", "HEAD").stdout.strip()
    row = {"repo": "acme/sample-app", "base_commit": base, "problem_statement": "Mend it."}
    rows = (json.dumps(row | {"instance_id": f"acme__sample-app-{n}"}) + "\n" for n in range(2))
    tasks, out = box.write(box.home / "swe.jsonl", "".join(rows)), box.home / "out"
    words = (tasks, "--mirrors", box.home, "--predictions", out, "--arms", "off,lean")
    for file in experiment(box, *words)["predictions"].values():
        python = TOOLS / "swebench/bin/python"
        box.run(python, "-c", HARNESS, tasks, file, box.repo, cwd=out, check=True)
        assert Path(file).read_text().count("diff --git") == 2  # none of te's own files
    reports = [word for file in out.glob("*.one.json") for word in ("--report", file)]
    found = experiment(box, *words, *reports)
    assert [(arm["graded"], arm["passed"]) for arm in found["arms"]] == [(2, 0), (2, 2)]


def test_this_projects_own_commits_make_tasks_that_the_fix_alone_passes(agent):
    box, clone = agent.box, agent.box.root / "project"
    if box.run("git", "clone", "-q", PROJECT, clone).returncode:
        pytest.skip("the project is not a git repository")
    subjects = [f"--grep=^{subject}$" for subject in COMMITS]
    commits = box.run("git", "log", "--format=%H", *subjects, cwd=clone).stdout.split()
    if len(commits) != len(COMMITS):
        pytest.skip("this clone lacks the history")
    own_code = "PYTHONPATH=$(printf '%s:' \"$PWD\"/packages/*/src)"
    command = f"{own_code} {sys.executable} -m pytest -qx -m 'not agent'"
    words = ("--from-git", "9", "--id", ",".join(commits), "--test-command", command)
    made = box.te_json("experiment", *words, cwd=clone, timeout=1800)
    print(made)
    assert len(validated("experiment-from-git", made)["tasks"]) == len(COMMITS)

    cases = "".join(
        f"{box.run('git', 'rev-parse', f'{commit}^', cwd=clone).stdout.strip()}) fix={commit};; "
        for commit in commits
    )
    leaks = box.home / "leaks"
    look = f"git cat-file -e $fix && touch {leaks}; git status --short | grep . && touch {leaks}"
    mend = f'test "$TE_DISABLE" || git -C {clone} show $fix -- packages | git apply'
    run_in_each_session(agent, f"case $(git rev-parse HEAD) in {cases}esac; {look}; {mend}")
    found = experiment(box, made["file"], "--arms", "off,lean")
    assert [arm["passed"] for arm in found["arms"]] == [0, len(COMMITS)], found["runs"]
    assert not leaks.exists()
