from functools import partial
from pathlib import Path

import pytest
from attrs import evolve

from support.bench import FakeAgent, edit, shell
from support.conversations import Talk, host_with
from support.scenarios import NOISE, Scenario
from te_core import CompactionStyle, EventKind, ModelChoice, Source, ToolKind, hookimpl
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.cheaper import model_for
from te_core.accounting.history import History
from te_core.accounting.meter import Tally
from te_core.accounting.notes import note_call, with_marks
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import Trace
from te_core.accounting.simulation import simulate
from te_core.config import Settings, with_values
from te_core.levers import LEVERS

OPUS, SONNET = "claude-opus-5-6", "claude-sonnet-5-6"
HAIKUS = ("claude-haiku-5-5", "claude-haiku-4-5")
FAILING = shell("pytest", "FAILED test_a.py::test_a\n1 failed in 0.1s", 1)


class EditThenWork(Scenario):
    setting, quick = "executor_model=auto", ("claude", "pi")

    def prepare(self, agent):
        agent.model.strict_cache = True
        agent.box.te("config", "set", "extra_steps=0")

    def play(self, agent):
        work = [agent.shell(NOISE.format(n=n)) for n in range(10, 18)]
        return agent.session("Work.", *first_edit(agent), *work, "Done.").requests


SCENARIO = EditThenWork()


def first_edit(agent):
    agent.box.write("a.txt", "one\n")
    return [agent.read("a.txt"), agent.edit("a.txt", "one", "two")]


@pytest.mark.parametrize(
    ("setting", "own", "offered", "expected"),
    [
        ("auto", OPUS, None, SONNET),
        ("auto", f"{OPUS}[1m]", None, SONNET),
        ("auto", f"eu.anthropic.{OPUS}-v1:0", None, f"eu.anthropic.{SONNET}"),
        ("auto", "anthropic/claude-opus-5.6", None, "anthropic/claude-sonnet-5.6"),
        (
            "auto",
            OPUS,
            ["gpt-6-luna", f"us.anthropic.{SONNET}", "claude-sonnet-5-5"],
            "claude-sonnet-5-5",
        ),
        ("auto", OPUS, [OPUS, f"{SONNET}:free"], ""),
        ("auto", "claude-haiku-5-5", None, ""),
        ("auto", "our-own-model", None, ""),
        ("sonnet", OPUS, None, SONNET),
        ("claude-haiku-4-5", OPUS, ["claude-haiku-4.5"], "claude-haiku-4.5"),
        ("claude-haiku-4-5", OPUS, [SONNET], ""),
        ("opus", OPUS, None, ""),
    ],
)
def test_the_model_is_one_that_the_same_provider_has(setting, own, offered, expected):
    assert model_for(setting, own, 0.5, offered, Prices()) == expected


class Routed(FakeAgent):
    @hookimpl
    def te_host(self):
        return evolve(super().te_host(), levers=frozenset({"executor_model"}))


def ask(bench, model=OPUS, size=30_000, planning=False, **choice):
    """The next request's model, and what the person is told."""
    fields = {"model": model, "context_tokens": size, "planning": planning}
    answer = bench.send(EventKind.MODEL, choice=ModelChoice(**choice), **fields)
    return (answer.route.model if answer.route else model), answer.for_person


def begin(bench):
    bench.start()
    bench.prompt()
    assert ask(bench) == (OPUS, "")
    bench.call(edit("a.py"))


@pytest.fixture
def edited(bench):
    bench.use_agent(Routed())
    bench.set(executor_model="auto", gauge="off")
    begin(bench)
    return bench


@pytest.fixture
def handed(edited):
    model, told = ask(edited)
    assert model == SONNET
    assert f"{SONNET} carries on" in told
    assert ask(edited) == (SONNET, "")
    return edited


def test_only_an_edit_of_the_checkout_hands_over(edited):
    edited.start()
    for call in (edit("/home/me/.claude/plans/a.md"), edit("a.py", is_error=True), shell("ls")):
        edited.call(call)
        assert ask(edited) == (OPUS, "")
    edited.call(shell("sed -i s/a/b/ a.py"))
    assert ask(edited)[0] == SONNET


def test_failing_checks_bring_the_persons_model_back_for_the_turn(handed):
    for call in (FAILING, FAILING, shell("pytest", "1 passed in 0.1s"), FAILING, FAILING):
        handed.call(edit("a.py"))
        handed.call(call)
        assert ask(handed)[0] == SONNET
    handed.call(FAILING)
    model, told = ask(handed)
    assert (model, "stuck" in told) == (OPUS, True)
    handed.call(edit("a.py"))
    assert ask(handed)[0] == OPUS
    handed.prompt()
    assert ask(handed)[0] == OPUS
    handed.call(edit("a.py"))
    assert ask(handed)[0] == SONNET


