from pathlib import Path

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from support.conversations import MODEL, Talk, host_with, replayed, tally
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.history import History
from te_core.accounting.meter import MAX_THREADS, CallNote, Meter
from te_core.accounting.notes import note_call
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import Trace
from te_core.config import Settings
from te_core.model import Call, Compaction, Prompt, Purpose, Request, ToolKind, Usage
from te_core.reports.report import SessionCost, build
from te_core.reports.suggestions import advise
from te_core.store.stored_values import from_json, to_json

sizes = st.one_of(st.just(0), st.integers(0, 300_000))
agents = st.sampled_from(["", "", "", "helper"])
any_steps = st.lists(
    st.one_of(
        st.builds(
            Request,
            id=st.just(""),
            at=st.integers(0, 2 * 10**9),
            model=st.sampled_from([MODEL, "gpt-5", "unknown"]),
            usage=st.builds(Usage, sizes, sizes, sizes, sizes, sizes),
            agent=agents,
            purpose=st.sampled_from([Purpose.WORK] * 4 + list(Purpose)),
            count=st.sampled_from([1, 1, 1, 7]),
        ),
        st.builds(
            Call,
            tool=st.sampled_from("ab"),
            kind=st.sampled_from(ToolKind),
            output_chars=sizes,
            agent=agents,
        ),
        st.builds(Prompt, id=st.just(""), at=st.just(0), text=st.text(max_size=9)),
        st.builds(Compaction, id=st.just(""), at=st.just(0), agent=agents),
    ),
    max_size=25,
)
seeded = settings(derandomize=True, max_examples=50, deadline=None)

INPUT = 3e-6  # dollars a token


def report_of(steps, items=None):
    found = tally(steps)
    session = SessionCost(
        agent="a",
        repository="r",
        session_id="s",
        spending=found.spending,
        prefix=found.meter.prefix,
        items=items or {},
    )
    return build([session], Prices())


def test_a_result_is_charged_when_written_and_in_every_later_request():
    talk = Talk(10_000).request().result(1000, ToolKind.READ).request().request().request(20)
    report = report_of(talk.steps)
    assert report.results_by_tool == {"read": pytest.approx((1000 * (1.25 + 0.1 + 0.1)) * INPUT)}
    assert report.causes["prefix"] == pytest.approx((10_000 * (1.25 + 3 * 0.1)) * INPUT)
    assert report.causes["output"] == pytest.approx((100) * INPUT)


def test_a_compaction_ends_the_carrying_of_everything_but_the_prefix():
    talk = Talk(10_000).request().result(50_000).request().compact().request().request()
    report = report_of(talk.steps)
    assert report.causes["tool_results"] == pytest.approx((50_000 * 1.25) * INPUT)
    assert report.causes["other"] == pytest.approx((4000 * (1.25 + 0.1)) * INPUT)


def test_the_prefix_is_split_by_the_sizes_of_its_items():
    report = report_of(Talk(10_000).request().steps, {"Big": 6000, "Small": 1000})
    assert report.shares(report.prefix_items) == pytest.approx(
        {"Big": 0.6, "(not itemised)": 0.3, "Small": 0.1}
    )


def test_a_subagent_has_a_context_of_its_own():
    main = Talk(10_000).request()
    main.steps += Talk(3000, agent="helper").request().result(500).request().steps
    report = report_of(main.request().steps)
    assert report.prefix_items["(subagents' first requests)"] == pytest.approx(3000 * 1.35 * INPUT)
    assert report.causes["tool_results"] == pytest.approx((500 * 1.25) * INPUT)


def test_long_contexts_cold_caches_and_polls_are_counted_beside_the_causes():
    talk = Talk(50_000).request().pause().request().result(0, ToolKind.POLL).request()
    talk.result(150_000).request()
    overlaps = report_of(talk.steps).overlaps
    assert overlaps["cold_cache"] == pytest.approx(50_000 * 1.25 * INPUT)
    assert overlaps["polling"] == pytest.approx(50_000 * 0.1 * INPUT)
    assert overlaps["long_context"] == pytest.approx((150_000 * 1.25 + 5000) / 2 * INPUT)


