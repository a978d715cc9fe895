"""Savings from sessions whose every request is known, against sums worked out by hand."""

import itertools

import pytest

from support.bench import MODEL, FakeAgent, shell
from support.schemas import validated
from te_core import (
    Call,
    Capability,
    Catalog,
    CatalogItem,
    Compaction,
    EventKind,
    ItemKind,
    Request,
    Usage,
    hookimpl,
)
from te_core.accounting import tables
from te_core.accounting.starts import of_session
from te_core.model import Purpose, Source, ToolKind

READ, WRITE, OUTPUT = 0.1, 1.25, 5
TESTS_PASS = "\n".join(
    [
        "============================= test session starts ==============================",
        *(f"tests/test_app.py::test_case_{n} PASSED [ 50%]" for n in range(200)),
        "============================= 200 passed in 0.52s ==============================",
    ]
)
_ids = itertools.count()


class Compacting(FakeAgent):
    capabilities = (*FakeAgent.capabilities, Capability.BUDGET)


class Bridged(FakeAgent):
    name = "bridged"
    capabilities = (
        Capability.PRUNE_BY_PLAN,
        Capability.BUDGET,
        Capability.MASK_HISTORY,
        Capability.GAUGE_TOOL,
        Capability.RESEARCH_SUBAGENT,
    )
    te_budget_entries = te_settings_file = te_prune_entries = None


def request(bench, context, cached, **more):
    bench.now += 1
    usage = Usage(cache_read=cached, cache_write=context - cached, output=10)
    bench.log(Request(id=f"r{next(_ids)}", at=bench.now, model=MODEL, usage=usage, **more))


def requests(bench, *sizes, cached=0):
    for size in sizes:
        request(bench, size, cached)
        cached = size


def run(bench, command, output="ok", agent=""):
    """A call, logged as the model saw it. Returns how many tokens shorter that was."""
    answer = bench.send(EventKind.CALL, call=shell(command, output, agent=agent))
    seen = answer.replacement or output
    bench.log(shell(command, seen, at=bench.now, agent=agent))
    return (len(output) - len(seen)) / 4


def inject(bench, kind, tokens, withheld=False):
    row = (bench.ctx.session.id, 1, bench.now + 0.5, "model", kind, tokens, withheld)
    bench.runtime.store.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", *row)


def compact(bench):
    bench.log(Compaction(id=f"c{next(_ids)}", at=bench.now))
    bench.send(EventKind.START, source=Source.COMPACT)


def begin(bench, **settings):
    bench.set(**settings)
    bench.te("sync")
    bench.start()
    bench.prompt()


def lines(bench):
    bench.end()
    found = validated("savings", bench.te_json("savings"))
    return {
        line["name"]: {k: v and v["effective"] for k, v in line.items() if k != "name"}
        for line in found["mechanisms"]
    }


def test_with_nothing_to_say_status_has_no_line_and_savings_says_so(bench):
    assert "nothing to count" in bench.te("savings").stdout
    bench.session(shell("ls"))
    assert "neither saved nor added" in bench.te("savings").stdout
    assert "savings" not in bench.te("status").stdout
    assert validated("status", bench.te_json("status"))["savings"] is None


def test_pruning_is_credited_at_the_price_that_the_prefix_had_and_only_once_applied(bench):
    bench.items = [CatalogItem(name="Unused", kind=ItemKind.TOOL, tokens=1000)]
    bench.session()
    bench.te("toolprune", "apply", "Unused")
    begin(bench)
    requests(bench, 9000, 9500, 10_000)
    request(bench, 10_500, cached=0)
    assert lines(bench)["pruning"]["net"] == pytest.approx(1000 * (2 * WRITE + 2 * READ), rel=1e-3)
    found, status = bench.te_json("savings"), validated("status", bench.te_json("status"))
    bill, net = found["bill"], found["net"]
    assert (bill["basis"], net["basis"]) == ("measured", "modelled")
    assert bill["effective"] == pytest.approx(status["totals"]["effective"])
    assert net["share"] == pytest.approx(net["effective"] / (bill["effective"] + net["effective"]))
    assert status["savings"]["share"] == pytest.approx(net["share"])
    assert "net saving of $0.01 (8.4%" in bench.te("status").stdout.splitlines()[-1]


