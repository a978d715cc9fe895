import json

import pytest

from support.scenarios import Scenario
from te_core.accounting.pricing import Prices
from te_core.model import Usage


class Interactive(Scenario):
    setting = "fast_tier=off"

    def prepare(self, agent):
        agent.configure(model="gpt-6-sol")

    def play(self, agent):
        agent.model.policy = lambda request: "All-is-done."
        agent.terminal("Work.", until="All-is-done.", linger=2)
        # The smaller request is for a title, and no log holds it.
        return [max(agent.model.requests, key=lambda request: request.tokens)]

    def dollars(self, requests):
        costs = (
            Prices().cost(
                r.body["model"], Usage(**vars(r.usage)), tier=r.body.get("service_tier", "")
            )
            for r in requests
        )
        return sum(cost.usd for cost in costs)


SCENARIO = Interactive()


def fast_session(box, name, model="gpt-6-sol"):
    pytest.importorskip("te_codex")
    usage = {"input_tokens": 100_000, "output_tokens": 100}
    rows = [
        ("session_meta", {"id": name, "cwd": str(box.repo), "originator": "codex-tui"}),
        ("thread_settings_applied", {"thread_settings": {"service_tier": "priority"}}),
        ("turn_context", {"model": model}),
        ("token_usage_record", {"response_id": name, "usage": usage}),
    ]
    lines = [{"timestamp": "2026-12-01T10:00:00Z", "type": t, "payload": p} for t, p in rows]
    path = box.home / f".codex/sessions/2026/12/01/rollout-2026-12-01T10-00-00-{name}.jsonl"
    box.write(path, "".join(json.dumps(line) + "\n" for line in lines))
    box.te("--host", "codex", "setup", "--yes")
    start = json.dumps({"session_id": f"after-{name}", "cwd": str(box.repo), "source": "startup"})
    return box.run(box.state / "bin/te-hook", "codex", "SessionStart", stdin=start).stdout


def ranked(box):
    return next(one for one in box.te_json("tune")["levers"] if one["name"] == "fast_tier")


@pytest.mark.thorough
@pytest.mark.agent("codex")
def test_a_session_stays_off_the_fast_tier_when_it_is_resumed(agent):
    SCENARIO.prepare(agent)
    agent.box.te("setup", "--yes")
    SCENARIO.turn_on(agent)
    SCENARIO.play(agent)
    agent.model.requests.clear()
    agent.model.policy = lambda request: "Done-again."
    agent.terminal("Go on.", until="Done-again.", linger=2, resume=True)
    resumed = max(agent.model.requests, key=lambda request: request.tokens)
    assert "All-is-done." in resumed.text
    assert resumed.body.get("service_tier") != "priority"


@pytest.mark.thorough
@pytest.mark.agent("codex")
def test_only_a_version_that_picks_the_tier_earns_credit(agent):
    SCENARIO.prepare(agent)
    agent.box.te("setup", "--yes")
    (untreated,) = SCENARIO.play(agent)
    SCENARIO.turn_on(agent)
    SCENARIO.play(agent)
    agent.box.te("sync")
    credited = [line["name"] for line in agent.box.te_json("savings")["mechanisms"]]
    assert ("fast_tier" in credited) == (untreated.body.get("service_tier") == "priority")


def test_notify_says_once_what_it_cost_and_off_writes_the_setting(box):
    assert "Fast" not in fast_session(box, "asked-for", model="gpt-5.5")
    told = fast_session(box, "one")
    usage = Usage(input=100_000, output=100)
    fast, usual = (Prices().cost("gpt-6-sol", usage, tier=tier).usd for tier in ("priority", ""))
    assert f"${fast - usual:.2f}" in told
    assert "config set fast_tier=off" in told
    assert ranked(box)["saving_usd"]["mid"] == pytest.approx(fast - usual)
    assert "Fast" not in fast_session(box, "two")
    assert not (box.repo / ".codex").exists()
    box.te("tune", "--apply", "fast_tier")
    assert 'service_tier = "default"' in (box.repo / ".codex/config.toml").read_text()
    box.te("config", "set", "fast_tier=leave")
    assert not (box.repo / ".codex").exists()


@pytest.mark.parametrize("own", ['service_tier = "fast"', "features.fast_mode = true"])
def test_the_users_own_choice_is_left_alone(box, own):
    box.write(box.home / ".codex/config.toml", own + "\n")
    assert "Fast" not in fast_session(box, "one")
    assert "own value" in ranked(box)["unavailable"]
    assert "your own value" in box.te("config", "set", "fast_tier=off").stdout
    assert not (box.repo / ".codex").exists()
