"""The real opencode applies each kind of answer, given canned ones through the real adapter."""

import json
import pickle
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from rig import Call
from te_core.model import Environment, EventKind, Plan, Question, Research, Source, Trial, Usage
from te_core.processes import run_aside
from te_opencode import install, plugin

pytestmark = [pytest.mark.agent("opencode"), pytest.mark.thorough]

RESEARCH = Research(
    skill_name="research-economy",
    skill_description="Use before large reads: ask one question.",
    skill_body="SKILL-BODY",
    agent_name="researcher",
    agent_description="Reads sources.",
    agent_prompt="RESEARCH-PROMPT",
    model="claude-haiku-4-5",
)


class StandIn:
    def __init__(self, agent, plan):
        self.folder = agent.box.root / "state"
        script = Path(__file__).with_name("stand_in_hook.py")
        text = f'#!/bin/sh\nexec "{sys.executable}" "{script}" "{self.folder}" "$@"\n'
        hook = agent.box.write(self.folder / "bin/te-hook", text)
        hook.chmod(0o700)
        (self.folder / "plan").write_bytes(pickle.dumps(plan))
        bridge = install.bridge_text({"id": "te", "hook": str(hook)})
        agent.box.write(agent.folder / "plugins/te.js", bridge)

    def events(self, kind):
        found = []
        with (self.folder / "events").open("rb") as file:
            while file.peek(1):
                found.append(pickle.load(file))
        return [event for event in found if event.kind is kind]


def add_skill(agent, name):
    text = f"---\nname: {name}\ndescription: Notes about {name}.\n---\nBody.\n"
    agent.box.write(agent.folder / f"skills/{name}/SKILL.md", text)


def environment(agent):
    return Environment(agent.box.environ(), agent.box.repo)


def keeps_cache(before, after):
    return after.cached >= before.tokens - 2


def test_every_kind_of_answer_reaches_the_model_and_survives_a_resume(agent):
    for name in ("tickets", "idle"):
        agent.add_mcp_server(name)
        add_skill(agent, f"{name}-notes")
    pruned = ("webfetch", "skill:idle-notes", "agent:explore", "mcp:idle", "opencode_tools")
    hook = StandIn(agent, Plan(pruned=pruned, gauge_tool=True, research=RESEARCH))

    run = agent.session(
        "Work",
        agent.shell("seq 5000; exit 3"),
        agent.read("missing.py"),
        *agent.mcp("tickets", "big"),
        Call("context_status", {}),
        agent.shell("echo session=$OPENCODE_SESSION_ID"),
        agent.skill("research-economy"),
        agent.subagent("Find the readme", "researcher"),
        agent.read("README.md"),
        "FOUND",
        "Done.",
    )
    main = [request for request in run.requests if "RESEARCH-PROMPT" not in request.text]
    research = [request for request in run.requests if request not in main]
    first, text = main[0], main[-1].text
    [start] = hook.events(EventKind.START)

    assert "STANDING" in json.dumps(first.body["system"])
    assert "WITH-PROMPT" in first.tail
    assert "webfetch" not in first.tool_names
    for gone in (
        "idle-notes",
        "- explore:",
        "The idle server",
        "idle_",
        "tools.idle",
        "session_move",
    ):
        assert gone not in text
    for kept in ("tickets-notes", "- general:", "- researcher:", "research-economy"):
        assert kept in first.text
    assert "SHORTENED" in main[1].tail
    assert "4999" not in main[1].tail
    assert "NOTE on" in main[1].tail
    assert ("Exited with code 3" in main[1].tail) == agent.is_2x
    assert "NOTE on read" in main[2].tail
    assert "served in 12 ms" not in text
    assert text.count("SHORTENED") == 2
    assert "REPLY to context --json" in text
    assert f"session={start.session_id}" in text
    assert "SKILL-BODY" in text
    assert "TokenEconomizer" not in text, "notices are for the person alone"
    assert agent.is_2x or "NOTICE" in run.process.stderr
    assert all(keeps_cache(*pair) for pair in pairwise(main))

    assert {request.body["model"] for request in research} == {"claude-haiku-4-5"}
    assert set(research[0].tool_names) <= {"read", "grep", "glob", "webfetch", "websearch"}
    assert "FOUND" in main[-1].tail
    assert "Sample app" not in text

    calls = hook.events(EventKind.CALL)
    assert (calls[0].call.exit_code, calls[0].call.output[-5:].strip()) == (3, "5000")
    assert Path(calls[0].full_output_path).read_text().startswith("1\n2\n")
    assert calls[2].context_tokens in [r.tokens + r.usage.output for r in main[1:3]]
    assert [(e.session_id, e.call.agent) for e in calls if e.call.agent] == [
        (start.session_id, "researcher")
    ]
    assert any("mcp:tickets" in event.call.uses for event in calls)
    [stop] = hook.events(EventKind.STOP)
    offered = {item.name for item in stop.catalog.items}
    assert offered >= {"mcp:tickets", "skill:tickets-notes", "agent:general", "read"}
    assert not offered & set(pruned)
    assert sum(i.tokens for i in stop.catalog.items) == pytest.approx(first.tokens, rel=0.1)
    assert len(hook.events(EventKind.END)) == 1

    again = agent.session("Go on", "Done.", resume=True)

    assert hook.events(EventKind.START)[-1].source is Source.RESUME
    assert keeps_cache(main[-1], again.first)