def test_an_injection_costs_until_a_compaction_and_a_loss_shows_as_one(bench):
    begin(bench)
    inject(bench, "facts", 100)
    inject(bench, "redirect", 5000, withheld=True)
    requests(bench, 9000, 9500, 10_000)
    compact(bench)
    requests(bench, 9200, 9300)
    cost = pytest.approx(100 * (WRITE + 2 * READ))
    found = lines(bench)
    assert list(found) == ["facts"]
    assert (found["facts"]["saved"], found["facts"]["added"]) == (None, cost)
    assert bench.te_json("savings")["net"]["share"] < 0
    assert "Net loss" in bench.te("savings").stdout
    assert "net loss" in bench.te("status").stdout


def test_model_calls_are_measured_and_part_of_the_bill(bench):
    bench.session(shell("ls"))
    before = bench.te_json("savings")["bill"]["effective"]
    row = (bench.ctx.repo.key, "fake", None, bench.now, "judge", MODEL, 400, 0, 0, 20, 500)
    bench.runtime.store.execute(f"INSERT INTO overhead VALUES ({', '.join('?' * 11)}, 0, 0)", *row)
    found = bench.te_json("savings")
    [line] = found["mechanisms"]
    assert (line["name"], line["net"]["effective"]) == ("loopguard", -500)
    assert line["net"]["basis"] == "measured"
    assert found["bill"]["effective"] == before + 500
    assert bench.te_json("status")["savings"]["share"] == pytest.approx(-500 / before)


def test_a_shortened_result_saves_in_each_later_request_however_often_it_is_ingested(bench):
    begin(bench, compact="on")
    requests(bench, 9000)
    cut = run(bench, "pytest -v", TESTS_PASS)
    request(bench, 9100, 9000)
    bench.stop()
    bench.te("sync")
    bench.prompt()
    requests(bench, 9200, 9300, cached=9100)
    assert cut > 1000
    assert lines(bench)["shortening"]["net"] == pytest.approx(cut * (WRITE + 2 * READ), abs=1)


def test_a_subagents_shortened_result_saves_nothing_in_the_main_conversation(bench):
    begin(bench, compact="on")
    requests(bench, 9000)
    request(bench, 5000, 0, agent="a")
    cut = run(bench, "pytest -v", TESTS_PASS, agent="a")
    request(bench, 5100, 5000, agent="a")
    requests(bench, 9200, 9300, 9400, cached=9000)
    assert lines(bench)["shortening"]["net"] == pytest.approx(cut * WRITE, abs=1)


def test_asking_for_the_original_turns_shortening_into_a_loss(bench):
    begin(bench, compact="on")
    requests(bench, 9000)
    run(bench, "pytest -v", TESTS_PASS)
    request(bench, 9100, 9000)
    bench.log(shell(bench.ctx.command("expand 0123abcd"), TESTS_PASS, at=bench.now))
    requests(bench, 11_500, 11_600, cached=9100)
    assert lines(bench)["shortening"]["net"] < -(9100 * READ + 10 * OUTPUT)


def compacted_session(bench, before, later):
    requests(bench, 20_000, before)
    compact(bench)
    requests(bench, *later, cached=20_000)
    return lines(bench).get("budget")


@pytest.mark.parametrize(("budget", "before"), [("off", 98_000), (100_000, 40_000)])
def test_a_compaction_that_no_budget_of_ours_caused_earns_nothing(bench, budget, before):
    bench.use_agent(Compacting())
    begin(bench, context_budget=budget)
    assert compacted_session(bench, before, [25_000] * 30) is None


