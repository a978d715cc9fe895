"""What is registered for Windows and for Homebrew's Python, tried on any POSIX system."""

import json
import sys
from pathlib import Path

import pytest
from attrs import evolve

from safety.harm import query
from te_core import Environment, Ownership
from te_core.adapting import powershell_command
from te_core.hosts import Plugins
from te_core.runtime import launchers
from te_core.state_root import StateRoot


def as_on_windows(box):
    return evolve(StateRoot(box.state).launchers, interpreter=Path(sys.executable))


@pytest.mark.thorough
@pytest.mark.agent("claude", "pi", "opencode")
def test_an_agent_with_no_shell_starts_a_hook_that_is_not_a_program(agent):
    box = agent.box
    box.te("setup", "--yes")
    host = Plugins().host(agent.name)
    host.install(Environment(box.environ(), box.repo), as_on_windows(box), Ownership(box.state))
    hook = box.state / "bin/te-hook"
    hook.chmod(0o600)

    agent.session("Hello", "Hi.")
    assert query(box, "SELECT host FROM sessions WHERE live") == [(agent.name,)]

    box.te("worker", "stop")
    hook.unlink()
    assert "42" in agent.session("Multiply", agent.shell("echo $((6 * 7))"), "Done.").last.tail


def test_a_hook_that_is_gone_does_not_exit_with_the_status_that_blocks(box):
    assert box.run(*as_on_windows(box).hook_argv, "claude", "UserPromptSubmit").returncode == 1


def test_no_character_of_a_path_ends_a_word_for_powershell():
    line = powershell_command("C:\\O'Neil’s $x\\python.exe", "a b")
    assert line == "try { & 'C:\\O''Neil’’s $x\\python.exe' 'a b' } catch {}; exit 0"


def test_the_hook_outlasts_a_homebrew_upgrade_of_python(box, monkeypatch):
    old, new = (box.root / "brew/Cellar/python@3" / version for version in ("3.0.1", "3.0.2"))
    (old / "bin").mkdir(parents=True)
    (old / "bin/python3").symlink_to(sys.executable)
    link = box.root / "brew/opt/python@3"
    link.parent.mkdir()
    link.symlink_to(old)
    monkeypatch.setattr(sys, "_base_executable", str(old / "bin/python3"))
    launchers.write(StateRoot(box.state))

    old.rename(new)
    link.unlink()
    link.symlink_to(new)

    done = box.hook("claude", "Stop", {}, env={"TE_SIDECALL": "1"})
    assert (done.returncode, json.loads(done.stdout)) == (0, {})
