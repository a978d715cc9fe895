"""What Claude Code really leaves out when it is told to, and what brings it back."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.agent("claude")
SETTINGS = ".claude/settings.local.json"
# In a mount namespace of its own, /etc gains the files of the folder $0 for one command alone.
WITH_ETC = ("unshare", "-rm", "sh", "-c", 'mount -t overlay -o "lowerdir=$0:/etc" x /etc && "$@"')


def prune(agent, **how):
    settings = ("defer=off", "toolprune_quiet_minutes=0", "toolprune_sessions=1")
    agent.box.te("config", "set", *settings)
    agent.box.te("setup", "--yes")
    run = agent.session("Run it.", agent.shell("true"), "Done.", **how)
    agent.box.te("sync")
    return run.first


def test_a_subagent_returns_when_a_slash_command_names_it_or_a_particle_follows(agent):
    box = agent.box
    prompts = {
        "db-reviewer": "/db:check",
        "api-reviewer": "api-reviewer로 변경 사항을 검토해 줘",
        "ui-reviewer": "ui-reviewerで変更をレビューして",
    }
    for name in prompts:
        box.write(
            f".claude/agents/{name}.md", f"---\nname: {name}\ndescription: {'SQL ' * 40}\n---\n"
        )
    agent.add_mcp_server("slack")
    box.write(".claude/commands/db/check.md", "\ufeffUse db-reviewer on the changes.\r\n")
    prune(agent)
    for name, prompt in prompts.items():
        assert f"Agent({name})" in (box.repo / SETTINGS).read_text()
        agent.session(f"{prompt} and leave some slack", "Done.")
        assert name not in (box.repo / SETTINGS).read_text()
    after = agent.hello().text
    assert all(name in after for name in prompts)
    assert "mcp__slack" not in after


def test_servers_with_a_dot_or_a_space_go_with_their_instructions(agent):
    agent.add_mcp_server("my.docs")
    agent.add_mcp_server("my tracker")
    traces = ("my.docs", "my_docs", "my tracker", "my_tracker")
    before = prune(agent)
    after = agent.hello()
    assert [(t in before.text, t in after.text) for t in traces] == [(True, False)] * 4


def test_under_a_policy_that_ignores_deny_rules_nothing_false_is_credited(agent):
    box, etc = agent.box, agent.box.root / "etc"
    policy = {"allowManagedPermissionRulesOnly": True, "permissions": {"allow": ["Bash"]}}
    box.write(etc / "claude-code/managed-settings.json", json.dumps(policy))
    try:
        subprocess.run([*WITH_ETC, etc, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this system allows no private mount namespace")
    managed = {"launcher": (*WITH_ETC, etc, "claude")}

    def session():
        args = ("--output-format", "stream-json", "--verbose")
        run = agent.session("Run it.", agent.shell("true"), "Done.", args=args, **managed)
        box.te("sync")
        return run

    before = prune(agent, **managed)
    assert "Workflow" in (box.repo / SETTINGS).read_text()
    assert session().first.tokens > before.tokens  # Workflow stays, and grows without its skill
    assert box.te_json("savings")["net"]["usd"] <= 0
    assert not (box.repo / SETTINGS).exists()

    runs = [session(), session()]
    assert ["toolprune was taken out" in run.process.stdout for run in runs] == [True, False]
    assert runs[1].first.tokens == pytest.approx(before.tokens, abs=20)
    assert not (box.repo / SETTINGS).exists()