def test_a_budget_that_the_users_own_value_overrides_earns_nothing(bench):
    bench.use_agent(Compacting())
    (bench.repo / ".fake").mkdir()
    (bench.repo / ".fake/settings.json").write_text('{"compactAt": 99000}')
    begin(bench, context_budget=100_000)
    assert compacted_session(bench, 98_000, [25_000] * 30) is None


@pytest.mark.parametrize(("later", "pays"), [(2, False), (40, True)])
def test_a_budgets_compaction_pays_only_if_the_session_goes_on(bench, later, pays):
    bench.use_agent(Compacting())
    begin(bench, context_budget=100_000)
    line = compacted_session(bench, 98_000, [25_000] * later)
    # Until the last, each request reads 73,000 tokens fewer. The first also writes 5,000.
    assert line["saved"] == pytest.approx(73_000 * READ * later - 5000 * (WRITE - READ), rel=0.01)
    assert (line["net"] > 0) == pays


def test_a_budget_gets_no_credit_for_a_context_that_the_agent_would_not_have_kept(bench):
    bench.use_agent(Compacting())
    begin(bench, context_budget=140_000)
    # Left alone, the agent would have compacted a few requests later.
    line = compacted_session(bench, 138_000, [25_000, 45_000, *[70_000] * 200])
    assert line["net"] < 0


def test_a_logged_summary_request_is_charged_to_the_budget_as_it_was_paid(bench):
    bench.use_agent(Compacting())
    begin(bench, context_budget=100_000)
    requests(bench, 20_000, 98_000)
    request(bench, 98_000, cached=0, purpose=Purpose.COMPACTION)
    compact(bench)
    request(bench, 25_000, cached=20_000)
    assert lines(bench)["budget"]["added"] == pytest.approx(98_000 * WRITE + 10 * OUTPUT, rel=1e-3)


def test_the_rework_that_the_log_shows_is_charged_to_the_budget(bench):
    def net(second_command):
        begin(bench, context_budget=100_000)
        requests(bench, 20_000)
        run(bench, "cat app.py", "x" * 40_000)
        requests(bench, 30_000, 98_000, cached=20_000)
        compact(bench)
        requests(bench, 25_000, cached=20_000)
        run(bench, second_command, "x" * 40_000)
        requests(bench, *[35_000] * 10, cached=25_000)
        return lines(bench)["budget"]["net"]

    bench.use_agent(Compacting())
    fresh = net("cat other.py")
    again = net("cat app.py") - fresh
    one_request = 98_000 * READ + 10 * OUTPUT
    assert fresh - again == pytest.approx(10_000 * (WRITE + 9 * READ) + one_request, rel=0.01)


def test_an_agent_with_a_large_window_is_not_taken_to_compact_early(bench):
    class Roomy(Compacting):
        @hookimpl
        def te_compacts_at(self):
            return 900_000

    bench.use_agent(Roomy())
    begin(bench, context_budget=140_000)
    line = compacted_session(bench, 138_000, [25_000, 45_000, *[70_000] * 200])
    assert line["saved"] == pytest.approx(113_000 * READ * 202, rel=0.01)


def test_pruning_that_the_agent_ignores_earns_nothing_and_is_taken_out(bench):
    def offer(**sizes):
        return [CatalogItem(name=n, kind=ItemKind.TOOL, tokens=size) for n, size in sizes.items()]

    bench.items = offer(Denied=3000, Hidden=100)
    bench.session()
    bench.te("toolprune", "apply", "Denied", "Hidden")
    bench.items = ()
    begin(bench)
    bench.log(Catalog(items=tuple(offer(Denied=5000)), sent=True))
    requests(bench, 9000)
    assert lines(bench)["pruning"]["net"] == pytest.approx((100 - 2000) * WRITE)
    assert not (bench.repo / ".fake/settings.json").exists()
    assert ["taken out" in bench.session().for_person for _ in range(2)] == [True, False]