def test_a_cache_lost_without_a_break_is_not_called_cold():
    assert "cold_cache" not in report_of(Talk().request().pause(5).request().steps).overlaps


def test_requests_known_only_as_a_total_are_counted_and_not_guessed_at():
    total = Request(id="t", at=1, model=MODEL, usage=Usage(900, 0, 0, 20), count=12)
    report = report_of([total])
    assert report.totals.requests == 12
    assert report.cause_shares() == pytest.approx({"output": 0.1, "unsplit": 0.9})


def test_shortening_is_asked_about_long_results_only():
    def saved(chars):
        call = Call(tool="t", kind=ToolKind.OTHER, output_chars=chars)
        return note_call(call, Path("/repo"), lambda *_: 500).saved_chars

    assert (saved(1999), saved(2000)) == (0, 500)


def test_the_meters_state_stays_small_however_many_tools_files_and_subagents():
    talk = Talk()
    for n in range(1500):
        talk.request().result(10, ToolKind.READ, tool=f"tool{n}", paths=(f"/repo/{n}.py",))
        talk.steps += Talk(agent=f"helper{n}").request().steps
    meter = tally(talk.steps).meter
    assert len(meter.threads) == MAX_THREADS
    assert meter.prefix == 20_000
    assert len(to_json(meter)) < 40_000


@seeded
@given(any_steps)
def test_causes_add_up_to_the_cost_of_any_session(steps):
    found = tally(steps)
    amounts = [amount for row in found.spending for amount in row.causes.values()]
    assert all(amount > -1e-6 for amount in amounts)
    assert sum(amounts) == pytest.approx(Trace(found.charges, Prices()).cost.effective)
    assert report_of(steps).totals.effective == pytest.approx(sum(amounts))


@seeded
@given(any_steps, st.integers(0, 25))
def test_a_log_read_in_two_stretches_gives_what_one_reading_does(steps, cut):
    def charges(meter, part):
        return meter.measure(part, Prices(), lambda call: CallNote(call.output_chars // 2))[0]

    meter = Meter()
    early = charges(meter, steps[:cut])
    assert early + charges(from_json(to_json(meter), Meter), steps[cut:]) == charges(Meter(), steps)


@seeded
@given(any_steps, sizes, sizes)
def test_any_session_replays_to_its_logged_cost_and_never_below_nothing(steps, cut, budget):
    trace = Trace(tally(steps, shortened=0.9).charges, Prices())
    assert replayed(trace, Assumptions()).cost == trace.cost.effective
    smaller = replayed(trace, Assumptions().with_rework(0), toolprune=cut, compact="on").cost
    assert -1e-6 <= smaller <= trace.cost.effective + 1e-6
    assert (
        replayed(trace, Assumptions().with_rework(0), toolprune=cut, context_budget=budget).cost
        >= -1e-6
    )


@pytest.mark.parametrize(
    ("model", "one_hour", "minutes", "cold"),
    [
        ("gpt-5.5", False, 10, True),
        ("gpt-5.6", False, 25, False),
        ("gpt-5.6", False, 35, True),
        (MODEL, True, 50, False),
        (MODEL, True, 70, True),
    ],
)
def test_a_cache_is_cold_only_after_its_own_lifetime(model, one_hour, minutes, cold):
    talk = Talk(model=model).request().result(170_000).request().request()
    talk.pause(minutes * 60).request()
    if one_hour:
        talk.steps[2] = evolve(talk.steps[2], usage=Usage(0, 20_000, 170_000, 0, 170_000))
    assert ("cold_cache" in report_of(talk.steps).overlaps) is cold
    advice = advise([History(host=host_with(), traces=[talk.trace()])], Settings(), Prices())
    assert any(suggestion.name == "cold_cache" for suggestion in advice.suggestions) is cold
