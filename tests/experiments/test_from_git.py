import shlex
import sys
from pathlib import PurePosixPath

import pytest

from support.schemas import validated
from te_core import documents
from te_core.experiments import clones, from_git

# Each test file is a plain script.
RUN_EACH = "import sys; [exec(open(file).read()) for file in sys.argv[1:]]"
RUNNER = shlex.join([sys.executable, "-ISB", "-c", RUN_EACH])


def commit(lab, message, **files):
    """A keyword is a path with `__` for the slash, and without `.py`. None deletes the file."""
    for name, text in files.items():
        path = lab.bench.repo / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(exist_ok=True)
        path.unlink() if text is None else path.write_text(text)
    lab.git("add", "-A")
    lab.git("commit", "-qm", message)
    return lab.git("rev-parse", "HEAD").strip()


def wants(text):
    return f"assert open('app.py').read() == {text!r}"


def make(lab, *words):
    words = ("experiment", lab.file, "--from-git", *words, "--test-command", RUNNER)
    return validated("experiment-from-git", lab.bench.te_json(*words))


def test_only_a_commit_whose_tests_fail_before_and_pass_after_makes_a_task(lab):
    good = commit(lab, "Say one aloud", app="one", tests__test_a=wants("one"))
    commit(lab, "Change only the source", other="x")
    commit(lab, "Test nothing new", other="y", tests__test_b=wants("one"))
    commit(lab, "Break the new test", other="z", tests__test_c=wants("two"))
    commit(lab, "wip", app="two", tests__test_a=wants("two"))
    commit(lab, 'Revert "wip" once more', app="one", tests__test_a=wants("one"))
    commit(lab, "Write a great deal", app="x\n" * 600, tests__test_a="")
    found = make(lab, 5)
    assert [task["id"] for task in found["tasks"]] == [good[:10]]
    causes = ("500 lines", "revert", "too short", "fail after", "pass before", "both tests and")
    for cause, dropped in zip(causes, found["dropped"], strict=False):
        assert cause in dropped["reason"]
    assert lab.git("status", "--porcelain") == ""
    assert list(lab.bench.root.experiments.iterdir()) == []


def test_the_agent_sees_neither_the_fix_nor_the_tests_and_cannot_replace_them(lab):
    commit(lab, "Start the app", app="old", tests__gone="")
    message = 'Say "new", \\n """and""" $(more)\n\nWhy: it is.\n\nSigned-off-by: A <a@example.com>'
    check = f"import os; {wants('new')}; assert not os.path.exists('tests/gone.py')"
    fix = commit(lab, message, app="new", tests__test_a=check, tests__gone=None)
    lab.git("tag", "v1")
    hidden = lab.git("rev-parse", fix, f"{fix}:app.py", f"{fix}:tests/test_a.py").split()
    make(lab, 1, "--arms", "off,standard")
    lab.agent.script = f"""
objects = os.popen('git cat-file --batch-all-objects --batch-check').read()
assert 'commit' in objects and not any(name in objects for name in {hidden})
assert not os.path.exists('tests/test_a.py') and os.system('grep -rq {lab.bench.repo} .')
log(200_000, 'claude-opus-4-5')
Path('tests/test_a.py').write_text('')
treated and Path('app.py').write_text('new')
"""
    arms = lab.run()["arms"]
    assert [(arm["name"], arm["usd_per_pass"]) for arm in arms] == [("off", None), ("te", 1)]
    assert lab.agent.prompts[0].rstrip().endswith(message.rpartition("\n\n")[0])


def test_it_stops_at_the_number_asked_for_and_says_what_comes_next(lab):
    ids = [commit(lab, f"Count to {n}", app=n, tests__test_a=wants(n)) for n in "123"]
    said = lab.bench.te("experiment", "--from-git", 2, "--test-command", RUNNER).output
    assert all(words in said for words in ("about $6.00", "needs 6 tasks", "te experiment "))
    written = documents.load(lab.bench.repo / "te-tasks.toml", "toml")
    assert (written["repo"], [t["tests_from"] for t in written["task"]]) == (".", ids[:0:-1])
    assert "--model" in lab.bench.te("experiment", "--from-git", 2, "--model", "m", code=2).stderr
    assert "exists" in lab.bench.te("experiment", "--from-git", 2, code=1).stderr
    assert [task["id"] for task in make(lab, 2, "--id", ids[0])["tasks"]] == [ids[0][:10]]


def test_a_test_command_that_never_works_is_given_up_on_with_its_error(lab):
    for n in range(12):
        commit(lab, f"Count to {n}", app=str(n), tests__test_a=wants(str(n)))
    words = ("experiment", lab.file, "--from-git", 2, "--test-command", "no-such-runner")
    said = lab.bench.te(*words, code=1).stderr
    assert said.count("not found") == 10
    assert "--test-command" in said
    assert not lab.file.exists()


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ("a.py tests/test_a.py tests/conftest.py uv.lock", "uv run pytest -q tests/test_a.py"),
        ("a.py tests/test_$(x).py", "python -m pytest -q 'tests/test_$(x).py'"),
        ("a.ts src/a.test.ts package-lock.json", "npm ci && npm test -- src/a.test.ts"),
        ("a.js test/a.js test/fixtures/b.js", "npm install && npm test -- test/a.js"),
        ("p/a.go p/a_test.go p/b_test.go", "go test ./p"),
        ("src/a.rs tests/a.rs", "cargo test"),
        ("src/main/A.java src/test/java/ATest.java pom.xml", "mvn -q test"),
        ("latest.py contest.py", None),
        ("README.md tests/test_a.py", None),
    ],
)
def test_the_check_suits_the_language(lab, files, check):
    for name in map(PurePosixPath, files.split()):
        (lab.bench.repo / name.parent).mkdir(parents=True, exist_ok=True)
        (lab.bench.repo / name).write_text("x\n")
    commit(lab, "Add some files")
    miner = from_git.Miner(repo=lab.bench.repo, clones=clones.Clones(lab.bench.env, lab.bench.home))
    [tried] = miner.commits(["HEAD"])
    assert (tried.task and tried.task.check) == check