def test_the_loop_guard_brings_it_back(handed):
    for _ in range(10):
        if handed.call(shell("./deploy", "error: no route", 1)).injections:
            break
        assert ask(handed)[0] == SONNET
    assert ask(handed)[0] == OPUS


def test_plan_mode_brings_it_back_until_the_next_edit(handed):
    handed.prompt(planning=True)
    assert ask(handed)[0] == OPUS
    handed.prompt()
    assert ask(handed)[0] == OPUS
    handed.call(edit("a.py"))
    assert ask(handed)[0] == SONNET


@pytest.mark.parametrize("how", [{"picked": True}, {"model": "claude-fable-5"}, {"failed": True}])
def test_a_pick_or_a_failure_ends_it_for_good(handed, how):
    model = how.get("model", OPUS)
    told = ask(handed, **how)[1] + ask(handed, model)[1]
    assert told.count("for good") == 1
    handed.start(handed.session_id, source=Source.RESUME)
    handed.call(edit("a.py"))
    assert ask(handed, model) == (model, "")


def test_a_model_that_failed_rests_for_a_day(handed):
    ask(handed, failed=True)
    begin(handed)
    assert ask(handed) == (OPUS, "")
    handed.now += 25 * 3600
    assert ask(handed)[0] == SONNET


def test_a_model_without_room_is_left(handed):
    assert ask(handed, size=190_000, offered={SONNET: 200_000})[0] == OPUS
    assert ask(handed, size=20_000, offered={SONNET: 200_000})[0] == SONNET


def test_an_executor_that_the_agent_restored_is_not_taken_for_the_persons(handed):
    handed.start(handed.session_id, source=Source.RESUME)
    handed.call(edit("a.py"))
    assert ask(handed, SONNET) == (SONNET, "")
    handed.set(executor_model="off")
    assert [ask(handed, SONNET)[0] for _ in range(2)] == [OPUS, OPUS]


def test_a_fork_does_not_go_down_a_second_time(handed):
    handed.start(source=Source.FORK)
    assert ask(handed, SONNET)[0] == OPUS
    handed.call(edit("a.py"))
    assert ask(handed, SONNET)[0] == SONNET


def test_after_short_sessions_only_a_cold_cache_makes_it_pay(edited):
    for _ in range(3):
        edited.session(edit("a.py"), shell("ls"))
    begin(edited)
    assert ask(edited, size=100_000)[0] == OPUS
    edited.now += 4000
    assert ask(edited, size=100_000)[0] == SONNET


def test_a_logged_write_does_not_shorten_a_cache_that_lasts_half_an_hour(edited):
    own, cheaper = "gpt-6.3-astra", "gpt-6.1-sol"
    for _ in range(3):
        edited.session(edit("a.py"), shell("ls"))
    edited.set(executor_model=cheaper)
    edited.start()
    edited.prompt()
    ask(edited, own)
    edited.call(edit("a.py"))
    edited.now += 360
    assert ask(edited, own, size=100_000)[0] == own
    edited.now += 2000
    assert ask(edited, own, size=100_000)[0] == cheaper


def test_a_held_out_session_keeps_its_model(edited):
    edited.set(holdout=1)
    begin(edited)
    assert ask(edited) == (OPUS, "")


def session(after_edit, at=0):
    talk = Talk(60_000, model=OPUS, at=at + 1).prompt().work(3, 1000)
    return talk.request().result(50, ToolKind.EDIT, paths=("a.py",)).work(after_edit, 1000, 300)


def simulated(*talks, style=None, models=(), **values):
    """`talks` are the oldest first."""
    top, traces = Path("/repo"), []
    note = partial(with_marks, partial(note_call, checkout=top, saved_chars=None), top)
    for talk in reversed(talks):
        (tally := Tally()).add(talk.steps, Prices(), note)
        traces.append(Trace(tally.charges, Prices()))
    styles = (style or CompactionStyle(),)
    host = host_with(levers=frozenset({"executor_model"}), compaction_styles=styles)
    settings = with_values(Settings(), {"executor_model": "auto", "toolprune": "off", **values})
    history = History(host=host, traces=traces, models=models)
    return simulate([history], settings, LEVERS, Assumptions(), Prices()).combined.usd


