import pytest
from attrs import evolve

from support.conversations import MODEL, Talk, host_with, replayed, tally
from te_core.accounting import simulation
from te_core.accounting.assumptions import Assumptions, reworks
from te_core.accounting.compaction import cold_return
from te_core.accounting.history import Cut, History
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import Trace
from te_core.config import Settings, with_values
from te_core.levers import BY_KEY, LEVERS
from te_core.model import CompactionStyle, Purpose, ToolKind
from te_core.reports.suggestions import advise

USUAL = Assumptions()
WEIGHTS = Prices().weights(MODEL)
HOST = host_with()
BUDGET = BY_KEY["context_budget"]
LEAN = with_values(Settings(), {"profile": "lean"})


def simulate(histories, settings, levers, assumptions):
    return simulation.simulate(histories, settings, levers, assumptions, Prices())


def choose_budget(traces):
    own = history(*traces)
    room = own.choice(BUDGET, own.replay(Prices(), with_values(LEAN, {"anchor": "off"}), USUAL))
    return room and own.usual_prefix() + room


def eventful(prefix, result):
    """With a break and a compaction of the agent's own."""
    talk = Talk(prefix).work(12, result, 100).pause().work(5, result, 100)
    return talk.compact().work(6, result, 100).request()


def history(*traces, cut=5000, host=HOST):
    return History(
        host=host, traces=traces, cuts=lambda *_: [None if cut is None else Cut(cut)] * len(traces)
    )


def test_pruning_predicts_the_same_session_run_with_a_smaller_prefix():
    predicted = replayed(eventful(20_000, 3000).trace(), USUAL.with_rework(0), toolprune=8000)
    assert predicted.cost == pytest.approx(eventful(12_000, 3000).cost)


def test_shortening_predicts_the_same_session_run_with_shorter_results():
    predicted = replayed(eventful(20_000, 3000).trace(0.5), USUAL.with_rework(0), compact="on")
    assert predicted.cost == pytest.approx(eventful(20_000, 1500).cost)


def test_a_budget_predicts_an_agent_that_summarises_and_reads_again():
    agent = Talk()
    for _ in range(41):
        if agent.size > 80_000:
            agent.request(output=4000).compact(kept=4000 + 15_000)
            for _ in range(4):
                agent.request()
        agent.request().result(5000)
    predicted = replayed(
        Talk().work(41, 5000).trace(), USUAL.with_rework(15_000), context_budget=80_000
    )
    assert predicted.compactions == 4
    assert predicted.cost == pytest.approx(agent.cost)


def under_a_budget(summarise, kept=0):
    """An agent that compacts at 80,000 tokens, with a summary of 4,000 and no rework."""
    agent = Talk()
    for _ in range(41):
        if agent.size > 80_000:
            summarise(agent)
            agent.request(output=4000).compact(kept=4000 + kept)
        agent.request().result(5000)
    return agent.cost


def predicted_for(talk, **style):
    host = host_with(compaction_styles=(CompactionStyle(**style),))
    assumed = Assumptions(extra_requests=0).with_rework(0)
    return replayed(talk.trace(), assumed, host, context_budget=80_000).cost


def test_a_budget_predicts_an_agent_whose_request_for_a_summary_misses_the_cache():
    predicted = predicted_for(Talk().work(41, 5000), cached=False)
    assert predicted == pytest.approx(under_a_budget(lambda agent: agent.pause(0)))


def test_a_budget_predicts_an_agent_that_summarises_a_transcript_of_cut_results():
    def transcript(agent):
        agent.pause(0).size = (agent.size - agent.prefix - 10_000) // 10

    predicted = predicted_for(Talk().work(41, 5000), cached=False, result_chars=2000, keeps=10_000)
    assert predicted == pytest.approx(under_a_budget(transcript, kept=10_000))


def test_a_budgets_compactions_take_the_place_of_those_that_were_logged_past_it():
    talk = Talk().work(30, 5000).request(output=4000)
    talk.steps[-1] = evolve(talk.steps[-1], purpose=Purpose.COMPACTION)
    talk.compact().work(11, 5000)
    assert predicted_for(talk) == pytest.approx(under_a_budget(lambda _: None))


