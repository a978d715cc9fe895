"""Installing into Copilot's home folder, and what `te doctor` finds there."""

import json
import shutil
import subprocess

import pytest

from te_core import Launchers, Ownership, Refusal


@pytest.fixture
def launchers(tmp_path):
    hook = tmp_path / "it's a $state" / "te-hook"
    hook.parent.mkdir()
    hook.write_text('#!/bin/sh\necho "$@"\n')
    hook.chmod(0o755)
    return Launchers(hook=hook, te=hook.with_name("te"))


@pytest.fixture
def ownership(tmp_path):
    return Ownership(tmp_path / "state")


def hook_commands(home):
    hooks = json.loads((home.folder / "hooks/tokeneconomizer.json").read_text())["hooks"]
    return {name: entries[0]["bash"] for name, entries in hooks.items()}


def bash(command):
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, input="{}")
    return done.returncode, done.stdout


def hooks_finding(host, env, launchers):
    return next(f for f in host.doctor(env, launchers, env.cwd) if f.topic == "hooks")


def test_no_hook_can_deny_a_call_or_fail(host, home, launchers, ownership):
    host.install(home.env, launchers, ownership)
    commands = hook_commands(home)
    assert "permissionrequest" not in map(str.lower, commands)
    assert bash(commands["postToolUse"]) == (0, "copilot postToolUse\n")
    for failure in ("exit 2", "kill -9 $$"):
        launchers.hook.write_text(f"#!/bin/sh\n{failure}\n")
        assert bash(commands["preToolUse"]) == (0, "")
    launchers.hook.write_text("#!/no/such/python\n")
    assert bash(commands["postToolUse"]) == (0, "")
    launchers.hook.unlink()
    assert {bash(command) for command in commands.values()} == {(0, "")}


@pytest.mark.parametrize("journal_lost", [False, True])
def test_uninstall_leaves_only_the_users_files(host, home, launchers, ownership, journal_lost):
    mine = home.write("skills/te-status/SKILL.md", "My own status skill")
    for _ in range(2):
        host.install(home.env, launchers, ownership)
    findings = host.doctor(home.env, launchers, home.env.cwd)
    assert [(f.topic, f.ok) for f in findings] == [("hooks", True), ("commands", False)]
    if journal_lost:
        shutil.rmtree(home.env.cwd / "state")
    assert host.uninstall(home.env, launchers, ownership)
    assert [path for path in home.folder.rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "My own status skill"
    assert not hooks_finding(host, home.env, launchers).ok


def test_a_hook_file_of_somebody_elses_is_never_overwritten(host, home, launchers, ownership):
    theirs = home.write("hooks/tokeneconomizer.json", "{}")
    with pytest.raises(Refusal):
        host.install(home.env, launchers, ownership)
    assert theirs.read_text() == "{}"


def test_doctor_sees_hooks_that_are_switched_off(host, home, launchers, ownership):
    host.install(home.env, launchers, ownership)
    home.write("settings.json", {"disableAllHooks": True})
    assert "disableAllHooks" in hooks_finding(host, home.env, launchers).text


def test_doctor_tells_an_own_key_user_that_only_the_free_rules_run(host, home, launchers):
    def says(env):
        return any(
            "only the free rules run" in f.text for f in host.doctor(env, launchers, env.cwd)
        )

    assert says(home.having(COPILOT_PROVIDER_BASE_URL="http://127.0.0.1:1"))
    assert not says(home.env)


def test_a_folder_is_trusted_through_its_parent_and_not_through_a_namesake(host, home, tmp_path):
    listed = json.dumps({"trustedFolders": [str(tmp_path / "work"), "."]})
    home.write("config.json", f"// Managed automatically.\n{listed}")
    assert not host.distrust(home.env, tmp_path / "work/app")
    assert "does not trust" in host.distrust(home.env, tmp_path / "workshop")


def test_a_shell_is_copilots_only_with_its_variables(host, home):
    assert host.shell_session(home.having(COPILOT_CLI="1", COPILOT_AGENT_SESSION_ID="s")) == "s"
    assert host.shell_session(home.having(COPILOT_CLI="1")) == ""
    assert host.shell_session(home.env) is None
