import json

import pytest

from support.conversations import Talk, host_with, replayed
from support.long_session import TASK, cache_losses, large_calls, play, working
from support.scenarios import NOISE, Scenario
from te_core import Capability, EventKind, PastResult, Source
from te_core.accounting.assumptions import Assumptions
from te_core.levers import clearing

HOUR = 3700
NOTE = clearing.MARKER.strip()


class BackAfterABreak(Scenario):
    setting, commands = "clear_when_cold=on", tuple(NOISE.format(n=n) for n in range(10, 24))
    options = ("--rework=0",)

    def play(self, agent):
        agent.take_break(120)
        before = super().play(agent)
        agent.take_break(120)
        steps = [agent.shell("true")] * 3
        return before + agent.session("Go on.", *steps, "Done.", resume=True).requests


SCENARIO = BackAfterABreak()


def history(bench, count, chars=20_000):
    """A request is about to go out with `count` results, each two messages after the last."""
    results = (
        PastResult(id=f"r{n}", chars=chars, age=2 * (count - n)) for n in range(1, count + 1)
    )
    answer = bench.send(EventKind.HISTORY, results=tuple(results), context_tokens=count * 5000)
    return answer.masking.ids if answer.masking else ()


def start(bench, **settings):
    bench.set(**settings or {"clear_when_cold": "on"})
    answer = bench.start()
    history(bench, 18)
    return answer


def test_results_go_only_once_the_cache_is_cold_and_the_last_ten_messages_stay(by_plan):
    assert start(by_plan).plan.masking
    by_plan.now += 1800  # a bridge's agent may be keeping it warm
    assert history(by_plan, 18) == ()
    by_plan.now += HOUR
    batch = history(by_plan, 18)
    assert batch == tuple(f"r{n}" for n in range(1, 14))
    assert history(by_plan, 18) == history(by_plan, 40) == batch


def test_little_is_not_worth_clearing(by_plan):
    start(by_plan)
    by_plan.now += HOUR
    assert history(by_plan, 18, chars=2100) == ()


def test_a_resume_a_fork_and_switching_it_off_all_keep_what_is_cleared(by_plan):
    start(by_plan)
    by_plan.now += HOUR
    batch = history(by_plan, 18)
    by_plan.start(by_plan.session_id, source=Source.RESUME)
    assert history(by_plan, 19) == batch != ()
    by_plan.set(clear_when_cold="off")
    by_plan.start(source=Source.FORK, parent_id=by_plan.session_id)
    history(by_plan, 40)
    by_plan.now += HOUR
    assert history(by_plan, 40) == batch


@pytest.mark.parametrize(
    ("settings", "cleared"),
    [
        ({"masking": "on"}, True),
        ({"profile": "lean"}, True),
        ({"profile": "lean", "masking": "off"}, False),
        ({"masking": "on", "clear_when_cold": "off"}, False),
        ({"masking": "on", "shadow": True}, False),
    ],
)
def test_the_older_key_counts_until_the_new_one_is_set(by_plan, settings, cleared):
    assert start(by_plan, **settings).plan.masking is cleared
    by_plan.now += HOUR
    assert bool(history(by_plan, 18)) is cleared


def test_short_results_and_an_id_that_is_in_use_again_are_left():
    results = [
        PastResult(id="short", chars=850, age=30),
        PastResult(id="call_0", chars=9000, age=20),
        PastResult(id="long", chars=9000, age=10),
        PastResult(id="call_0", chars=9000, age=0),
    ]
    assert [result.id for result in clearing.next_batch(results, ())] == ["long"]


@pytest.mark.parametrize(("idle", "bridged", "saves"), [(600, 0, 1), (600, 1, 0), (4000, 1, 1)])
def test_the_replay_clears_where_the_agent_would_and_charges_for_reading_again(
    idle, bridged, saves
):
    trace = Talk().work(20, 5000).request().pause(idle).prompt("More.").work(5, 100).trace()
    host = host_with(capabilities=frozenset([Capability.MASK_HISTORY] * bridged))
    free, usual = (
        trace.cost.effective - replayed(trace, assumed, host, clear_when_cold="on").cost
        for assumed in (Assumptions().with_rework(0), Assumptions())
    )
    cleared = 15 * (5000 - (clearing.KEEP_CHARS + len(clearing.MARKER)) / 4)
    assert free == pytest.approx(saves * cleared * (1.25 + 4 * 0.1), rel=0.02)
    assert usual <= 0.7 * free


@pytest.mark.agent("claude", "pi", "opencode")
def test_a_real_agent_clears_after_a_break_with_no_model_call_and_keeps_that(agent):
    box = agent.box
    box.te("setup", "--yes")
    box.te("config", "set", "clear_when_cold=on", "loopguard=off", "anchor=on")
    agent.take_break(0)
    first = play(agent, *large_calls(agent, 10))
    agent.take_break(2)
    warm = agent.session("Still there?", "Yes, I am.", resume=True)
    assert not cache_losses(working(agent, first) + working(agent, warm))

    agent.take_break(70)
    cold = agent.session("Back again.", "Welcome.", resume=True)
    assert len(cold.requests) == 1
    if agent.version == "2.1.300":  # a resume would bring everything back
        assert NOTE not in cold.last.text
        return
    assert cold.last.tokens < warm.last.tokens - 25_000
    assert 6 <= cold.last.text.count(NOTE) < 10
    assert (box.repo / "parts/9.txt").read_text()[-3000:-2900].split("\n")[0] in cold.last.text
    for kept in (TASK, "Still there?", "Yes, I am.", "part-0-head"):
        assert kept in cold.last.text
    assert "anchor" not in cold.last.text.partition(TASK)[2]

    again = agent.session("Once more.", "Done.", resume=True)
    assert not cache_losses([cold.last, again.last])
    box.te("sync")
    totals = box.te_json("report")["totals"]
    assert totals["cache_write"] == agent.model.totals["cache_write"], json.dumps(totals)


@pytest.mark.thorough
@pytest.mark.agent("claude")
def test_claude_code_clears_while_it_is_idle_and_can_read_a_cleared_file_again(agent):
    if agent.version == "2.1.300":
        pytest.skip("a resume would bring everything back")
    box = agent.box
    box.te("setup", "--yes")
    box.te("config", "set", "clear_when_cold=on", "loopguard=off")
    large_calls(agent, 10)
    reads = [agent.read(f"parts/{n}.txt") for n in range(10)]
    agent.model.policy = agent.script(*reads, "Done.", reads[0], "Done again.")
    agent.take_break(0)
    streams = ("--input-format=stream-json", "--output-format=stream-json", "--verbose")
    with box.start("claude", "-p", "--permission-mode=default", *streams) as claude:

        def wait_for(text):
            assert any(text in line.decode() for line in claude.stdout)

        def say(text):
            row = {"type": "user", "message": {"role": "user", "content": text}}
            claude.stdin.write(json.dumps(row).encode() + b"\n")
            claude.stdin.flush()

        say(TASK)
        wait_for('"result":"Done."')
        agent.take_break(7)
        wait_for("compact_boundary")
        say("Go on.")
        wait_for('"result":"Done again."')
    *_, before, cold, again = agent.model.requests
    assert len(agent.model.requests) == len(reads) + 3
    assert cold.tokens < before.tokens - 20_000
    assert again.tokens > cold.tokens + 4000


@pytest.mark.agent("claude")
def test_claude_code_buys_no_summary_when_there_is_nothing_to_clear(agent):
    agent.box.te("setup", "--yes")
    play(agent, *large_calls(agent, 2))
    assert agent.session("/compact te:clear", resume=True).requests == []