def test_a_cache_that_a_break_lost_is_lost_without_the_logged_compaction_too():
    warm, cold = (Talk().work(20, 5000).pause(idle).compact().work(3, 5000) for idle in (0, 4000))
    assert predicted_for(cold) > predicted_for(warm) + 30_000


def test_the_style_of_a_compaction_goes_by_the_agents_version():
    old, new = CompactionStyle(cached=False), CompactionStyle(since=(1, 10))
    host = host_with(compaction_styles=(old, new))
    assert [host.info.compaction_style(v) for v in ("1.9.9", "1.10.0-rc1", "")] == [old, new, new]
    own = history(Talk().work(60, 5000).trace(), host=host)
    settings = with_values(Settings(), {"context_budget": 80_000})
    before, after = (
        simulate([evolve(own, version=version)], settings, [BUDGET], USUAL)
        for version in ("1.9.9", "1.10.0")
    )
    assert before.combined.saving.mid < after.combined.saving.mid - 0.1
    assert "past the cache" in before.notes[0]
    assert not after.notes


def test_a_budget_that_the_rework_alone_would_fill_is_not_passed_over_in_silence():
    settings = with_values(Settings(), {"context_budget": 80_000})
    own = history(Talk().work(20, 5000).trace())
    [note] = simulate([own], settings, [BUDGET], USUAL.with_rework(200_000)).notes
    assert "no room" in note


def test_a_budget_too_near_the_prefix_does_not_compact_at_every_request():
    assert (
        replayed(
            Talk(90_000).work(30, 100).trace(), USUAL.with_rework(0), context_budget=80_000
        ).compactions
        == 0
    )


def test_a_compaction_just_before_the_end_shows_as_a_loss():
    trace = Talk().work(14, 5000).trace()
    settings = with_values(Settings(), {"context_budget": 80_000})
    assert simulate([history(trace)], settings, [BUDGET], USUAL).combined.saving.high < 0


def test_levers_together_save_more_than_each_and_less_than_their_sum():
    found = simulate([history(Talk().work(150, 2000).trace(0.3))], LEAN, LEVERS, USUAL)
    alone = [estimate.saving.mid for estimate in found.levers.values()]
    together = found.combined.saving
    assert len(alone) == 3
    assert max(alone) < together.mid < sum(alone)
    assert together.low < together.mid < together.high


def test_a_lever_that_the_agent_lacks_or_the_logs_cannot_size_saves_nothing_and_says_so():
    plain = history(
        Talk().work(150, 2000).trace(0.3), cut=None, host=host_with(capabilities=frozenset())
    )
    found = simulate([plain], LEAN, LEVERS, USUAL)
    assert found.combined.cost == found.baseline
    assert len(found.notes) == sum(lever.setting(LEAN) is not None for lever in LEVERS)


def test_an_agent_gets_one_note_however_many_repositories_it_has():
    each = [history(Talk().work(5, 2000).trace(0.3), cut=cut) for cut in (None, 5000, None)]
    [note] = simulate(each, LEAN, [BY_KEY["toolprune"]], USUAL).notes
    assert note.startswith("No tool sizes are known for some ")


def test_a_budget_below_the_agents_minimum_is_replayed_at_the_minimum():
    own = history(Talk().work(50, 2000).trace(), host=host_with(min_budget=65_000))
    settings = with_values(Settings(), {"context_budget": 40_000})
    assert simulate([own], settings, [BUDGET], USUAL).combined.values == (65_000,)


def test_rework_is_measured_once_there_are_enough_compactions():
    def charges(compactions):
        talk = Talk()
        for _ in range(compactions + 1):
            talk.work(12, 2500, command="cat src/app.py").compact(kept=4000 + 1000)
        return list(reworks(tally(talk.steps).charges))

    assert USUAL.measuring(charges(3)) == USUAL
    found = USUAL.measuring(charges(5) + charges(4))
    assert (found.measured_from, found.rework) == (9, 1000 + 2500)


