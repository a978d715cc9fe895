"""The context governor, as the requests of the real agents show it."""

import json
import re
from itertools import pairwise

import pytest

from rig import Call, cost
from support.long_session import TASK, after_compactions, cache_losses, large_calls, play, working
from support.schemas import validated
from te_core.mechanisms.context import anchor, checkpoints, research

CHEAP = "haiku"


def set_up(agent, *settings):
    agent.box.te("setup", "--yes")
    # The loop guard has its own say about a turn of this length.
    return agent.box.te("config", "set", "loopguard=off", *settings).stdout


def te(agent, words):
    """As the model runs it: `te` is off PATH, and Codex's sandbox has the root read-only."""
    return agent.shell(f"{agent.box.state}/bin/te {words}")


def assert_gauge_is_fresh(requests, place):
    """`requests[place]` was answered with a call for the gauge."""
    used = int(re.search(r'used\\*": (\d+)', requests[place + 1].tail)[1])
    served = [r.tokens + r.usage.output for r in requests[place - 1 : place + 1]]
    assert used in served


def cost_without_compaction(requests, calls):
    """Had the context gone on growing as it did at first. benchmarks/context.py runs that."""
    growth = requests[3].tokens - requests[2].tokens
    sizes = [requests[0].tokens + growth * step for step in range(calls + 1)]
    return 1.25 * sizes[-1] + 0.1 * sum(sizes[:-1])


@pytest.mark.agent("claude", "codex", "pi", "opencode")
def test_under_a_budget_a_long_session_compacts_costs_less_and_keeps_its_anchor(agent):
    box = agent.box
    calls = large_calls(agent)
    box.commit()
    set_up(agent, "context_budget=80000", "context_limit=100000")
    own = [te(agent, "context --json"), te(agent, 'checkpoint "suspect line $((6*7))"')]
    own.append(agent.shell("echo 'x = 1' > totals.py"))
    run = play(agent, *calls[:4], *own, *calls[4:])

    requests = working(agent, run)
    assert "part-43-head" in requests[-1].text
    assert 60_000 <= max(request.tokens for request in requests) <= 95_000
    assert_gauge_is_fresh(requests, 4)
    assert (checkpoints.LEFT_TO_HOOK in requests[6].tail) is (agent.name == "codex")
    compacted = after_compactions(agent, run)
    assert len(compacted) >= 2
    for request in compacted:
        text = request.text[request.text.rindex(anchor.HEADING) :][:2000]
        for part in (TASK, "Key points: suspect line 42", "Files edited: totals.py"):
            assert part in text
    assert not any("the context is at" in request.text for request in run.requests)
    assert len(cache_losses(requests)) == len(compacted)

    box.te("config", "set", "context_budget=off")
    assert box.run("git", "status", "--porcelain", "--ignored").stdout == "?? totals.py\n"
    assert box.te_json("status")["context"]["budget"] is None

    share = cost(run.requests) / cost_without_compaction(requests, len(calls))
    summaries = [request for request in run.requests if agent.is_summary_request(request)]
    if agent.summarises_past_the_cache:
        # It pays for the whole context anew at each compaction, and so saves less.
        assert all(request.cached < 0.05 * request.tokens for request in summaries)
    assert share <= (0.95 if agent.summarises_past_the_cache else 0.85)


@pytest.mark.agent("copilot")
def test_the_gauge_and_its_call_to_compact_add_nothing_to_requests(agent):
    set_up(agent, "anchor=on", "context_limit=24000")
    allowed = ["--add-dir", str(agent.box.state / "bin")]  # as the docs tell a user to
    run = play(agent, *large_calls(agent, 3, 4000), te(agent, "context --json"), args=allowed)
    assert_gauge_is_fresh(working(agent, run), 3)
    assert not any("TokenEconomizer" in request.text for request in run.requests)
    assert "Run /compact now" in run.process.stdout + run.process.stderr
    assert validated("context", agent.box.te_json("context"))["state"] != "normal"

    agent.session("/compact", resume=True)
    assert TASK in agent.session("Go on.", "Done.", resume=True).last.text.split(anchor.HEADING)[1]


@pytest.mark.agent("pi", "opencode")
def test_the_gauge_is_a_tool_and_advises_once_for_each_state(agent):
    set_up(agent, "gauge=advise", "context_limit=40000")
    requests = working(agent, play(agent, *large_calls(agent, 6, 6000), Call("context_status", {})))
    assert not cache_losses(requests)
    assert_gauge_is_fresh(requests, 6)
    advised = re.findall(r"the context is at [^:]+: (\w+)", requests[-1].text)
    assert "preserve" in advised
    assert all(one != other for one, other in pairwise(advised))


def delegate(agent, question):
    call = agent.subagent(question)
    key = next(key for key in ("subagent_type", "agent_type", "agent") if key in call.input)
    return Call(call.name, call.input | {key: research.AGENT})


@pytest.mark.thorough
def test_research_survives_lean_pruning_and_its_subagent_is_cheap_and_read_only(agent):
    box = agent.box
    box.write("notes.txt", "".join(f"Line {number} of the long source.\n" for number in range(600)))
    box.commit()
    eager = ("toolprune_sessions=1", "toolprune_quiet_minutes=0", "playbooks=off", "gauge=notify")
    set_up(agent, "profile=lean", *eager)
    agent.session("Run it.", agent.shell("true"), "Done.")
    box.te("sync")
    box.te("config", "set", "research=on")
    hello = box.te_json("hello")
    parts = {part["name"]: part for part in hello["parts"]}
    delegates = agent.name in ("claude", "copilot", "opencode")
    for name in [f"skill:{research.SKILL}", *[f"agent:{research.AGENT}"] * delegates]:
        assert 0 < parts[name]["tokens"] < 250
        assert not parts[name]["pruned"], name
    assert box.run("git", "status", "--porcelain").stdout == ""
    if not delegates:
        first = agent.hello()
        assert research.SKILL in first.text
        assert hello["tokens"] + agent.unprobed_tokens == pytest.approx(first.tokens, rel=0.05)
        return

    answer = "It is at notes.txt:17."
    steps = [delegate(agent, "Where is line 16?"), agent.read("notes.txt"), answer, "Done."]
    first, asked, read, last = working(agent, agent.session("Look it up.", *steps))
    assert research.SKILL in first.text
    assert CHEAP not in first.body["model"]
    assert CHEAP in asked.body["model"]
    assert not re.search(r"(?i)bash|shell|edit|write|create|patch", json.dumps(asked.tool_names))
    assert "of the long source" in read.text
    assert "of the long source" not in last.text
    assert answer in last.tail
    assert last.tokens - first.tokens < 600
