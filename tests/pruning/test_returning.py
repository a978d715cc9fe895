"""A pruned item returns when the text behind a command names it. Claude Code has its own test."""

import pytest


@pytest.mark.thorough
@pytest.mark.agent("codex", "copilot", "pi", "opencode")
def test_an_item_returns_when_a_command_of_the_users_names_it(agent):
    box, name = agent.box, agent.name
    item, trace = ("multi_agent", "spawn_agent") if name == "codex" else ("mcp:tickets", "tickets")
    files = {
        "codex": ".agents/skills/check/SKILL.md",
        "copilot": ".github/skills/check/SKILL.md",
        "pi": box.home / ".pi/agent/prompts/check.md",
        "opencode": ".opencode/commands/check.md",
    }
    text = "Have a subagent look at it." if name == "codex" else "Ask tickets about it."
    box.write(files[name], f"---\nname: check\ndescription: Check\n---\n{text}\n")
    if name != "codex":
        agent.add_mcp_server("tickets")
    box.te("--host", name, "setup", "--yes")

    def sent():
        run = agent.session("Run it.", agent.shell("sleep 2"), "Done.")  # servers connect late
        box.te("sync")
        return trace in run.last.text

    assert sent()
    box.te("--host", name, "toolprune", "apply", item)
    assert not sent()
    if name == "opencode":
        agent.model.policy = agent.script("Done.")
        agent.command("check", "it")
    else:
        agent.session("$check it" if name == "codex" else "/check it", "Done.")
    assert sent()