def test_the_replay_charges_the_new_cache_and_the_extra_steps():
    talk = session(60)
    later = [step.usage for step in talk.steps if hasattr(step, "usage")][4:]
    rewriting = later[0].cache_read * (2.5 - 0.1) / 1e6
    expected = sum(Prices().dollars(SONNET, usage) for usage in later) - rewriting
    assert simulated(talk, extra_steps=0).low == pytest.approx(expected)
    ranged = simulated(talk)
    assert ranged.high == pytest.approx(expected)
    assert ranged.mid == pytest.approx(expected - 0.2 * (expected + rewriting))
    assert ranged.low < ranged.mid


def test_the_replay_hands_over_only_to_a_model_that_the_agent_has():
    unknown = simulated(session(60)).mid
    assert simulated(session(60), models=(OPUS,)).mid == 0
    assert simulated(session(60), models=(OPUS, SONNET)).mid == unknown > 0
    assert simulated(session(60), models=("another-providers",)).mid == unknown


def test_the_replay_knows_only_earlier_sessions_and_not_how_this_one_ends():
    short = [session(2, at=n * 10_000) for n in range(3)]
    assert simulated(*short).high < 0
    assert simulated(*short, session(60, at=50_000)).mid == pytest.approx(simulated(*short).mid)


def test_a_summary_by_the_persons_model_finds_no_cache():
    cheap, own = (
        simulated(session(80), style=CompactionStyle(own_model=flag), context_budget=110_000).mid
        for flag in (False, True)
    )
    assert cheap - own > 0.5


def turn_on(agent):
    agent.box.te("config", "set", "executor_model=auto")
    agent.box.te("--host", agent.name, "setup", "--yes")


def models(run):
    return [request.body["model"] for request in run.requests if request.tools]


@pytest.mark.agent("claude", "pi", "opencode")
def test_the_agent_hands_over_keeps_that_on_resume_and_hands_back(agent):
    turn_on(agent)
    shown = ("--output-format", "stream-json", "--verbose") * (agent.name == "claude")
    run = agent.session("Go.", *first_edit(agent), "Done.", args=shown)
    own, second, executor = models(run)
    assert own == second != executor
    if not getattr(agent, "is_2x", False):  # whose `run` prints no notice
        assert f"{executor} carries on" in run.process.stdout + run.process.stderr
    agent.box.write(
        "test_a.py", "from unittest import *\nclass A(TestCase):\n test = lambda s: 1/0"
    )
    check = agent.shell("python3 -m unittest test_a")
    resumed = agent.session("More.", check, check, check, "Done.", resume=True)
    assert models(resumed) == [executor, executor, executor, own]


@pytest.mark.agent("claude", "pi", "opencode")
def test_a_model_that_does_not_answer_leaves_the_session_whole(agent):
    turn_on(agent)
    agent.model.unknown_models = {SONNET, "claude-sonnet-5-5", *HAIKUS}
    run = agent.session("Go.", *first_edit(agent), agent.shell("touch reached"), "Done.")
    assert len(set(models(run))) == 1
    assert (agent.box.repo / "reached").exists()
    assert "Done." in run.process.stdout


@pytest.mark.agent("claude", "pi", "opencode")
def test_without_the_hook_the_persons_model_goes_on(agent):
    turn_on(agent)
    removal = agent.shell(f"rm {agent.box.state}/bin/te-hook")
    own, _, executor, last = models(agent.session("Go.", *first_edit(agent), removal, "Done."))
    assert own == last != executor


@pytest.mark.thorough
@pytest.mark.agent("claude")
def test_plan_mode_and_a_pick_on_claude_code(agent):
    turn_on(agent)
    own = models(agent.session("Go.", *first_edit(agent), "Done."))[0]
    planning = agent.session("Plan.", "So.", resume=True, args=["--permission-mode", "plan"])
    assert models(planning) == [own]
    assert models(agent.session("Go.", *first_edit(agent), "Done.", resume=True))[-1] != own
    agent.session("/model opus", resume=True)
    assert set(models(agent.session("Go.", *first_edit(agent), "Done.", resume=True))) == {own}


@pytest.mark.thorough
@pytest.mark.agent("opencode")
def test_plan_mode_and_a_pick_on_opencode(agent):
    turn_on(agent)
    own = models(agent.session("Go.", *first_edit(agent), "Done."))[0]
    planning = agent.session(
        "Plan.", agent.read("a.txt"), "So.", resume=True, args=["--agent=plan"]
    )
    assert models(planning) == [own, own]
    args = ["--agent=build", "--model=anthropic/claude-opus-5-5"]
    picked = agent.session("Go.", *first_edit(agent), "Done.", resume=True, args=args)
    assert set(models(picked)) == {"claude-opus-5-5"}
