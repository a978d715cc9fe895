import json

import pytest

from codex.rollout import HOST
from te_codex.catalog import CatalogBuilder
from te_core.api import CatalogItem, Finished, ItemKind, Question, Research, Tier

LISTING = "<skills_instructions>\n- `r0` = `/h/.codex/skills/.system`\n- `r1` = `/h/.agents/skills`"


def keys(env, name, config="", tier=Tier.STANDARD):
    (env.home / ".codex/config.toml").write_text(config)
    item = CatalogItem(name=name, kind=ItemKind.PACKAGE, tokens=500, tier=tier)
    return [".".join(entry.path) for entry in HOST.prune_entries(env, env.cwd, item)]


def listed(text, version="0.177.3"):
    prefix = CatalogBuilder()
    prefix.add_text(text)
    return prefix.build(version).items[0]


@pytest.mark.parametrize(
    ("name", "config", "expected"),
    [
        ("multi_agent", "", ["agents.enabled"]),
        ("multi_agent", "features.multi_agent_v2 = true", []),
        ("web", 'web_search = "live"', []),
        ("clock", "features.code_mode = true", ["features.sleep_tool"]),
        ("mcp:tickets", 'mcp_servers.tickets.command = "x"', []),
    ],
)
def test_no_entry_overrides_the_user_or_could_stop_codex(env, name, config, expected):
    assert keys(env, name, config) == expected


def test_the_skill_listing_needs_lean_once_it_names_a_skill_of_the_users():
    bundled = LISTING + "\n- imagegen: (file: r0/imagegen/SKILL.md)"
    assert listed(bundled).tier is Tier.STANDARD
    assert listed(bundled + "\n- mine: (file: r1/mine/SKILL.md)").tier is Tier.LEAN


def test_the_skill_listing_returns_when_the_user_adds_a_skill(env):
    assert keys(env, "skills")
    (env.home / ".agents/skills/mine").mkdir(parents=True)
    (env.home / ".agents/skills/mine/SKILL.md").touch()
    assert not keys(env, "skills")
    assert keys(env, "skills", tier=Tier.LEAN)


def test_the_research_skill_keeps_the_listing_even_under_lean(env):
    research = Research(skill_name="look", skill_description="Use: always", skill_body="Look.")
    for path, text in HOST.research_files(env.cwd, research).items():
        path.parent.mkdir(parents=True)
        path.write_text(text)
    assert not keys(env, "skills", tier=Tier.LEAN)


def test_nothing_is_prunable_on_a_version_older_than_those_tested():
    assert listed(LISTING, "0.118.0").kind is ItemKind.TEXT


def test_the_users_own_file_is_never_taken_for_a_checkouts(env):
    assert HOST.settings_file(env, env.home) is None


def test_a_worktree_inherits_trust_and_a_folder_above_gives_none(env):
    config, worktree = env.home / ".codex/config.toml", env.home / "tree"
    worktree.mkdir()
    (worktree / ".git").write_text(f"gitdir: {env.cwd}/.git/worktrees/tree\n")
    config.write_text(f'projects."{env.home}".trust_level = "trusted"')
    assert "does not trust" in HOST.distrust(env, env.cwd)
    config.write_text(f'projects."{env.cwd}".trust_level = "trusted"')
    assert (HOST.distrust(env, env.cwd), HOST.distrust(env, worktree)) == ("", "")


@pytest.mark.parametrize(
    ("message", "signed_out"),
    [("unexpected status 401 Unauthorized: Missing bearer", True), ("Usage limit reached", False)],
)
def test_being_signed_out_is_told_from_other_failures(env, message, signed_out):
    question = Question(system="", prompt="", model="", folder=env.cwd)
    stdout = json.dumps({"type": "turn.failed", "error": {"message": message}})
    reply = HOST.reply(question, Finished(exit_code=1, stdout=stdout))
    assert (reply.error, reply.signed_out) == (message, signed_out)
