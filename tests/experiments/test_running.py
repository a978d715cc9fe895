import json
import random
import sys
from pathlib import Path

import pytest

from te_core import Catalog, CatalogItem, ItemKind, config, repos
from te_core.experiments.analysis import contrast
from te_core.experiments.results import Cost, Run
from te_core.runtime import installed
from te_core.runtime.history import logs_by_repository

A_DOLLAR = "log(200_000, 'claude-opus-4-5')"


def test_a_saving_and_a_drop_in_passes_are_recovered(lab):
    work = "log((700 if treated else 1000) * {}); treated or Path('fixed').touch()"
    lab.write(*map(work.format, range(1, 7)), check="test -f fixed")
    found = lab.run()
    [compared] = found["comparisons"]
    assert compared["saving"]["mid"] == pytest.approx(0.3)
    assert compared["verdict"] == "costs less; passes fewer tasks"
    assert [(arm["name"], arm["passed"]) for arm in found["arms"]] == [("off", 6), ("te", 0)]
    assert [run["arm"] for run in found["runs"][:4]] == ["te", "off", "off", "te"]
    assert "te against off, 6 tasks: costs less" in lab.bench.te("experiment", lab.file).stdout
    assert lab.agent.started == 12


def test_arms_that_agree_on_a_few_tasks_are_not_called_equal():
    same = {"digest": "", "seconds": 1, "agent_exit": 0, "check_exit": 0}
    runs = [
        Run(task=str(n), arm=arm, cost=Cost(effective=100 + n), **same)
        for n in range(6)
        for arm in "ab"
    ]
    change = contrast(runs, "a", "b").pass_change
    assert change.low < -0.3 < 0.3 < change.high
    assert contrast(runs[:10], "a", "b").verdict.startswith("not enough tasks")


def test_equal_arms_on_tasks_of_very_different_sizes_are_seldom_told_apart():
    luck, same = random.Random(0), {"digest": "", "seconds": 1, "agent_exit": 0, "check_exit": 0}

    def told_apart():
        sizes = [luck.lognormvariate(10, 1.2) for _ in range(7)]
        costs = {
            (str(n), arm): Cost(effective=size * luck.lognormvariate(0, 0.5))
            for n, size in enumerate(sizes)
            for arm in "ab"
        }
        runs = [Run(task=task, arm=arm, cost=cost, **same) for (task, arm), cost in costs.items()]
        return contrast(runs, "a", "b").saving.sign != 0

    assert 0.02 < sum(told_apart() for _ in range(1000)) / 1000 < 0.065


def test_each_arm_learns_from_its_own_tasks_alone_and_the_user_from_none(lab):
    bench = lab.bench
    bench.variables |= {"TE_COMPACT": "on", "TE_DISABLE": "0", "GIT_DIR": str(bench.repo / ".git")}
    bench.set(holdout=1)
    seen = []
    lab.agent.before_run = lambda env, runtime: seen.append(config.load([runtime.root.config], env))
    lab.write(*["log(10); Path('app.txt').write_text('changed')"] * 2)
    lab.run("--arms", "te,facts")
    assert [record["earlier"] for record in lab.agent.logged().values()] == [0, 0, 1, 1]
    assert {(s.compact, s.holdout, s.toolprune, s.microskills) for s in seen} == {
        ("off", 0, "auto", "off"),
        ("off", 0, "off", "envfacts"),
    }
    assert lab.git("status", "--porcelain") == ""
    assert list(bench.root.experiments.iterdir()) == []
    assert logs_by_repository(bench.host, bench.env) == {}


def test_what_an_arm_has_pruned_and_its_budget_reach_every_later_clone(lab):
    lab.agent.items = Catalog(items=(CatalogItem(name="Unused", kind=ItemKind.TOOL, tokens=900),))
    settings = "toolprune_sessions = 2\ncontext_budget = 90000"
    check = "grep -q Unused .fake/settings.json && grep -q 90000 .fake/settings.json"
    lab.write(*["log(10)"] * 4, check=check, top=f"[settings]\n{settings}")
    found = lab.run()
    assert [run["passed"] for run in found["runs"] if run["arm"] == "te"][2:] == [True, True]
    assert found["arms"][0]["passed"] == 0


