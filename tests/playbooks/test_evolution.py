"""Uses, suspension and export."""

import subprocess

import pytest

from support.bench import edit, shell
from support.schemas import validated
from te_core.mechanisms.playbooks import export
from te_core.mechanisms.playbooks.records import Playbook, Step

HOSTILE = "1 $(touch x) `touch x`; '\" *"


def broken(project, version):
    bump, package, _ = project.calls(version)
    project.release(version, bump, shell(package.command, "tar: not found", 127))


def test_uses_are_recorded_as_followed_or_not(project, bench):
    project.approve()
    project.release("3.0")
    project.release("3.1", shell("make release"))
    bench.session(shell("ls"), prompt="Hello")
    bench.session(shell("/x/bin/te playbooks show release"), *project.calls("4"), prompt="Ship it")
    uses = project.only["uses"]
    assert [(u["followed"], u["requests"]) for u in uses] == [(True, 4), (False, 2), (True, 5)]
    assert "2 followed, 2 of those green" in bench.te("playbooks", "show", "release").stdout


def test_a_step_that_fails_twice_running_suspends_it_and_the_person_is_told(project, bench):
    project.approve()
    broken(project, "3.0")
    project.release("3.1")
    broken(project, "3.2")
    assert project.only["state"] == "approved"
    broken(project, "3.3")
    assert project.only["state"] == "suspended"
    assert "package.sh dist/app-<version>.tgz` failed twice" in bench.start().for_person
    assert project.offered("Release 3.4") == ""

    bench.now += 1
    bench.te("playbooks", "approve", "release")
    broken(project, "3.5")
    assert project.only["state"] == "approved"


def test_a_new_way_of_doing_it_is_proposed_after_a_suspension(project):
    project.approve()
    broken(project, "3.0")
    broken(project, "3.1")
    for version in ("3.2", "3.3", "3.4"):
        bump, _, verify = project.calls(version)
        project.release(version, bump, shell("make dist"), verify)
    old, new = project.playbooks
    assert (old["state"], new["state"], new["steps"][1]) == ("suspended", "proposed", "make dist")


def test_a_missing_script_suspends_it_before_it_is_sent(project, bench):
    project.approve()
    (bench.repo / "scripts/package.sh").unlink()
    bench.start()
    answer = bench.prompt("Release 3.0")
    assert not answer.injections
    assert "scripts/package.sh is gone" in answer.for_person


def test_dearer_turns_suspend_it(project):
    project.approve()
    for version in ("3.0", "3.1", "3.2"):
        assert project.only["state"] == "approved"
        project.release(version, *[shell("ls")] * 8, *project.calls(version))
    assert "100% more" in project.only["reason"]


def test_a_session_in_shadow_is_no_use(project, bench):
    project.approve()
    bench.set(shadow="true")
    broken(project, "3.0")
    assert project.only["uses"] == []


def test_after_three_green_uses_it_becomes_a_script_that_it_points_to(project, bench):
    project.approve()
    command = ("playbooks", "export", "release", "--script")
    for version in ("3.0", "3.1", "3.2"):
        assert "needs 3" in bench.te(*command, code=1).output
        project.release(version)
    assert "outside" in bench.te(*command, "--output", "../x.sh", code=1).output
    assert "exists" in bench.te(*command, "--output", "scripts/bump.sh", code=1).output
    path = validated("playbooks", bench.te_json(*command))["path"]

    done = subprocess.run([path, HOSTILE], cwd=bench.home, capture_output=True, text=True)
    expected = [f"bump [{HOSTILE}]", f"package [dist/app-{HOSTILE}.tgz]", f"verify [{HOSTILE}]"]
    assert done.stdout.splitlines() == expected
    assert subprocess.run([path], capture_output=True).returncode == 2
    text = project.offered("Release 4.0")
    assert "./scripts/release.sh <version>" in text
    assert "bump.sh" not in text
    project.release("4.1", shell("./scripts/release.sh 4.1"))
    assert project.only["uses"][-1]["followed"]


@pytest.mark.parametrize("text", ["printf %s 'a <x>'", 'printf %s "a <x>"', "printf %s a\\ <x>"])
def test_a_script_quotes_a_parameter_anywhere_and_stops_at_a_failure(tmp_path, text):
    steps = tuple(Step(text=t, key="") for t in (text, "cd . && false && true", "echo no"))
    script = export.script(Playbook(name="n", trigger=(), steps=steps, parameters=("x",)), 0)
    done = subprocess.run(["bash", "-c", script, "n", HOSTILE], cwd=tmp_path, capture_output=True)
    assert (done.stdout.decode(), done.returncode) == (f"a {HOSTILE}", 1)


def test_one_with_edits_is_exported_as_a_skill_only(project, bench):
    project.learn("Translate {}", lambda v: [edit("en.po"), f"./sync.sh {v}", "pytest"])
    command = ("playbooks", "export", "translate")
    assert "approve it" in bench.te(*command, "--skill", code=1).output
    bench.te("playbooks", "approve", "translate")
    assert "edits files" in bench.te(*command, "--script", code=1).output
    bench.te(*command, "--skill")
    text = (bench.repo / ".agents/skills/translate/SKILL.md").read_text()
    assert text.startswith("---\nname: translate\ndescription: ")
    assert "1. Make the edits, usually in en.po\n2. `./sync.sh <name>`" in text
    assert "exists" in bench.te(*command, "--skill", code=1).output
