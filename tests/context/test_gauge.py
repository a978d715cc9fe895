import pytest

from support.bench import MODEL, use
from support.schemas import validated
from te_core import Capability, EventKind, Request, Source, Usage, hookimpl
from te_core.mechanisms.context.states import Gauge, State
from te_core.readings import Reading


def grow(bench, *sizes):
    return [bench.call(use(f"tool-{size}"), context=size) for size in sizes]


def told(answers, kind="gauge"):
    return [n.text for answer in answers for n in answer.notices if n.kind == kind]


def reading(bench, *words):
    return validated("context", bench.te_json("context", *words))


@pytest.mark.parametrize("scale", [1, 0.5, 5])
def test_the_states_begin_at_70_100_and_120k_scaled_with_the_limit(scale):
    sizes = (69_998, 70_000, 99_998, 100_000, 119_998, 120_000, 900_000)
    states = [Gauge(int(size * scale), int(140_000 * scale)).state for size in sizes]
    assert states == [list(State)[index] for index in (0, 1, 1, 2, 2, 3, 3)]


def test_the_person_hears_of_each_change_once_and_the_model_hears_nothing(by_file):
    by_file.start()
    answers = grow(by_file, 20_000, 71_000, 69_000, 75_000, 101_000, 105_000, 130_000, 30_000)
    states = [text.split(": ")[2].partition(".")[0] for text in told(answers)]
    assert states == ["caution", "preserve", "restart", "normal"]
    assert not any(a.injections or any(n.urgent for n in a.notices) for a in answers)


def test_under_advise_the_model_gets_one_line_for_each_change(by_file):
    by_file.set(gauge="advise")
    by_file.start()
    lines = [a.for_model for a in grow(by_file, 20_000, 71_000, 75_000, 125_000)]
    assert [bool(line) for line in lines] == [False, True, False, True]
    assert "read only the lines" in lines[1]
    assert "\n" not in lines[3]
    assert "checkpoint" not in lines[3]  # the anchor is off


def test_with_everything_off_no_log_is_read_and_nothing_is_stored(by_file):
    by_file.set(gauge="off")
    by_file.start()
    assert not told(grow(by_file, 130_000))
    assert not by_file.runtime.store.rows("SELECT 1 FROM slots WHERE name LIKE 'context%'")
    assert reading(by_file)["state"] == "restart"


def test_a_size_in_the_event_is_used_and_stands_in_for_a_missing_log(by_plan):
    by_plan.start()
    by_plan.agent.records.clear()
    answer = by_plan.send(EventKind.CALL, call=use("x"), context_tokens=105_000)
    assert "preserve" in answer.for_person
    assert reading(by_plan)["used"] == 105_000


def test_the_command_says_retry_until_a_request_has_finished_and_after_a_compaction(by_file):
    assert "no session" in reading(by_file)["reason"]
    by_file.start()
    assert reading(by_file)["retry"] is True
    grow(by_file, 104_950)
    expected = {"used": 105_000, "remaining": 35_000, "percentUsed": 75.0, "state": "preserve"}
    assert expected.items() <= reading(by_file).items()
    by_file.start(by_file.session_id, source=Source.COMPACT)  # the log has not caught up yet
    assert "retry" in by_file.te("context").stdout
    grow(by_file, 20_000)
    assert "20.1k of 140.0k" in by_file.te("context").stdout


def test_each_of_two_sessions_finds_its_own_gauge(by_file):
    for name, size in (("one", 29_950), ("two", 79_950)):
        by_file.start(name)
        grow(by_file, size)
    assert reading(by_file)["session"] == "two"
    assert "one" in by_file.te("context").stderr
    assert reading(by_file, "--session", "one")["used"] == 30_000
    assert "no session with the id" in by_file.te("context", "--session=three", code=1).output
    by_file.variables["TE_SESSION"] = "one"
    assert reading(by_file)["used"] == 30_000
    del by_file.variables["TE_SESSION"]
    by_file.variables["FAKE_SESSION"] = "one"
    assert reading(by_file)["used"] == 30_000
    by_file.variables["FAKE_SESSION"] = "brand-new"
    assert reading(by_file)["retry"] is True
    by_file.variables["FAKE_SESSION"] = ""  # the shell does not say whose it is
    by_file.stop()
    assert reading(by_file)["session"] == "one"


def come_back(bench, size, idle, model=MODEL, **usage):
    bench.start()
    grow(bench, 15_000)
    bench.log(Request(id=f"r{idle}", at=bench.now, model=model, usage=Usage(3, size, **usage)))
    bench.stop()
    bench.now += idle
    return [bench.start(bench.session_id, source=Source.RESUME), bench.prompt()]


def test_a_cold_return_to_a_large_conversation_is_priced_once(by_file):
    answers = come_back(by_file, 159_000, 600, cache_write=997)
    (text,) = told(answers, "cold_cache")
    # 160,000 tokens written again at $3.75 a million; 15k + 4k + 15k after a compaction.
    assert "after 10 minutes" in text
    assert "about $0.60, against $0.13 after /compact" in text
    assert not any(answer.injections for answer in answers)


@pytest.mark.parametrize(
    ("size", "idle", "usage", "cold"),
    [
        (150_000, 200, {"cache_write": 9}, False),
        (30_000, 9000, {"cache_write": 9}, False),
        (150_000, 900, {"cache_write": 9, "cache_write_1h": 9}, False),
        (150_000, 4000, {"cache_write": 9, "cache_write_1h": 9}, True),
        (150_000, 1500, {"model": "gpt-5.6", "cache_write": 9}, False),
        (150_000, 2000, {"model": "gpt-5.6", "cache_write": 9}, True),
    ],
)
def test_a_small_or_warm_conversation_draws_no_cold_notice(by_file, size, idle, usage, cold):
    assert bool(told(come_back(by_file, size, idle, **usage), "cold_cache")) is cold


def test_where_no_write_is_logged_a_cache_lasts_as_long_as_promised_or_else_an_hour():
    assert [Reading(at=1).has_expired(2000, usual) for usual in (300, 1800)] == [False, True]


def test_an_agent_without_a_switch_has_the_person_told_when_to_compact(no_switch):
    assert "told to /compact" in no_switch.te("config", "set", "context_budget=80000").stdout
    no_switch.start()
    answers = grow(no_switch, 79_000, 81_000, 90_000, 20_000, 85_000)
    assert [len(told([a], "context_budget")) for a in answers] == [0, 1, 0, 0, 1]


def test_a_log_that_cannot_be_read_is_no_error(by_file):
    class Unreadable(type(by_file.agent)):
        @hookimpl
        def te_last_request(self):
            raise PermissionError

    by_file.use_agent(Unreadable())
    by_file.start()
    assert not told(grow(by_file, 130_000))
    assert reading(by_file)["retry"] is True


@pytest.mark.parametrize(
    ("settings", "offered"), [({}, False), ({"gauge": "advise"}, True), ({"research": "on"}, True)]
)
def test_the_gauge_is_a_tool_only_under_advise_or_research(by_plan, settings, offered):
    assert by_plan.host.can(Capability.GAUGE_TOOL)
    by_plan.set(**settings)
    assert by_plan.start().plan.gauge_tool is offered
