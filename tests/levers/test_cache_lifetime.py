import json

import pytest
from attrs import evolve

from support.conversations import Talk, host_with, replayed, tally
from support.scenarios import Scenario
from te_core import Request
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import Trace
from te_core.levers import BY_KEY

LEVER = BY_KEY["cache_lifetime"]
AGENTS = ("claude", "pi", "opencode")


def with_breaks(agent, minutes, breaks=3):
    """One conversation, resumed after each break."""
    agent.take_break(90)
    requests = agent.session("Work. " * 2000, "Done.").requests
    for _ in range(breaks):
        agent.take_break(minutes)
        requests += agent.session("Go on.", "Done.", resume=True).requests
    return requests


class Breaks(Scenario):
    setting = "cache_lifetime=1h"

    def play(self, agent):
        return with_breaks(agent, 20, breaks=2)


SCENARIO = Breaks()


def session(*breaks, hour=False, agent="", ran_with=None, **talk):
    """Work with these breaks, in minutes, as it is logged under one of the lifetimes."""
    talk = Talk(agent=agent, **talk).work(5, 2000)
    for minutes in breaks:
        cached = talk.cached
        talk.pause(minutes * 60)
        talk.cached = cached if minutes < (60 if hour else 5) else 0
        talk.work(2, 500)
    steps = [
        evolve(s, usage=evolve(s.usage, cache_write_1h=s.usage.cache_write))
        if hour and isinstance(s, Request)
        else s
        for s in talk.steps
    ]
    values = {"cache_lifetime": ran_with} if ran_with else {}
    return Trace(tally(steps).charges, Prices(), ran_with=values)


def chosen(*newest_first):
    return LEVER.choose(newest_first, None, host_with().info)


@pytest.mark.parametrize("breaks", [(), (20,), (2, 20, 59, 61, 20)])
def test_a_replay_of_either_lifetime_costs_what_the_other_was_logged_at(breaks):
    short, long = session(*breaks), session(*breaks, hour=True)

    assert replayed(short, Assumptions(), cache_lifetime="1h").usd == pytest.approx(long.cost.usd)
    assert replayed(long, Assumptions(), cache_lifetime="5m").usd == pytest.approx(short.cost.usd)
    assert replayed(long, Assumptions(), cache_lifetime="1h").usd == long.cost.usd


def test_breaks_of_up_to_an_hour_earn_the_hour_and_others_do_not():
    assert chosen(*[session(20, 20)] * 3) == "1h"
    assert chosen(*[session()] * 9) is None
    assert chosen(*[session(2, 2, 90, 90)] * 9) is None


def test_too_little_history_or_one_lucky_break_keeps_the_default():
    assert chosen() is None
    assert chosen(session(20, 20)) is None
    assert chosen(*[session(hour=True)] * 2) is None
    assert chosen(session(20, prefix=900_000), *[session(20)] * 2, *[session()] * 5) is None


def test_where_an_hour_is_the_default_only_a_history_without_breaks_changes_it():
    assert chosen(*[session(20, 20, hour=True)] * 9) is None
    assert chosen(*[session(hour=True)] * 9) == "5m"


def test_sessions_under_our_own_choice_uphold_it_or_end_it():
    assert chosen(*[session(20, 20, hour=True, ran_with="1h")] * 9) == "1h"
    assert chosen(*[session(hour=True, ran_with="1h")] * 9, session()) is None
    assert chosen(*[session(ran_with="5m")] * 9) == "5m"
    assert chosen(*[session(20, 20, ran_with="5m")] * 9, session(hour=True)) is None


def test_a_default_that_comes_and_goes_is_pinned_but_earns_no_credit():
    mixed = [session(20, 20), *[session(20, 20, hour=True)] * 3]
    value = chosen(*mixed)
    treated = session(20, 20, hour=True, ran_with=value)

    assert value == chosen(*[treated] * 9) == "1h,uncredited"
    assert LEVER.undo(treated.charges, value, None) is treated.charges


