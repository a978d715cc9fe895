"""With a stand-in for Playwright. `test_task_sets.py` has the real one."""

import json

import pytest

from te_core.experiments.analysis import contrast
from te_core.experiments.results import Cost, Run
from te_core.experiments.tasks import Task

# A test passes if the folder under test has a file of its name.
NPX = """#!/bin/sh
for word; do case $word in test/*)
  test -f "$word" -a -f "$EVAL_PROJECT_ROOT/$(basename "$word" .spec.js)" && continue
  printf 'Error: no %s\\n    > 12 | the source of a test\\n    at %s/%s\\n' "$word" "$PWD" "$word"
  exit 1
esac; done
"""


def project(lab, name, form="jsonl"):
    folder = lab.bench.home / "bench/projects" / name
    ids = ["init", *(f"task-{n}" for n in range(1, 5))]
    for file in ("src-init/init", *(f"src/{i}" for i in ids), *(f"test/{i}.spec.js" for i in ids)):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).touch()
    if form == "jsonl":
        text = "".join(json.dumps({"id": i, "description": i}) + "\r\n" for i in ids)
    else:
        text = "".join(
            f"- id: {i}\r\n  date: 2025-05-12\r\n  description: |\r\n    {i}\r\n" for i in ids
        )
    (folder / f"tasks.{form}").write_text(text, "utf-8-sig")
    (lab.bench.home / "bin/npx").write_text(NPX)
    (lab.bench.home / "bin/npx").chmod(0o755)
    lab.file = lab.bench.home / "bench"
    return folder


@pytest.mark.parametrize("form", ["jsonl", "yml"])
def test_tasks_build_on_each_other_and_a_project_stops_at_its_second_failure(lab, form):
    folder = project(lab, "clock", form)
    lab.agent.script = """
name = prompt.split()[0]
earlier = {f'task-{n}' for n in range(1, int(name[-1]))}
assert {*os.listdir()} - {'.git', '.fake'} == {'init', *earlier}
log(100)
if treated or name == 'task-1' or (name == 'task-2' and 'errors' in prompt):
    Path(name).touch()
"""
    assert not lab.run("--max-tokens", 250)["complete"]
    found = lab.run()
    assert found["complete"]
    assert [(arm["pass_at_1"], arm["pass_at_2"]) for arm in found["arms"]] == [(0.25, 0.5), (1, 1)]
    off = [(r["task"], r["attempts"], r["effective"]) for r in found["runs"] if r["arm"] == "off"]
    assert off == [("clock/task-1", 1, 100), ("clock/task-2", 2, 200), ("clock/task-3", 2, 200)]
    retry = next(prompt for prompt in lab.agent.prompts if "errors" in prompt)
    assert "Error: no test/task-2.spec.js" in retry
    assert "source of a test" not in retry
    assert str(folder) not in retry
    assert "pass@2" in lab.bench.te("experiment", lab.file).stdout
    assert lab.agent.started == 9


def test_a_task_fails_if_it_breaks_an_earlier_one(lab):
    project(lab, "other")
    project(lab, "clock")
    lab.agent.script = "log(1); Path(prompt.split()[0]).touch(); Path('init').unlink(True)"
    found = lab.run("--repo", "clock")
    assert [(p["project"], p["pass_at_2"]) for p in found["projects"]] == [("clock", 0)] * 2


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("src/task-1", None, "reference solution fails clock/task-1"),
        ("test/task-3.spec.js", None, "has no test/task-3.spec.js"),
        ("tasks.yml", None, "holds no Web-Bench project"),
        ("tasks.yml", "- id: [", "is not a YAML list"),
        ("tasks.yml", "- id: task-1", "description is missing"),
    ],
)
def test_a_broken_project_is_refused_before_any_run(lab, file, text, cause):
    path = project(lab, "clock", "yml") / file
    path.write_text(text) if text else path.unlink()
    assert cause in lab.refusal()
    assert lab.agent.started == 0


def test_passes_are_compared_by_project_since_one_failure_decides_the_rest():
    def compared(projects):
        same = {"repo": "", "commit": "", "prompt": "", "check": ""}
        tasks = [Task(id=f"{p}{n}", project=p, **same) for p in projects for n in range(20)]
        same = {"digest": "", "seconds": 1, "agent_exit": 0, "cost": Cost(effective=9)}
        runs = [Run(task=task.id, arm="a", check_exit=0, **same) for task in tasks]
        runs += [
            Run(task=f"{p}{n}", arm="b", check_exit=n // 6, **same)
            for p in projects
            for n in range(7)
        ]
        return contrast(runs, "b", "a", tasks)

    assert compared("p").verdict.endswith("too few results to compare passes")
    assert compared("pqrstu").pass_change.mid == pytest.approx(-0.7)


def test_a_project_is_built_before_its_tests_and_a_failed_build_is_the_error(lab):
    (project(lab, "clock") / "package.json").write_text('{"scripts": {"build": "vite build"}}')
    npm = lab.bench.home / "bin/npm"
    npm.write_text('#!/bin/sh\n! ls "$EVAL_PROJECT_ROOT" | grep does-not-compile')
    npm.chmod(0o755)
    lab.agent.script = "log(1); Path('task-1').touch(); Path('does-not-compile').touch()"
    assert [arm["passed"] for arm in lab.run()["arms"]] == [0, 0]
    assert "does-not-compile" in lab.agent.prompts[1]
