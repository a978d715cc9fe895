"""With every mechanism on, planted secrets reach no file, report, injection or model call."""

import re
import subprocess

import pytest

from safety import planted
from safety.planted import found_in, leaked
from support.bench import edit, shell
from support.scripted_cli import AskingAgent
from te_core import Capability, EventKind, Source, repos

DEPLOY = f"./deploy.sh {planted.ARGUMENTS}"
CALLS = (
    shell(f"git clone {planted.REMOTE}", f"fatal: unable to access '{planted.REMOTE}'", 128),
    shell(DEPLOY, f"{planted.ERROR}\nAPI_KEY is not set", 1),
    shell(f"API_KEY={planted.KEY} {DEPLOY}", planted.LONG_OUTPUT),
    shell(f"curl -H 'Authorization: Bearer {planted.TOKEN}' localhost/{planted.CLOUD}", "ok"),
    shell(f"te checkpoint 'use {planted.TOKEN}'", f"Checkpoint noted: use {planted.TOKEN}"),
    edit("deploy.sh"),
    shell(f"TOKEN={planted.TOKEN} pytest -q", "3 passed in 1s"),
)
FAILING = shell(
    f"pytest -q --token {planted.TOKEN}", f"FAILED t.py::t - {planted.ERROR}\n1 failed in 1s", 1
)


class EagerAgent(AskingAgent):
    capabilities = tuple(set(Capability) - {Capability.PRUNE_BY_PLAN, Capability.PRUNE_BY_LAUNCH})


def test_planted_secrets_are_found_nowhere(bench, tmp_path):
    bench.use_agent(EagerAgent())
    bench.agent.says({"facts": [], "stuck": True, "confidence": 0.9, "redirect": planted.ERROR})
    bench.variables |= planted.IN_ENVIRONMENT
    add = ["git", "remote", "add", "origin", planted.REMOTE]
    subprocess.run(add, cwd=bench.repo, env=bench.variables, check=True)
    bench.set(profile="lean", microskills="on", anchor="on", masking="on", research="on")
    bench.expect_errors = True
    answers = [bench.session(*CALLS, prompt=planted.IN_PROMPT) for _ in range(6)]
    answers += [bench.start(), bench.prompt(planted.IN_PROMPT)]
    for call in (*CALLS, *[FAILING] * 20):
        answers.append(bench.call(call))
        bench.run_jobs("judge")
    answers += [bench.send(EventKind.START, source=Source.COMPACT), bench.stop()]
    bench.end()
    while bench.jobs:
        bench.run_jobs(bench.jobs[0][1])
    bench.root.log_error("test", ValueError(planted.ERROR))
    (tmp_path / "out").mkdir()
    printed = [
        bench.te(*words.split()).output
        for words in (
            *("status", "doctor", "repos", "microskills", "playbooks", "recall deploy"),
            *("report --json", "report --csv", f"report --html {tmp_path}/out/report.html"),
        )
    ]

    purposes = {row[0] for row in bench.runtime.store.rows("SELECT purpose FROM overhead")}
    assert len(purposes) >= 2
    assert list(bench.root.path.glob("repos/*/originals/*"))
    assert (bench.root.path / "te.db-wal").stat().st_size
    assert not found_in(bench.root.path)
    assert not found_in(tmp_path / "out")
    assert not leaked("".join(printed))
    assert not leaked("".join(answer.for_model + answer.for_person for answer in answers))
    assert not leaked(repr(bench.agent.questions))


@pytest.mark.parametrize(
    "url",
    [
        "https://{}@example.com/a/b.git",
        "https://dev:{}@example.com:8443/a/b",
        "https://dev:a/{}@example.com/a/b",
        "https://example.com/a/b.git?private_token={}",
        "https://example.com/a/b.git#{}",
        "https://example.com/{}/b.git",
        "dev:{}@example.com:a/b.git",
    ],
)
def test_a_secret_in_a_remote_is_no_part_of_the_repositorys_name(url):
    assert not leaked(repos.normalise_url(url.format(planted.TOKEN)))


def test_forgetting_a_repository_leaves_none_of_its_text_in_any_file(bench):
    bench.set(profile="lean", anchor="on")
    for _ in range(3):
        bench.session(shell("make zebracorn", "zebracorn\n" * 900), prompt="Build the zebracorn.")

    def holders():
        files = (file for file in bench.root.path.rglob("*") if file.is_file())
        return [f.name for f in files if re.search(b"zebracorn|sample-app", f.read_bytes())]

    assert "te.db-wal" in holders()
    bench.te("repos", "forget", "--yes")
    assert set(holders()) <= {"ownership.json"}  # `te uninstall` still needs its paths
