"""What `te hello` says of the user's own part of the prefix."""

import pytest

from support.schemas import validated

RULES = "Keep functions short. " * 200  # 1,100 tokens


def test_an_instruction_file_is_sized_priced_and_left_as_it_is(agent):
    box = agent.box
    file = box.write("CLAUDE.md" if agent.name == "claude" else "AGENTS.md", RULES)
    box.te("--host", agent.name, "setup", "--yes")
    agent.session("Run it.", agent.shell("true"), "Done.")
    box.te("sync")
    hello = validated("hello", box.te_json("--host", agent.name, "hello"))
    (part,) = (part for part in hello["parts"] if part["own"])
    assert part["tokens"] == pytest.approx(1100, rel=0.1)
    assert part["usd_per_month"] > 0
    assert "skill" in part["advice"]
    assert file.read_text() == RULES


@pytest.mark.agent("claude")
def test_a_part_costs_what_its_tokens_added_to_the_bill_and_an_unused_one_is_named(agent):
    box = agent.box

    def dollars_of_a_session():
        before = box.te_json("report")["cost_usd"] if agent.model.requests else 0
        agent.model.requests.clear()  # a cold cache
        agent.session("Run it.", *agent.mcp("tracker", "lookup"), "Done.")
        box.te("sync")
        return box.te_json("report")["cost_usd"] - before

    agent.add_mcp_server("tracker")
    agent.add_mcp_server("idle")
    box.write(".claude/skills/deploy/SKILL.md", "---\ndescription: Ships the app.\n---\n")
    box.te("setup", "--yes")
    without = dollars_of_a_session()
    box.write("CLAUDE.md", RULES * 5)
    added = dollars_of_a_session() - without
    parts = {part["name"]: part for part in box.te_json("hello")["parts"] if part["own"]}
    used = {"file:CLAUDE.md": None, "mcp:tracker": True, "mcp:idle": False, "skill:deploy": False}
    assert {name: part["used"] for name, part in parts.items()} == used
    two_sessions_a_week = added * 2 * 30 / 7
    assert parts["file:CLAUDE.md"]["usd_per_month"] == pytest.approx(two_sessions_a_week, rel=0.1)
    screen = box.te("hello").stdout
    print(screen)
    assert "never used" in screen
    assert "te toolprune apply" in screen
