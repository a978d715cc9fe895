import time

import pytest

from rig.live import live
from rig.pi import MODEL
from support.conversations import Talk, replayed
from support.scenarios import Scenario, skip_if_too_old
from te_core.accounting.assumptions import Assumptions
from te_core.config.keys import PROFILES
from te_core.levers import BY_KEY

LONG_PROMPT = "Work. " * 16_000
# Longer than either agent takes to send a ping that is due.
PATIENCE = 7


def pings(requests):
    return [request for request in requests if request.body.get("max_tokens") == 1]


def away(agent, minutes):
    """Let a break pass in steps, so that the agent can send each ping that falls due."""
    model, step = agent.model, 4.5

    def ping(request):
        nonlocal minutes
        if agent.name == "pi":  # its timer takes two seconds, in which the clock must not move
            agent.take_break(passed := min(step, minutes))
            minutes -= passed
        return "."

    policy, model.policy = model.policy, ping
    while minutes >= step:
        sent, deadline = len(model.requests), time.monotonic() + PATIENCE
        if agent.name != "pi":
            agent.take_break(step)
            minutes -= step
        while len(model.requests) == sent and time.monotonic() < deadline:
            time.sleep(0.05)
        time.sleep(0.5)
        if len(model.requests) == sent:
            break
    agent.take_break(minutes)
    model.policy = policy


class ShortBreaks(Scenario):
    setting = "keep_warm=on"

    def prepare(self, agent):
        agent.take_break(0)
        if agent.name == "pi":
            with agent.box.edit_json(agent.folder / "models.json") as models:
                quick = {MODEL: {"promptCache": {"short": 12}}}
                models["providers"]["anthropic"]["modelOverrides"] = quick
            if agent.version in ("0.99.1", "1.3.0"):  # the default of later versions
                with agent.box.edit_json(agent.folder / "settings.json") as settings:
                    settings["cacheWarming"] = "idle"

    def play(self, agent):
        before = len(agent.model.requests)
        with live(agent) as say:
            say(LONG_PROMPT)
            away(agent, 9.2)
            say("Go on.")
        return agent.model.requests[before:]


SCENARIO = ShortBreaks()


def saved(minutes, prefix=50_000, slow_tool=False):
    """In effective tokens, beside the one ping that is assumed after the last answer."""
    talk = Talk(prefix).request()
    if slow_tool:
        talk.result(1)
    talk.pause(minutes * 60)
    trace = talk.request().trace()
    return trace.cost.effective - replayed(trace, Assumptions(), keep_warm="on").cost


def test_no_profile_turns_it_on():
    assert {BY_KEY["keep_warm"].key.default(profile) for profile in PROFILES} == {"off"}


def test_a_short_break_gains_and_a_long_one_loses_no_more_than_the_cap():
    ping, rewrite = 5005, 50_000 * 1.15

    assert saved(6) == pytest.approx(rewrite - 2 * ping)
    assert saved(13) == pytest.approx(rewrite - 3 * ping)
    assert saved(15) == saved(600) == pytest.approx(-3 * ping)


def test_a_small_context_and_a_slow_tool_get_no_pings():
    assert saved(6, prefix=19_000) == 0
    assert saved(6, slow_tool=True) == pytest.approx(-5005, abs=1)


@pytest.mark.agent("claude", "pi")
@pytest.mark.thorough
def test_pings_are_capped_never_late_and_shown_as_a_loss_also_after_a_resume(agent):
    skip_if_too_old(agent, "keep_warm")
    box, model = agent.box, agent.model
    SCENARIO.prepare(agent)
    box.te("--host", agent.name, "setup", "--yes")
    SCENARIO.turn_on(agent)
    agent.session(LONG_PROMPT, "Done.")
    with live(agent, resume=True) as say:
        say("Go on.")
        agent.take_break(6)  # as if the computer had slept
        time.sleep(PATIENCE)
        assert not pings(model.requests)
        say("Go on.")
        away(agent, 20)
        say("Go on.")
    box.te("sync")

    assert [ping.cached > 0.99 * ping.tokens for ping in pings(model.requests)] == [True, True]
    assert len(model.requests[-1].messages) == len(model.requests[-4].messages) + 2
    assert box.te_json("report")["totals"]["cache_read"] == model.totals["cache_read"]
    (line,) = (n for n in box.te_json("savings")["mechanisms"] if n["name"] == "keep_warm")
    assert line["saved"]["usd"] == 0
    assert line["added"]["usd"] == pytest.approx(SCENARIO.dollars(pings(model.requests)), rel=0.1)