def masked_session(bench, idle=4000, masking="on"):
    """A batch takes 60,000 tokens out, just as a result of 5,000 comes in."""
    bench.use_agent(Bridged())
    begin(bench, masking=masking)
    requests(bench, 10_000, 100_000)
    run(bench, "cat notes.txt", "x" * 20_000)
    bench.now += idle
    request(bench, 45_010, cached=0)
    requests(bench, 46_000, 47_000, cached=45_010)
    return lines(bench).get("masking")


def test_a_context_that_shrinks_with_no_break_was_not_cleared(bench):
    assert masked_session(bench, idle=0) is None


def test_masking_does_not_pay_for_a_cache_that_had_expired(bench):
    line = masked_session(bench, idle=4000)
    assert line["added"] == 0
    assert line["saved"] == pytest.approx(60_000 * (WRITE + 2 * READ), rel=1e-3)


def test_a_context_that_shrinks_with_masking_off_earns_nothing(bench):
    assert masked_session(bench, masking="off") is None


def test_masking_gets_no_credit_for_a_context_that_the_agent_would_not_have_kept(bench):
    bench.use_agent(Bridged())
    begin(bench, masking="on")
    requests(bench, 10_000)
    for _ in range(20):
        bench.now += 4000
        requests(bench, *range(40_000, 100_001, 5000), cached=10_000)
    # Unchecked, the cuts would add up to a context of over a million tokens.
    assert lines(bench)["masking"]["net"] < bench.te_json("savings")["bill"]["effective"]


def test_research_costs_its_listing_in_each_request_of_the_main_conversation(bench):
    bench.use_agent(Bridged())
    begin(bench, research="on")
    [terms] = of_session(bench.runtime.store, bench.ctx.session.id)
    requests(bench, 9000, 9500, 10_000)
    request(bench, 5000, 0, agent="a")
    found, price = lines(bench), WRITE + 2 * READ
    assert 50 < terms.values["research"] < 100
    assert found["research"]["saved"] is None
    assert found["research"]["net"] == pytest.approx(-terms.values["research"] * price, rel=0.01)
    assert found["gauge"]["net"] == pytest.approx(-terms.values["gauge"] * price, rel=0.01)


def test_the_gauge_costs_its_tool_its_advice_and_each_request_that_only_asks_it(bench):
    bench.use_agent(Bridged())
    begin(bench, gauge="advise")
    requests(bench, 9000)
    bench.log(Call(tool="context_status", kind=ToolKind.OTHER, output_chars=200, at=bench.now))
    request(bench, 9060, cached=9000)
    inject(bench, "gauge", 40)
    request(bench, 9500, cached=9060)
    tool, asking = 80 * (WRITE + READ), 9000 * READ + 10 * OUTPUT + 50 * (WRITE + READ)
    assert lines(bench)["gauge"]["added"] == pytest.approx(tool + asking + 40 * WRITE, rel=0.01)


@pytest.mark.parametrize("untreated", [{"holdout": 1}, {"shadow": True}])
def test_an_untreated_session_is_charged_for_nothing_that_its_plan_left_out(bench, untreated):
    bench.use_agent(Bridged())
    begin(bench, masking="on", research="on", gauge="advise", **untreated)
    requests(bench, 10_000, 100_000)
    request(bench, 40_000, cached=10_000)
    assert lines(bench) == {}


def test_what_came_before_our_hooks_is_not_part_of_the_bill(bench):
    bench.session_id = "old"
    requests(bench, 50_000)
    bench.start("old", source=Source.RESUME)
    bench.prompt()
    requests(bench, 1000)
    bench.end()
    assert bench.te_json("savings")["bill"]["effective"] == 1000 * WRITE + 10 * OUTPUT


def test_savings_outlast_the_requests_that_they_came_from(bench):
    begin(bench)
    inject(bench, "facts", 100)
    requests(bench, 9000, 9500)
    before = lines(bench)["facts"]
    tables.roll_up(bench.runtime.store, 0, 0)
    bench.runtime.mechanisms[-1].tidy(bench.ctx)
    bench.start(bench.session_id, source=Source.RESUME)
    requests(bench, 9600)
    assert lines(bench)["facts"] == before