def test_overhead_counts_against_its_own_run(lab):
    def call_a_model(env, runtime):
        row = (repos.identify(env.cwd, env).key, "fake", None, 0, "judge", "claude-haiku-4-5")
        sql = "INSERT INTO overhead VALUES (?, ?, ?, ?, ?, ?, 50, 0, 0, 0, 50, 0, 0)"
        runtime.store.execute(sql, *row)

    lab.agent.before_run = call_a_model
    lab.write(*["log(100)"] * 6)
    found = lab.run()
    assert {run["overhead"] for run in found["runs"] if run["arm"] == "te"} == {50}
    assert found["comparisons"][0]["saving"]["mid"] == pytest.approx(-0.5 / 3)  # Haiku: a third


def test_nothing_starts_without_agreement_and_the_cap_is_shown_first(lab):
    lab.write("log(10)")
    said = lab.bench.te("experiment", lab.file, code=1).stderr
    assert all(words in said for words in ("$10.00", "run for real", "--yes"))
    assert lab.agent.started == 0


def test_the_cap_stops_it_and_a_higher_one_resumes_at_the_same_commit(lab):
    lab.write(A_DOLLAR, A_DOLLAR, check="grep broken app.txt")
    found = lab.run("--max-usd", 2.5)
    assert (len(found["runs"]), found["complete"]) == (3, False)
    assert "cap of $2.50" in found["stopped"]
    lab.commit_file("app.txt", "mended\n")
    found = lab.run("--max-usd", 5)
    assert found["complete"]
    assert [run["passed"] for run in found["runs"]] == [True] * lab.agent.started


def test_a_model_without_a_price_needs_a_cap_in_tokens(lab):
    lab.write(*["log(100, 'local-model')"] * 2)
    assert "--max-tokens" in lab.run()["stopped"]
    assert len(lab.run("--max-tokens", 250)["runs"]) == 3
    assert "~$" in lab.bench.te("experiment", lab.file, "--yes").stdout


def test_a_run_that_was_cut_short_counts_toward_the_cap_and_teaches_nothing(lab):
    once = lab.bench.home / "once"
    once.touch()
    interrupt = (
        f"if test -f {once} && test -f treated; then rm {once}; kill -TERM $PPID; sleep 9; fi"
    )
    lab.write("log(100); treated and Path('treated').touch()", check=interrupt)
    assert "Aborted" in lab.refusal()
    found = lab.run()
    assert (found["spent"]["effective"], len(found["runs"])) == (300, 2)
    assert [record["earlier"] for record in lab.agent.logged().values()] == [0, 0, 0]


def test_changed_tasks_or_arms_are_not_mixed_into_old_results(lab):
    lab.write("log(10)")
    lab.run()
    assert "another agent, model, arms or settings" in lab.refusal("--set", "compact=on")
    assert "not an experiment" in lab.refusal("--results", lab.file)
    lab.write("log(20)")
    assert "task-1 is not what it was" in lab.refusal()
    lab.write("log(10)", "log(20)")
    assert "learned is gone" in lab.refusal()


def test_time_limits_end_the_agent_and_the_check(lab):
    slow = "log(10); treated or __import__('time').sleep(60)"
    lab.write(slow, check="sleep 60", top="timeout = 1.5\ncheck_timeout = 0.1")
    runs = lab.run()["runs"]
    assert [(r["agent_exit"], r["check_exit"], r["passed"]) for r in runs] == [
        (0, None, False),
        (None, None, False),
    ]


def test_a_run_that_measured_nothing_is_an_error_and_no_result(lab):
    lab.write("raise SystemExit('Please log in')")
    assert "Please log in" in lab.refusal()
    lab.write("log(10)")
    lab.agent.hooks_work = False
    assert "hooks did not run" in lab.refusal()
    installed.mark(lab.bench.root, "fake", installed=False)
    assert "te setup --host fake" in lab.refusal()


