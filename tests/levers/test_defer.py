import json

import pytest

from rig import Call
from support.scenarios import Scenario

SETTINGS = ".claude/settings.local.json"
RARE = {"Workflow", "ScheduleWakeup", "ReportFindings", "ListAgents"}
EXPLORE, DEPLOY = "- Explore: ", "Ships the app to the moon"
on_claude = pytest.mark.agent("claude")


class RareTools(Scenario):
    setting, commands, quick = "defer=on", ("echo one", "echo two"), ("claude",)

    def prepare(self, agent):
        agent.box.env["TE_TOOLPRUNE_SESSIONS"] = "5"  # so that both sessions are early ones


SCENARIO = RareTools()


def set_up(agent, *settings):
    skill = f"---\nname: deploy\ndescription: {DEPLOY}\n---\nCount down.\n"
    agent.box.write(".claude/skills/deploy/SKILL.md", skill)
    agent.box.te("config", "set", "toolprune_quiet_minutes=0", "toolprune_sessions=1", *settings)
    agent.box.te("setup", "--yes")


def work(agent, *steps, **how):
    run = agent.session("Run it.", *steps or [agent.shell("true")], "Done.", **how)
    agent.box.te("sync")
    return run


def load(tool):
    return Call("ToolSearch", {"query": f"select:{tool}", "max_results": 1})


def credited(agent):
    lines = agent.box.te_json("savings")["mechanisms"]
    return {line["name"] for line in lines if line["saved"] and line["saved"]["usd"]}


@on_claude
def test_rare_tools_go_from_the_first_session_and_load_with_the_cache_kept(agent):
    before = agent.hello()
    agent.box.te("setup", "--yes")
    run = work(agent, load("ListAgents"), Call("ListAgents", {}))
    assert run.first.tokens <= 0.72 * before.tokens
    assert not RARE & set(run.first.tool_names)
    assert all(f"\\n{name}\\n" in run.first.text for name in RARE)
    assert {"Agent", "Skill"} <= set(run.first.tool_names)
    assert '"is_error": true' not in run.last.tail
    assert run.requests[1].cached >= run.first.tokens - 10
    assert credited(agent) == {"defer"}

    resumed = work(agent, resume=True)
    assert resumed.first.cached >= run.last.tokens - 10
    assert RARE & set(agent.hello().tool_names) == {"ListAgents"}
    assert not (agent.box.repo / SETTINGS).exists()


@on_claude
@pytest.mark.thorough
def test_five_shell_only_sessions_more_than_halve_the_first_request_with_no_deny_rule(agent):
    before = agent.hello()
    agent.box.te("setup", "--yes")
    for _ in range(5):
        work(agent)
    assert agent.hello().tokens <= 0.45 * before.tokens
    assert not (agent.box.repo / SETTINGS).exists()


@on_claude
def test_unused_listings_shrink_to_names_arrive_with_their_tool_and_return_once_used(agent):
    set_up(agent)
    work(agent)
    run = work(agent)
    assert not {"Agent", "Skill"} & set(run.first.tool_names)
    assert all(name in run.first.text for name in ("\\nSkill\\n", "- deploy\\n", "- Explore\\n"))
    assert not any(text in run.first.text for text in (DEPLOY, EXPLORE))

    resumed = work(agent, load("Skill"), Call("Skill", {"skill": "deploy"}), resume=True)
    assert resumed.first.cached >= run.last.tokens - 10
    assert DEPLOY in resumed.requests[1].tail
    assert "Count down." in resumed.last.tail
    after = agent.hello()
    assert "Skill" in after.tool_names
    assert (DEPLOY in after.text, EXPLORE in after.text) == (True, False)
    assert not (agent.box.repo / SETTINGS).exists()


@on_claude
def test_deny_rules_become_deferrals_and_lean_may_still_deny(agent):
    box = agent.box
    set_up(agent, "defer=off")
    work(agent)
    assert "Workflow" in json.loads((box.repo / SETTINGS).read_text())["permissions"]["deny"]
    box.te("config", "unset", "defer")
    assert not (box.repo / SETTINGS).exists()
    first = agent.hello()
    assert "Workflow" not in first.tool_names
    assert "\\nWorkflow\\n" in first.text

    box.te("config", "set", "profile=lean")
    status = box.te_json("status")
    assert "Workflow" in status["pruned"]
    assert not set(status["pruned"]) & set(status["deferred"])


@on_claude
@pytest.mark.thorough
def test_after_an_upgrade_deny_rules_stay_until_setup_has_added_the_code_that_defers(agent):
    box, module = agent.box, agent.box.home / ".claude/skills/tokeneconomizer/hooks"
    set_up(agent, "defer=off")
    for file in module.glob("*.ts"):
        file.unlink()
    old = "// Written by TokenEconomizer.\nexport const register = on => {}"
    box.write(module / "register.ts", old)
    work(agent)
    box.te("config", "unset", "defer")
    assert "Workflow" not in work(agent).first.text
    assert "`te setup` adds it" in box.te("status").stdout
    assert credited(agent) == {"pruning"}

    box.te("setup", "--yes")
    assert not (box.repo / SETTINGS).exists()
    first = agent.hello()
    assert ("Workflow" in first.tool_names, "\\nWorkflow\\n" in first.text) == (False, True)
    assert "`te setup` adds it" not in box.te("status").stdout


@on_claude
@pytest.mark.thorough
def test_whatever_goes_wrong_with_the_plan_every_tool_is_sent_whole(agent):
    whole = agent.hello().tools
    agent.box.te("setup", "--yes")
    hook = agent.box.state / "bin/te-hook"
    odd_plans = ('{"plan": {"deferred": 7}}', '{"plan": {"deferred": ["ToolSearch"]}}', '{"plan')
    for fault in ("exit 2", "exec sleep 100", *(f"echo '{plan}'" for plan in odd_plans), None):
        hook.write_text(f'#!/bin/sh\ncat >/dev/null\n[ "$2" = Plan ] || exit 0\n{fault}\n')
        if fault is None:
            hook.unlink()
        run = agent.session("Run it.", agent.shell("echo $((6 * 7))"), "Done.")
        assert (run.first.tools, "42" in run.last.tail) == (whole, True), fault


@on_claude
@pytest.mark.parametrize(
    "switch", [("ENABLE_TOOL_SEARCH", "false"), ("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "1")]
)
def test_without_tool_search_nothing_is_credited_and_pruning_takes_over(agent, switch):
    agent.box.env.update([switch])
    set_up(agent)
    assert "Workflow" in work(agent).first.tool_names
    assert credited(agent) == set()
    run = work(agent)
    assert "Workflow" not in run.first.tool_names
    assert DEPLOY in run.first.text
    assert credited(agent) == {"pruning"}


@on_claude
def test_a_module_that_does_not_run_is_found_out_and_pruning_takes_over(agent):
    set_up(agent)
    module = agent.box.home / ".claude/skills/tokeneconomizer/hooks/register.ts"
    module.write_text("export const register = on => {}")
    work(agent)
    assert credited(agent) == set()
    assert "defer was taken out" in agent.box.te("status").stdout
    assert "Workflow" not in agent.hello().tool_names
