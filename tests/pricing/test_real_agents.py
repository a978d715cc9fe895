"""The shipped prices against the real agents: the models that they choose, and their own costs."""

import json

import pytest

from rig import protocols
from te_core.accounting.pricing import Prices
from te_core.model import Usage


@pytest.mark.agent
def test_the_model_that_an_agent_starts_on_has_a_listed_price(agent):
    models = {request.body["model"] for request in agent.session("Hello", "Hi.").requests}
    estimated = [model for model in models if Prices().estimated_from(model)]
    assert models
    assert not estimated, "run scripts/refresh_prices.py, and add to it what LiteLLM still lacks"


@pytest.mark.agent("claude")
@pytest.mark.parametrize(
    ("chosen", "tier", "region"),
    [
        ("default", "", ""),
        ("sonnet", "", "us"),
        ("haiku", "", ""),
        ("opus", "fast", "us"),
        ("claude-opus-4-6", "fast", ""),
        ("claude-opus-4-7", "fast", ""),
        ("claude-opus-4-8", "fast", ""),
    ],
)
def test_a_request_costs_what_claude_code_says(agent, monkeypatch, chosen, tier, region):
    served = {"speed": tier or "standard", "inference_geo": region or "global"}
    served["server_tool_use"] = {"web_search_requests": 2, "web_fetch_requests": 0}

    def with_attributes(*answer):
        reply = protocols.anthropic_messages(*answer)
        reply.events[0]["message"]["usage"] |= served
        reply.events[-2]["usage"] |= served
        return reply

    monkeypatch.setitem(protocols.BY_PATH_ENDING, "/messages", with_attributes)
    args = ["--model", chosen, "--output-format", "json"]
    run = agent.session("Look", agent.shell("true"), "Done.", args=args)
    ours = sum(
        Prices()
        .cost(r.body["model"], Usage(**vars(r.usage)), tier=tier, region=region, searches=2)
        .usd
        for r in run.requests
    )
    assert ours == pytest.approx(json.loads(run.process.stdout)["total_cost_usd"], rel=0.001)


@pytest.mark.agent("claude")
def test_a_session_with_a_subagent_a_compaction_and_fast_mode_costs_what_claude_code_says(
    agent, monkeypatch
):
    def with_speed(request, *answer):
        reply = protocols.anthropic_messages(request, *answer)
        reply.events[0]["message"]["usage"]["speed"] = request.body.get("speed", "standard")
        return reply

    script = agent.script(agent.subagent("Look."), "Seen.", *[agent.shell("true")] * 2, "Done.")

    def policy(request):
        if len(agent.model.requests) == 3:  # a context so full that the agent compacts it
            request.usage.cache_read = 990_000
        return script(request)

    monkeypatch.setitem(protocols.BY_PATH_ENDING, "/messages", with_speed)
    args = ["--settings", json.dumps({"fastMode": True}), "--output-format", "json"]
    run = agent.session("Go.", policy=policy, args=args)
    logs = agent.box.home / ".claude/projects"
    assert any(map(agent.is_summary_request, run.requests))
    assert any(request.body.get("speed") == "fast" for request in run.requests)
    assert list(logs.rglob("subagents/*.jsonl"))

    billed = pytest.approx(json.loads(run.process.stdout)["total_cost_usd"], rel=0.01)
    assert agent.box.te_json("--host", "claude", "report", str(logs))["cost_usd"] == billed
    agent.box.te("history", "import")
    assert agent.box.te_json("report")["cost_usd"] == billed