def test_subagents_are_judged_by_their_own_breaks():
    def both(main, subagent):
        return Trace([*session(*main).charges, *session(*subagent, agent="a").charges], Prices())

    assert chosen(*[both((20, 20), ())] * 3) == "1h"
    assert chosen(*[both((), (20, 20))] * 3) == "subagents:1h"
    assert chosen(*[both((20, 20), (20, 20))] * 3) == "1h,subagents:1h"


def test_a_model_with_one_lifetime_is_left_alone():
    trace = session(20, 20, model="gpt-6-sol")

    assert chosen(*[trace] * 9) is None
    assert replayed(trace, Assumptions(), cache_lifetime="1h").usd == trace.cost.usd


def test_writes_for_another_lifetime_show_that_the_setting_is_ignored():
    assert "five minutes" in LEVER.ignored(session().charges, "1h")
    assert not LEVER.ignored(session(hour=True).charges, "1h")
    assert not LEVER.ignored(session().charges, "subagents:1h")


@pytest.mark.parametrize(
    ("host", "variables", "settings"),
    [
        ("claude", {"CLAUDE_CODE_PROMPT_CACHE_TTL": "5m"}, {}),
        ("claude", {}, {"env": {"FORCE_PROMPT_CACHING_5M": "1"}}),
        ("claude", {}, {"promptCacheTtl": "5m"}),
        ("pi", {"PI_CACHE_RETENTION": "short"}, {}),
    ],
)
def test_the_users_own_choice_wins(box, host, variables, settings):
    pytest.importorskip(f"te_{host}")
    box.write(box.home / ".claude/settings.json", json.dumps(settings))
    said = box.te("--host", host, "config", "set", "cache_lifetime=1h", env=variables).stdout

    assert "your own value" in said
    assert not (box.repo / ".claude").exists()


@pytest.mark.agent(*AGENTS)
@pytest.mark.thorough
def test_a_history_of_breaks_earns_the_hour_and_one_without_does_not(agent):
    box = agent.box
    agent.take_break(0)
    box.te("--host", agent.name, "setup", "--yes")
    with_breaks(agent, 1)
    box.te("sync")
    *too_early, _ = with_breaks(agent, 20, breaks=4)  # three breaks may have been read by the last
    assert {ttl for request in too_early for ttl in request.lifetimes} == {"5m"}
    box.te("sync")

    first, *resumed = with_breaks(agent, 20, breaks=1)
    box.te("sync")

    assert set(first.lifetimes) == set(resumed[-1].lifetimes) == {"1h"}
    assert len(first.lifetimes) <= 4
    assert resumed[-1].cached > 0.9 * first.tokens
    served = SCENARIO.dollars(agent.model.requests)
    assert box.te_json("report")["cost_usd"] == pytest.approx(served, rel=1e-3)
    assert box.te_json("status")["levers"]["cache_lifetime"] == {"value": "1h", "problem": None}


@pytest.mark.agent("claude", "opencode")
@pytest.mark.thorough
def test_subagents_whose_commands_are_slow_earn_their_own_hour(agent):
    def delegate(waits):
        steps = [agent.subagent("Look"), *[agent.shell("true")] * waits, "Seen.", "Done."]
        play, left = agent.script(*steps), iter([0, *[20] * waits])

        def policy(request):
            agent.take_break(next(left, 0))
            return play(request)

        agent.take_break(90)
        return agent.session("Work.", policy=policy)

    agent.box.te("--host", agent.name, "setup", "--yes")
    delegate(6)
    agent.box.te("sync")
    run = delegate(0)

    assert [set(r.lifetimes) for r in run.requests] == [{"5m"}, {"1h"}, {"5m"}]


@pytest.mark.agent("claude")
@pytest.mark.thorough
def test_asking_for_the_hour_that_a_subscription_has_anyway_earns_no_credit(agent):
    box = agent.box
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
    box.te("--host", "claude", "setup", "--yes")
    assert set(agent.hello().lifetimes) == {"1h"}
    box.te("sync")
    SCENARIO.turn_on(agent)
    with_breaks(agent, 20, breaks=1)
    box.te("sync")

    assert "cache_lifetime" not in [n["name"] for n in box.te_json("savings")["mechanisms"]]
