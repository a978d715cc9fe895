"""What is proposed, and what is not."""

import shlex

import pytest

from support.bench import edit, shell
from te_core import Interruption


def test_three_green_turns_give_one_proposal_with_every_step_and_no_exploration(project):
    project.propose()
    project.release("2.1.0")

    playbook = project.only
    assert (playbook["name"], playbook["state"]) == ("release", "proposed")
    assert playbook["steps"] == list(project.steps)
    assert playbook["checks"] == [project.steps[-1]]
    assert len(playbook["evidence"]) == 4


@pytest.mark.parametrize(
    "steps",
    [
        ["python3 tools/gen.py {}", "python3 tools/load.py {}", "python3 tools/check.py {}"],
        ["make schema TABLE={}", "make migrate", "make test"],
        ["sh build.sh {}", "sh lint.sh {}", "sh test.sh {}"],
        ["cd services/{} && npm run codegen", "cd services/{} && npm test"],
        ["docker build -t reg/{}:latest .", "docker push reg/{}:latest"],
        ["terraform plan -var table={}", "terraform apply -var table={}"],
        ["acme export {}", "acme publish --target={} --yes", "grep -q {} out/index.html"],
        ["./ctl stop {}", "./ctl upgrade {}", "./ctl start {}", "curl -fsS localhost/{}/health"],
        ["pg_dump -t {} | gzip > backups/{}.gz", "sudo ./bin/upload backups/{}.gz"],
        ["export MODE=ci && ./gen.sh {}", "git tag {}", "git commit -m 'Add {} table'"],
        ["source .venv/bin/activate && alembic upgrade {}", "rm -rf build/*", "pytest -q"],
    ],
    ids=lambda steps: steps[0],
)
def test_other_procedures_are_found_whole(project, steps):
    looks = {"users": "git log -3", "orders": "./gen.sh --help", "invoices": "python3 -c 'f(x)'"}
    asks = {"users": "Refresh the", "orders": "please refresh table", "invoices": "Refreshing"}
    for value, look in looks.items():
        first, *rest = (shell(step.replace("{}", value)) for step in steps)
        calls = [shell(f"rg {value} | head"), first, shell(look), *rest, shell("git status")]
        project.bench.session(*calls, prompt=f"{asks[value]} {value}")

    (name,) = project.only["parameters"]
    assert project.only["steps"] == [step.replace("{}", f"<{name}>") for step in steps]


def test_chains_pagers_absolute_paths_and_options_do_not_hide_a_procedure(project):
    top = project.bench.repo
    spellings = {
        "users": ["./a.sh users && ./b.sh users 2>&1 | tail -5"],
        "orders": [f"cd {top} && ./a.sh orders", f"{top}/b.sh orders"],
        "invoices": ["./a.sh -v invoices\n./b.sh invoices > /dev/null"],
    }
    (playbook,) = project.learn("Export {}", spellings.get)
    assert playbook["steps"] == ["./a.sh <name>", "./b.sh <name>"]


def test_a_check_that_one_turn_alone_ran_is_kept(project):
    (playbook,) = project.learn(
        "Export {}", lambda v: [f"./a.sh {v}", *[f"pytest -k {v}"] * (v == "orders"), f"./b.sh {v}"]
    )
    assert playbook["steps"] == ["./a.sh <name>", "pytest -k <name>", "./b.sh <name>"]


def test_usual_files_and_dead_ends_are_recorded_and_no_failure_is_a_step(project):
    (playbook,) = project.learn(
        "Add a model for {}",
        lambda v: [
            edit(f"app/{v}.py"),
            edit("app/registry.py"),
            edit(f"notes-{len(v)}.md"),
            shell("make migrations", "make: *** No rule to make target 'migrations'.", 2),
            f"./manage.sh makemigrations {v} || exit 1",
            shell("pytest", "1 failed in 0.1s", 1),
            edit(f"app/{v}.py"),
            shell("pytest", "1 passed in 0.1s"),
        ],
    )
    assert playbook["steps"] == ["./manage.sh makemigrations <name>", "pytest"]
    assert playbook["files"] == ["app/<name>.py", "app/registry.py"]
    (dead_end,) = playbook["avoid"]
    assert "`make migrations`" in dead_end
    assert "No rule" in dead_end


