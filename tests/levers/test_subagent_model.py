import pytest
from attrs import evolve

from support.conversations import Talk, host_with, replayed
from support.scenarios import NOISE, Scenario
from te_core.accounting.assumptions import Assumptions

CHEAP = {"claude-haiku-5-5", "claude-haiku-4-5", "gpt-6.2-sol", "gpt-5.6-luna"}


def explore(agent, **more):
    call = agent.subagent("Look around.", *["explore"] * (agent.name == "opencode"))
    call.input |= more | ({"subagent_type": "Explore"} if agent.name == "claude" else {})
    return call


class Exploring(Scenario):
    setting, quick = "subagent_model=auto", ("claude", "codex")

    def prepare(self, agent):
        if agent.name == "opencode":
            agent.avoid_an_odd_model()
        agent.model.strict_cache = True
        agent.box.te("config", "set", "extra_steps=0")

    def play(self, agent):
        work = [agent.shell(NOISE.format(n=n)) for n in range(10, 18)]
        return agent.session("Work.", explore(agent), *work, "Found.", "Done.").requests


SCENARIO = Exploring()


@pytest.mark.parametrize(
    ("role", "model", "is_moved"),
    [
        ("Explore", "claude-opus-5-6", True),
        ("Plan", "claude-opus-5-6", False),
        ("Explore", "claude-sonnet-5-6", False),
    ],
)
def test_the_replay_moves_only_readers_that_inherit_their_model(role, model, is_moved):
    talk = Talk(model="claude-opus-5-6").work(2, 100)
    own = Talk(model=model, at=talk.at, agent="child").work(10, 3000).steps
    talk.steps += [evolve(step, role=role) if hasattr(step, "role") else step for step in own]
    trace, host = talk.trace(), host_with(reading_subagents=("Explore",))
    after = replayed(trace, Assumptions(), host, subagent_model="auto").usd
    assert (after < trace.cost.usd / 2) if is_moved else (after == trace.cost.usd)


def turn_on(agent, value="auto"):
    if agent.name == "opencode":
        agent.avoid_an_odd_model()
    agent.box.te("--host", agent.name, "setup", "--yes")
    return agent.box.te("--host", agent.name, "config", "set", f"subagent_model={value}").stdout


def models(run):
    return {request.body["model"] for request in run.requests if request.tools}


@pytest.mark.agent("claude", "codex", "opencode")
def test_a_reader_is_moved_after_a_resume_too_unless_its_call_names_a_model(agent):
    turn_on(agent)
    [own] = models(agent.session("Hello", "Hi."))
    [cheap] = models(agent.session("Go.", explore(agent), "Found.", "Done.", resume=True)) - {own}
    assert cheap in CHEAP
    if agent.name == "opencode" and not agent.is_2x:
        return  # its calls cannot name a model
    spelled = {"claude": "opus", "opencode": f"anthropic/{own}"}
    named = explore(agent, model=spelled.get(agent.name, own))
    assert models(agent.session("Go.", named, "Found.", "Done.", resume=True)) == {own}


@pytest.mark.agent("claude", "opencode")
def test_other_subagents_stay_and_a_model_that_fails_is_left(agent):
    turn_on(agent)
    assert len(models(agent.session("Go.", agent.subagent("Edit."), "Edited.", "Done."))) == 1
    agent.model.unknown_models = CHEAP
    assert "Found it." in agent.session("Go.", explore(agent), "Found it.", "Done.").last.tail


@pytest.mark.agent("codex")
def test_codex_gets_no_model_that_it_lacks_and_keeps_the_users_own(agent):
    file = agent.box.repo / ".codex/config.toml"
    assert "lists no such model" in turn_on(agent, "gpt-9-none")
    assert not file.exists() or "subagent" not in file.read_text()
    agent.configure("agents", default_subagent_model="gpt-5.5")
    assert "your own value" in turn_on(agent)