def test_masking_loses_the_cache_once_and_a_budget_compacts_with_an_anchor(agent):
    hook = StandIn(agent, Plan(budget=50_000, masking=True))
    steps = [agent.shell(f"head -c 20000 /dev/zero | tr '\\0' {n % 10}") for n in range(13)]

    run = agent.session("Work", *steps, "Done.")
    [summary] = [n for n, request in enumerate(run.requests) if agent.is_summary_request(request)]
    before, after = run.requests[:summary], run.requests[summary + 1 :]

    assert 44_000 < max(request.tokens for request in run.requests) < 58_000
    assert [n for n, pair in enumerate(pairwise(before), 1) if not keeps_cache(*pair)] == [4]
    assert {request.text.count("[MASKED]") for request in before[4:]} == {2}
    assert not any("ANCHOR" in request.text for request in before)
    assert all(r.text.count("ANCHOR") == r.text.count("STANDING") == 1 for r in after)
    assert all(keeps_cache(*pair) for pair in pairwise(after))
    sizes = [event.context_tokens for event in hook.events(EventKind.HISTORY)]
    assert sizes[4] == before[3].tokens + before[3].usage.output
    assert sizes[summary] is None, "nothing is known of the size after a compaction"

    again = agent.session("Go on", "Done.", resume=True)

    assert keeps_cache(after[-1], again.first)
    sources = [event.source for event in hook.events(EventKind.START)]
    assert sources == [Source.NEW, Source.COMPACT, Source.RESUME]


def test_the_te_command_answers_without_a_model_request(agent):
    StandIn(agent, Plan())

    shown = agent.command("te", "config set 'a b'")

    assert "REPLY to config set a b" in shown
    assert agent.model.requests == []


def test_a_model_call_is_one_small_request_that_leaves_nothing_behind(agent, tmp_path):
    hook = StandIn(agent, Plan())
    started = agent.box.root / "started"
    agent.configure_mcp_server("tickets", "/bin/sh", ["-c", f"touch {started}"])
    agent.model.policy = lambda request: "Not stuck."
    env = environment(agent)
    question = Question(
        system="Judge.", prompt="Is it stuck?", model="anthropic/claude-haiku-4-5", folder=tmp_path
    )

    reply = plugin.te_reply(
        question, run_aside(plugin.te_question(env, question), env, tmp_path, 180)
    )

    [request] = agent.model.requests
    assert (reply.text, reply.error) == ("Not stuck.", "")
    assert reply.usage == Usage(**vars(request.usage))
    assert (request.tools, request.body["model"]) == ([], "claude-haiku-4-5")
    assert request.tokens < 300
    assert not started.exists()
    assert not (hook.folder / "events").exists()
    assert list(plugin.te_logs(env)) == []


def test_a_probe_calls_no_model_and_starts_nothing_of_the_checkouts(agent, tmp_path):
    agent.add_mcp_server("tickets")
    started = agent.box.root / "started"
    theirs = {"mcp": {"theirs": {"type": "local", "command": ["touch", str(started)]}}}
    agent.box.write("opencode.json", json.dumps(theirs))
    env = environment(agent)

    catalog = plugin.te_probe(env, agent.box.repo, Trial(folder=tmp_path))

    sizes = {item.name: item.tokens for item in catalog.items}
    assert sum(sizes.values()) == catalog.tokens
    assert min(sizes["mcp:tickets"], sizes["webfetch"], sizes["agent:explore"]) > 80
    assert catalog.version == agent.version
    assert (agent.model.requests, list(plugin.te_logs(env)), started.exists()) == ([], [], False)