def test_the_same_edits_and_checks_in_separate_sessions_are_a_procedure(project):
    (playbook,) = project.learn(
        "Bump {}", lambda v: [edit("go.mod"), "go build .", "go test ./..."]
    )
    assert playbook["files"] == ["go.mod"]


def test_lists_long_texts_and_secrets_become_parameters(project):
    key = "ghp_" + "aB3dE5fG7h" * 4
    (playbook,) = project.learn(
        "Publish {}",
        lambda v: [
            f"./publish.sh --token {key}",
            "git add " + " ".join(f"docs/{v}{n}.md" for n in range(len(v) - 3)),
            f"git commit -m \"$(cat <<'EOF'\nPublish {v}\nEOF\n)\"",
        ],
    )
    assert playbook["steps"] == [
        "./publish.sh --token <token>",
        "git add <paths...>",
        "git commit -m <message>",
    ]


@pytest.mark.parametrize(
    "calls",
    [
        lambda v: [f"./a.sh {v}", f"./b.sh {v}", shell("pytest", "1 failed in 0.1s", 1)],
        lambda v: [f"./a.sh {v}", f"./b.sh {v}", shell("./c.sh", "boom", 1), "ls"],
        lambda v: [f"./a.sh {v}", shell("npm run lint", "error", 1), f"./b.sh {v}"],
        lambda v: [shell(f"./a.sh {v} && ./b.sh {v}", "boom", 1)],
        lambda v: [shell(f"./a.sh {v}", refused=True), shell(f"./b.sh {v}", running=True)],
        lambda v: [f"./{v}.sh", f"./more-{v}.sh", "make build", "make test"],
        lambda v: ["git add -A", f"git commit -m {v}", "git push"],
        lambda v: [edit(f"src/{len(v)}.py"), "ruff check", "pytest"],
        lambda v: ["ls", "pytest"],
        lambda v: ["./a.sh", "./b.sh", "./lint.sh || true"],
        lambda v: ["./a.sh", "./b.sh | grep done", "./c.sh"],
        lambda v: ["./a.sh", f"for x in {v} b; do ./b.sh $x; done", "./c.sh"],
        lambda v: [f"./step-{n}.sh --with-a-rather-long-option={v}" for n in range(30)],
    ],
    ids="tests last lint chain unrun one-off git edits single excused filtered loop long".split(),  # noqa: SIM905
)
def test_red_one_off_trivial_and_incomplete_work_yields_nothing(project, calls):
    assert project.learn("Handle the export of {}", calls) == []


def test_two_turns_an_interrupted_one_and_an_unrelated_prompt_are_not_enough(project):
    bench = project.bench
    project.release("1.0")
    project.release("1.1")
    bench.session(*project.calls("1.2"), prompt="Investigate the flaky login page")
    bench.start()
    bench.prompt("Release 1.3")
    for call in project.calls("1.3"):
        bench.call(call)
    bench.log(Interruption(id="stop", at=bench.now))
    bench.end()
    assert project.playbooks == []


def test_a_turn_that_is_ingested_in_two_stretches_is_one_turn(project):
    bench = project.bench
    for version in ("1.0", "1.1", "1.2"):
        first, *rest = project.calls(version)
        project.release(version, first)
        for call in rest:
            bench.call(call)
        bench.end()
    assert project.only["steps"] == list(project.steps)


@pytest.mark.parametrize(
    ("learned", "asked"),
    [
        ("{} 테이블을 배포해줘", "payments 테이블 배포"),
        ("Выгрузи таблицу {}", "выгрузи таблицы payments"),
    ],
)
def test_korean_and_russian_prompts_are_matched(project, learned, asked):
    (playbook,) = project.learn(learned, lambda v: [f"./dump.sh {v}", f"./send.sh {v}"])
    project.bench.te("playbooks", "approve", playbook["name"])
    assert "./send.sh <name>" in project.offered(asked)


@pytest.mark.parametrize("folder", ["~/'My Site'", '"$HOME/My Site"'])
def test_a_step_in_a_folder_with_a_space_can_be_run_as_it_is_written(project, folder):
    (playbook,) = project.learn("Export {}", lambda v: [f"./a.sh {v}", f"cd {folder} && ./b.sh"])
    assert shlex.split(playbook["steps"][1])[2:] == ["&&", "./b.sh"]
