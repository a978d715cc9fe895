"""An MCP server's tools may spell its name otherwise than the settings do."""

import re

import pytest

SERVER = re.compile(r"my.(docs|tracker)")


@pytest.mark.thorough
@pytest.mark.agent("copilot", "opencode")  # Claude Code's is among its own tests
def test_servers_with_a_dot_or_a_space_are_really_pruned(agent):
    agent.add_mcp_server("my.docs")
    agent.add_mcp_server("my tracker")
    agent.box.te("config", "set", "toolprune_quiet_minutes=0", "toolprune_sessions=1")
    agent.box.te("--host", agent.name, "setup", "--yes")
    before = agent.session("Run it.", agent.shell("true"), "Done.").last
    agent.box.te("sync")
    assert set(SERVER.findall(before.text)) == {"docs", "tracker"}
    assert not SERVER.findall(agent.hello().text)


@pytest.mark.thorough
@pytest.mark.agent("pi")
def test_an_agent_that_refuses_such_names_has_nothing_to_prune(agent):
    for name in ("my.docs", "my tracker", "plain"):
        agent.add_mcp_server(name)
    sent = agent.session("Run it.", agent.shell("sleep 2"), "Done.").last.text
    assert ("mcp__plain" in sent, SERVER.findall(sent)) == (True, [])
