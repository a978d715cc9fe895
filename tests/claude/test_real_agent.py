import json
import shutil

import pytest

from rig import Call
from support.schemas import validated

pytestmark = pytest.mark.agent("claude")
SETTINGS = ".claude/settings.local.json"
OWN = '{\r\n\t"permissions": {"allow": ["Bash(ls:*)"], "deny": ["Read(./.env)", "ListAgents"]}\r\n}'


def shell_session(agent, word="ran"):
    return agent.session("Run it.", agent.shell(f"echo {word}-$((6*7))"), "Done.")


def test_five_shell_sessions_shrink_the_request_and_uninstall_undoes_it(agent):
    box = agent.box
    box.write(".git/info/exclude", f"{SETTINGS}\n")
    whole = agent.hello()
    file = box.write(SETTINGS, OWN)
    before = agent.hello()
    shutil.rmtree(box.home / ".claude/projects")
    box.te("setup")
    box.te("config", "set", "toolprune_quiet_minutes=0", "defer=off")
    for _ in range(4):
        shell_session(agent)
    box.te("sync")
    assert file.read_bytes() == OWN.encode()
    assert abs(shell_session(agent).first.tokens - before.tokens) < 10  # te adds nothing
    box.te("sync")

    run = shell_session(agent, "still")
    assert run.first.tokens <= 0.6 * before.tokens < 0.6 * whole.tokens
    assert "still-42" in run.last.tail
    permissions = json.loads(file.read_text())["permissions"]
    assert permissions["allow"] == ["Bash(ls:*)"]
    assert permissions["deny"][:2] == ["Read(./.env)", "ListAgents"]
    assert box.run("git", "status", "--porcelain").stdout == ""
    hello = validated("hello", box.te_json("hello"))
    assert hello["tokens"] == pytest.approx(run.first.tokens, rel=0.05)
    assert hello["unpruned_tokens"] == pytest.approx(before.tokens, rel=0.05)

    box.te("uninstall", "--yes")
    assert file.read_bytes() == OWN.encode()
    assert not (box.home / ".claude/skills").exists()
    after = agent.hello()
    assert after.tool_names == before.tool_names
    assert abs(after.tokens - before.tokens) < 10


def test_history_gives_the_saving_at_setup_and_a_pruned_tool_that_is_called_comes_back(agent):
    box = agent.box
    for _ in range(5):
        before = shell_session(agent).first
    requests = len(agent.model.requests)
    box.te("config", "set", "defer=off")
    assert "Workflow" in box.te("setup").stdout
    assert agent.hello().tokens <= 0.6 * before.tokens
    assert box.run("git", "status", "--porcelain").stdout == ""
    measured = validated("toolprune-measure", box.te_json("toolprune", "measure", "Workflow"))
    assert 1300 < measured["saved"] < 1700
    assert len(agent.model.requests) == requests + 1  # neither setup nor measure called the model

    agent.session("Look around.", Call("ListAgents", {}), "Done.")
    box.te("sync")
    assert "ListAgents" in agent.hello().tool_names
    assert box.te_json("toolprune")["kept"] == ["ListAgents"]

    assert box.te("toolprune", "restore").returncode == 0
    assert not (box.repo / ".claude").exists()


def test_what_a_subagent_or_a_resume_used_once_stays_and_every_request_is_counted_once(agent):
    box = agent.box
    agent.add_mcp_server("tracker")
    agent.add_mcp_server("idle")
    box.te("setup")
    box.te("config", "set", "defer=off")
    box.te(
        "config", "set", "toolprune_quiet_minutes=0", "toolprune=propose", "toolprune_sessions=2"
    )
    steps = [agent.subagent("Find it."), *agent.mcp("tracker", "lookup"), "Found.", "Done."]
    agent.session("Delegate.", *steps)
    shell_session(agent)
    box.te("sync")
    assert "ListAgents" in box.te_json("status")["proposed"]
    agent.session("Go on.", Call("ListAgents", {}), "Done.", resume=True)
    agent.session("/compact", resume=True)
    agent.session("Branch off.", agent.shell("true"), "Done.", fork=True)
    box.te("config", "set", "toolprune=auto")
    box.te("sync")

    status = box.te_json("status")
    assert agent.model.totals.items() <= status["totals"].items()
    assert {"Workflow", "mcp:idle"} <= set(status["pruned"])
    assert not {"ListAgents", "mcp:tracker"} & set(status["pruned"])
    run = agent.session("Again.", *agent.mcp("tracker", "lookup"), "Done.")
    assert "mcp__tracker__lookup" in run.last.text
    assert "mcp__idle" not in run.last.text


def test_commands_call_no_model_and_the_agent_works_once_te_is_gone(agent):
    box = agent.box
    box.te("setup")
    run = agent.session("/tokeneconomizer:config set toolprune_evidence=20")
    assert run.requests == []
    assert '{"toolprune_evidence": 20}' in run.process.stdout

    box.te("worker", "stop")
    box.state.rename(box.root / "gone")  # at once: the last hook may still be writing
    assert "ran-42" in shell_session(agent).last.tail
