from te_core import CatalogItem, ItemKind, Tier
from te_core.config import Settings
from te_core.mechanisms.pruning import policy


def test_the_files_come_with_the_setting_follow_its_model_and_go_again(by_file):
    by_file.te("config", "set", "research=on")
    skill, agent = (by_file.repo / ".fake" / name for name in ("skill.md", "agent.md"))
    for rule in (by_file.ctx.command("context"), "5,000 tokens", "te-researcher", "600 tokens"):
        assert rule in skill.read_text()
    assert agent.read_text().endswith("small")
    by_file.te("config", "set", "research_model=tiny")
    assert agent.read_text().endswith("tiny")
    by_file.te("config", "set", "research=off")
    assert not (by_file.repo / ".fake").exists()


def test_a_file_of_the_users_is_never_replaced(by_file):
    (by_file.repo / ".fake").mkdir()
    (by_file.repo / ".fake/agent.md").write_text("mine")
    by_file.te("config", "set", "research=on")
    assert "research could not be applied" in by_file.start().for_person
    assert [file.read_text() for file in (by_file.repo / ".fake").iterdir()] == ["mine"]


def test_a_host_without_a_safe_subagent_gets_the_other_rules(by_plan):
    by_plan.set(research="on")
    research = by_plan.start().plan.research
    assert research.agent_name == ""
    assert "subagent" not in research.skill_body
    assert "`context_status`" in research.skill_body
    assert "unknown size" in research.skill_body


def test_pruning_spares_what_research_needs_and_nothing_else():
    kinds = {
        "skill:te-research": (ItemKind.SKILL, "Load"),
        "skill:deep-research": (ItemKind.SKILL, "Load"),
        "agent:other": (ItemKind.SUBAGENT, "Delegate"),
        **dict.fromkeys(
            ("Load", "Delegate", "get_web_page", "skills", "Todo"), (ItemKind.TOOL, "")
        ),
    }
    items = {
        name: CatalogItem(name=name, kind=kind, tokens=50, tier=Tier.LEAN, within=within)
        for name, (kind, within) in kinds.items()
    }
    assert policy.protected(items, Settings()) == set()
    spared = policy.protected(items, Settings(research="on"))
    assert spared == {"skill:te-research", "Load", "Delegate", "get_web_page", "skills"}
