"""Pruning, as the real agent's requests show it."""

import pytest

from rig.copilot_terminal import Terminal
from rig.sandbox import TE

pytestmark = pytest.mark.agent("copilot")

UNDER_TE = (TE, "run", "copilot")


def servers(request):
    return {name.partition("-")[0] for name in request.tool_names if "-" in name}


def test_what_five_sessions_left_unused_goes_and_restore_brings_it_back(agent, box):
    for name in ("tickets", "wiki"):
        agent.add_mcp_server(name)
    box.te("setup", "--yes")
    box.te("config", "set", "profile=lean", "toolprune_quiet_minutes=0")
    before = agent.session("Hello", *agent.mcp("tickets", "lookup"), "Done.").first
    for _ in range(4):
        agent.session("Hello", agent.shell("ls"), "Done.")
    box.te("sync")
    assert servers(before) == {"tickets", "wiki"}

    plain = agent.hello()
    assert servers(plain) == {"tickets"}
    assert "task" in plain.tool_names
    assert not box.run("git", "status", "--porcelain").stdout
    assert agent.session("Again", resume=True, launcher=UNDER_TE).first.tools == plain.tools

    lean = agent.session("Hello", agent.shell("echo still works"), "Done.", launcher=UNDER_TE)
    assert "still works" in lean.last.tail
    assert {"bash", "view", "edit", "create", "grep", "glob"} <= set(lean.first.tool_names)
    assert lean.first.tokens <= 0.6 * before.tokens
    print(f"first request: {before.tokens}, {plain.tokens} pruned, {lean.first.tokens} lean")
    resumed = agent.session("Again", resume=True, launcher=UNDER_TE).first
    assert resumed.tools == lean.first.tools

    box.te("toolprune", "restore")
    restored = agent.session("Hello", launcher=UNDER_TE).first
    assert restored.tools == before.tools
    assert not (box.repo / ".github").exists()


@pytest.mark.thorough
def test_a_pruned_skill_leaves_interactive_sessions_until_it_is_restored(agent, box, model):
    def first_request():
        count = len(model.requests)
        with Terminal(box) as terminal:
            terminal.enter("Hello")
            terminal.wait(lambda: len(model.requests) > count)
        return model.requests[count].text

    box.write(
        agent.folder / "skills/ship/SKILL.md", "---\nname: ship\ndescription: Ship\n---\nGo\n"
    )
    names = ("ship", "github-pr-media")
    box.te("toolprune", "refresh-catalog", "--host", "copilot")
    box.te("toolprune", "apply", *(f"skill:{name}" for name in names), "--host", "copilot")
    pruned = first_request()
    box.te("toolprune", "restore", "--host", "copilot")
    restored = first_request()
    for name in names:
        assert f"<name>{name}<" not in pruned
        assert f"<name>{name}<" in restored