def test_a_swe_bench_task_gets_its_own_tests_and_no_later_commit(lab):
    base = lab.commit_file("tests.txt", "old\n")
    answer = lab.commit_file("tests.txt", "new\n")
    mirrors, marker = lab.bench.home / "mirrors", lab.bench.home / "marker"
    lab.git("clone", "-q", "--bare", ".", mirrors / "acme__app.git")
    name = f"test[$(touch {marker})]"
    cheat = (
        f"assert os.system('git cat-file -e {answer} || git remote | grep .'); log(10); "
        "Path('tests.txt').write_text('mine')"
    )
    row = {"instance_id": "acme__app-1", "repo": "acme/app", "base_commit": base}
    row |= {"problem_statement": cheat, "test_patch": lab.git("diff", base, answer)}
    row |= {"FAIL_TO_PASS": json.dumps([name]), "PASS_TO_PASS": ["other"]}
    lab.file = lab.file.with_suffix(".jsonl")
    lab.file.write_text(json.dumps(row) + "\n")
    tester = lab.bench.home / "tester.py"
    wanted = ("new\n", [name, "other"])
    tester.write_text(f"import sys\nassert (open('tests.txt').read(), sys.argv[1:]) == {wanted}")
    found = lab.run("--mirrors", mirrors, "--test-command", f"{sys.executable} -IS {tester}")
    assert [run["passed"] for run in found["runs"]] == [True, True]
    assert not marker.exists()


def test_a_repository_can_be_named_by_url(lab):
    url = Path(lab.bench.repo).as_uri()
    lab.file.write_text(f'[[task]]\nrepo = "{url}"\nprompt = "log(1)"\ncheck = "test -f app.txt"')
    assert [run["passed"] for run in lab.run()["runs"]] == [True, True]


TASK = '[[task]]\nrepo = "sample-app"\nprompt = "log(1)"\ncheck = "true"\n'
ROW = '{"repo": "a/b", "base_commit": "c", "problem_statement": "p", "FAIL_TO_PASS": %s}'


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        (".toml", "", "lists no task"),
        (".toml", "[[task", "tasks.toml"),
        (".toml", "task = [1]", "task 1 is not a table"),
        (".toml", TASK.replace("prompt", "promt"), "did you mean prompt"),
        (".toml", TASK.replace('check = "true"', ""), "task 1: check is missing"),
        (".toml", TASK.replace('"true"', "true"), "check must be a string"),
        (".toml", TASK.replace("sample-app", "nowhere"), "not a folder or a URL"),
        (".toml", TASK.replace("sample-app", "logs"), "cannot find HEAD"),
        (".toml", TASK + 'commit = "--all"', "must not start with a dash"),
        (".toml", TASK + TASK + 'commit = "nope"', "task-2: cannot find nope"),
        (".toml", TASK + "timeout = nan", "timeout must be a number"),
        (".toml", TASK + "max_usd = 3", "max_usd belongs above the first"),
        (".toml", TASK.replace("[[task]]", "[task]"), "double brackets"),
        (".toml", (TASK + 'id = "a"\n') * 2, "2 tasks have the id 'a'"),
        (".toml", 'arms = ["off", "x"]\n' + TASK, "unknown arm 'x'"),
        (".toml", 'arms = ["te"]\n' + TASK, "two arms"),
        (".toml", 'arms = ["off", "masking"]\n' + TASK, "would change nothing"),
        (".toml", "settings.holdout = 1\n" + TASK, "the arms decide"),
        (".toml", 'settings.compact = "x"\n' + TASK, "bad value"),
        (".jsonl", "\n{", "line 2 cannot be read"),
        (".json", ROW % "[]", "names no test"),
        (".json", ROW % '["--evil"]', "must not start with a dash"),
        (".csv", "", "ends in .toml"),
    ],
)
def test_a_bad_task_file_is_refused_by_its_cause_before_any_run(lab, suffix, text, cause):
    lab.file = lab.file.with_suffix(suffix)
    lab.file.write_text(text)
    assert cause in lab.refusal()
    assert lab.agent.started == 0