def test_the_automatic_budget_is_the_largest_that_saves_nearly_the_most():
    trace = Talk().work(300, 1500).trace()

    def saving(budget):
        return trace.cost.usd - replayed(trace, USUAL, context_budget=budget).usd

    chosen, best = choose_budget([trace] * 3), max(map(saving, range(70_000, 200_000, 10_000)))
    assert best > saving(chosen) >= 0.9 * best
    assert all(saving(larger) < 0.9 * best for larger in (chosen + 40_000, chosen * 2))


def test_the_automatic_budget_is_75k_above_the_prefix_until_sessions_show_that_it_does_not_pay():
    just_past = Talk().work(17, 5000).trace()
    assert choose_budget([Talk().work(5, 100).trace()] * 9) == 20_000 + 75_000
    assert choose_budget([just_past] * 2) == 20_000 + 75_000
    assert choose_budget([just_past] * 3) is None
    assert choose_budget([Talk().work(300, 1500).trace()] * 2) == 20_000 + 75_000
    assert choose_budget([Talk(95_000).work(300, 1000).trace()] * 3) >= 150_000


def test_sessions_that_ran_under_a_budget_count_as_they_would_have_gone_without_it():
    talk = Talk()
    for _ in range(2):
        talk.work(22, 2000).compact()
    budgeted = evolve(talk.work(22, 2000).trace(), ran_with={"budget": 70_000})
    assert choose_budget([budgeted] * 3) == choose_budget([Talk().work(66, 2000).trace()] * 3)
    assert choose_budget([budgeted] * 3) != choose_budget([])


def test_a_replay_of_auto_knows_only_the_sessions_that_had_ended():
    def budgets(*calls):
        talks = [Talk(at=day * 86400).work(n, 1500) for day, n in enumerate(calls, 1)]
        own = history(*(talk.trace() for talk in reversed(talks)))
        return BUDGET.values(own, own.replay(Prices(), LEAN, USUAL))[::-1]

    *unproven, fourth = budgets(300, 300, 300, 300)
    assert unproven == [95_000] * 3
    assert 95_000 != fourth == budgets(300, 300, 300, 5)[3]


def test_a_subagent_is_budgeted_too_and_loses_the_history_that_it_inherited():
    parent, child = Talk().request(), Talk(150_000, agent="helper").work(60, 500)
    trace = Trace(tally(parent.steps + child.steps).charges, Prices())
    found = replayed(trace, USUAL, context_budget=100_000)
    assert found.compactions == 1
    assert found.usd < 0.8 * trace.cost.usd


def test_shares_are_of_dollars():
    dear, cheap = (Talk(model=m).request().trace() for m in ("claude-opus-4-5", "claude-haiku-4-5"))
    own = History(host=HOST, traces=[dear, cheap], cuts=lambda *_: [Cut(10_000), Cut(0)])
    found = simulate([own], Settings(), LEVERS, USUAL)
    assert found.combined.saving.mid == pytest.approx(0.5 * 5 / 6)


def test_a_cold_return_to_a_large_conversation_costs_more_than_compacting_or_starting_afresh():
    found = cold_return(200_000, 20_000, one_hour=True)
    ways = (found.afresh, found.compacted, found.compacting + found.compacted, found.cold)
    afresh, compacted, once, cold = map(WEIGHTS.cost, ways)
    assert cold == 400_000
    assert afresh < compacted < once < cold


def test_the_three_largest_changes_are_suggested_and_none_already_made():
    talk = Talk().work(80, 2000).pause().work(80, 2000, kind=ToolKind.READ)
    own = [history(talk.trace(0.3), cut=500)]
    names = [s.name for s in advise(own, Settings(), Prices()).suggestions]
    assert names == ["budget", "shortening", "cold_cache"]
    pruned = [evolve(own[0], pruned_now=True)]
    assert [s.name for s in advise(pruned, LEAN, Prices()).suggestions] == ["cold_cache"]
