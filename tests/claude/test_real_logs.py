"""What is read from the real agent's logs is what the scripted model received."""

import json

import pytest

from rig import Call, protocols
from te_claude import plugin
from te_claude.versions import TESTED_VERSIONS
from te_core import Catalog, ItemKind, Tier, Usage
from te_core.batches import read_sessions
from te_core.hosts import Plugins

pytestmark = pytest.mark.agent("claude")
HOST = Plugins({"claude": plugin}).host("claude")


def logs(agent):
    return sorted(HOST.logs_at(agent.box.home / ".claude/projects"), key=lambda log: log.modified)


def sent_items(agent):
    catalogs = [r for r in HOST.read_log(logs(agent)[-1], {}) if isinstance(r, Catalog) and r.sent]
    return {item.name: item for catalog in catalogs for item in catalog.items}


@pytest.mark.parametrize("keeps", [(), ("Agent", "Skill")])
def test_pruned_items_are_in_the_sent_catalog_only_if_the_agent_ignores_our_entries(agent, keeps):
    agent.add_mcp_server("tracker")
    agent.add_mcp_server("my.docs")
    whole = agent.hello()
    offered = sent_items(agent).values()
    pruned = [item for item in offered if item.tier is not Tier.NEVER and item.name not in keeps]
    kinds = {ItemKind.TOOL, ItemKind.SKILL, ItemKind.SUBAGENT, ItemKind.MCP_SERVER}
    assert {item.kind for item in pruned} == kinds
    with agent.box.edit_json(".claude/settings.local.json") as settings:
        for entry in (entry for item in pruned for entry in plugin.te_prune_entries(item)):
            *tables, key = entry.path
            table = settings.setdefault(tables[0], {}) if tables else settings
            table[key] = [*table.get(key, []), entry.value] if entry.member else entry.value
    names = {item.name for item in pruned}

    agent.session("Branch off.", "Done.", fork=True)
    assert sent_items(agent) == {}
    assert "mcp__" not in agent.hello().text.replace("mcp__<", "")
    assert names & sent_items(agent).keys() == set()
    assert "Bash" in sent_items(agent)
    ignoring = agent.session("Hello", "Hi.", args=["--setting-sources", "user,project"]).first
    assert ignoring.tool_names == whole.tool_names
    assert names <= sent_items(agent).keys()


def test_fast_mode_a_subagent_a_search_a_compaction_and_a_fork_add_up(agent, monkeypatch):
    def with_speed(request, text, calls):
        encoded = protocols.anthropic_messages(request, text, calls)
        encoded.events[0]["message"]["usage"]["speed"] = request.body.get("speed", "standard")
        return encoded

    monkeypatch.setitem(protocols.BY_PATH_ENDING, "/messages", with_speed)
    agent.allowed = ["Bash", "WebSearch"]
    args = ["--settings", json.dumps({"fastMode": True})]
    search = Call("WebSearch", {"query": "zip safe"})
    agent.session("Go.", agent.subagent("Look."), "Seen.", search, "Pages.", "Done.", args=args)
    agent.session("/compact", resume=True, args=args)
    agent.session("Go on.", "Done.", resume=True, args=args)
    agent.session("Branch off.", "Done.", fork=True, args=args)

    served = [Usage(**vars(request.usage)) for request in agent.model.requests]
    fast = [u for u, r in zip(served, agent.model.requests, strict=True) if r.body.get("speed")]
    read = [r for session in read_sessions(HOST, logs(agent)) for r in session.requests]
    assert Usage.total(r.usage for r in read) == Usage.total(served)
    read_fast = Usage.total(r.usage for r in read if r.tier == "fast")
    assert read_fast.context == pytest.approx(Usage.total(fast).context, rel=0.01)


@pytest.mark.parametrize("name", ["opus", "haiku", "claude-opus-4-7", "claude-sonnet-4-6"])
def test_it_compacts_where_we_say(agent, name):
    if agent.version != TESTED_VERSIONS[-1]:
        pytest.skip("the figures are those of the newest version")
    sizes = []

    def policy(request):
        if agent.is_summary_request(request) or len(sizes) == 4:
            return agent.summary("So far.")
        limit = HOST.compacts_at(request.body["model"], 1_000_000)
        sizes.append((20_000, limit - 1000, limit + 1000, 1000)[len(sizes)])
        request.usage.cache_read, request.usage.cache_write = sizes[-1], 0
        return agent.shell("true")

    run = agent.session("Go.", policy=policy, args=["--model", name])
    assert [n for n, sent in enumerate(run.requests) if agent.is_summary_request(sent)] == [3]
