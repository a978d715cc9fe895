import json
import subprocess

import pytest


@pytest.fixture
def swe(lab):
    """Three tasks of a repository that has a mirror, and one of another."""
    lab.file = lab.file.with_suffix(".jsonl")
    row = {"base_commit": lab.commit, "problem_statement": "Mend it."}
    rows = [row | {"instance_id": f"app-{n}", "repo": "acme/sample-app"} for n in range(3)]
    rows.append(row | {"instance_id": "far-1", "repo": "acme/far"})
    lab.file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    lab.agent.script = "log(200_000, 'claude-opus-4-5'); treated and Path('new').write_text('x')"
    return ("--mirrors", lab.bench.home, "--predictions", lab.bench.home / "out")


def report(lab, name, **ids):
    file = lab.bench.home / name
    file.write_text(json.dumps({f"{kind}_ids": names for kind, names in ids.items()}))
    return ("--report", file)


def test_tasks_are_chosen_by_repository_or_id(lab, swe):
    assert "has no repo 'acme/x'" in lab.refusal(*swe, "--repo", "acme/x")
    assert "has no id 'app-9'" in lab.refusal(*swe, "--id", "app-1,app-9")
    assert "no task with" in lab.refusal(*swe, "--id", "app-1", "--repo", "acme/far")
    assert {run["task"] for run in lab.run(*swe, "--id", "app-0,app-2")["runs"]} == {
        "app-0",
        "app-2",
    }


def test_passes_are_unknown_until_the_harness_has_reported(lab, swe):
    words = (*swe, "--repo", "acme/sample-app")
    assert [(arm["graded"], arm["pass_rate"]) for arm in lab.run(*words)["arms"]] == [(0, None)] * 2
    assert "--report fake-off.te-" in lab.bench.te("experiment", lab.file, *words).stdout
    off = report(lab, "fake-off.1.json", resolved=[], empty_patch=["app-0", "app-1", "app-2"])
    te = report(lab, "fake-te.1.json", resolved=["app-0", "app-1"], error=["app-2"])
    lab.run(*words, *off, *te)
    arms = lab.run(*words)["arms"]
    assert [(a["graded"], a["passed"], a["usd_per_pass"]) for a in arms] == [
        (3, 0, None),
        (3, 2, 1.5),
    ]
    assert lab.agent.started == 6
    for wrong, cause in (
        (report(lab, "other.1.json", resolved=[]), "of no arm here"),
        (report(lab, "fake-te.2.json", resolved=["far-1"]), "another experiment"),
        (report(lab, "fake-te.3.json"), "no resolved_ids"),
    ):
        assert cause in lab.refusal(*words, *wrong)


@pytest.mark.parametrize("content", [b"a\r\nb", b"caf\xe9\n", b"\0\1"])
def test_a_patch_holds_all_that_the_agent_did_byte_for_byte(lab, swe, content):
    lab.agent.script = f"""
log(10)
os.system('git rm -q app.txt; git commit -qm x')
Path('né w').write_bytes({content})
"""
    with open(lab.run(*swe, "--id", "app-0")["predictions"]["te"]) as file:
        row = json.load(file)
    assert (row["instance_id"], row["model_name_or_path"]) == ("app-0", "fake-te")
    repo = lab.bench.repo
    subprocess.run(["git", "apply"], input=row["model_patch"].encode(), cwd=repo, check=True)
    assert ((repo / "né w").read_bytes(), (repo / "app.txt").exists()) == (content, False)
