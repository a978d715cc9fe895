import json

import pytest
from attrs import evolve

from support.bench import FakeAgent, edit, shell
from support.conversations import NOON, Talk
from support.schemas import validated
from te_core import Capability, CatalogItem, Interruption, ItemKind
from te_core.accounting import tables
from te_core.context import PRUNED, Pruned
from te_core.levers import BY_KEY
from te_core.mechanisms.ledger import mechanism
from te_core.mechanisms.ledger.mechanism import Ledger
from te_core.model import Log, Session
from te_core.reports.summary import history_summary


class Capable(FakeAgent):
    capabilities = (*FakeAgent.capabilities, Capability.BUDGET)


class Other(FakeAgent):
    name = "other"


def ingest(bench, talk, session_id=None):
    bench.start(session_id)
    bench.log(*talk.steps)
    bench.end()


def test_a_new_repository_has_spent_nothing(bench):
    assert "0 read, costing $0.00; te's own model calls $0.00 (0.0%)" in bench.te("status").stdout
    assert set(bench.te_json("status")["totals"].values()) == {0}
    report = validated("report", bench.te_json("report"))
    assert (report["sessions"], report["causes"], report["cost_usd"]) == (0, {}, None)
    assert bench.te("report").stdout == "No sessions to report on in sample-app.\n"
    assert (
        validated("simulate", bench.te_json("simulate", "--set", "profile=lean"))["baseline"] == 0
    )


def test_status_prices_each_request_by_its_own_model_and_shows_our_overhead(bench):
    talk = Talk(1000).prompt().request(100)
    talk.model = "gpt-5"
    ingest(bench, talk.request(100))
    ctx = bench.ctx
    sql = "INSERT INTO overhead VALUES (?, ?, NULL, 1, 'judge', 'gpt-5', 250, 0, 0, 0, 250, 0, 0)"
    ctx.store.execute(sql, ctx.repo.key, ctx.host.name)
    assert bench.te_json("status")["totals"] == {
        "requests": 2,
        "input": 0,
        "cache_read": 1000,
        "cache_write": 1100,
        "output": 200,
        "effective": (1250 + 500) + (100 + 100 + 800),
    }
    assert "1 read, costing $0.01; te's own model calls $0.00 (4.6%)" in bench.te("status").stdout
    share = 250 * 1.25 / (1750 * 3 + 1250 * 1.25)
    assert bench.te_json("report")["overlapping"]["plugin_overhead"] == pytest.approx(share)
    causes, _, footnotes = " ".join(bench.te("report").stdout.split()).partition("Dollars are")
    assert "own model calls cost $0.00 on top of the total" in footnotes
    assert "own" not in causes.partition("Counted in the above")[2].split()


def test_a_resumed_session_is_one_session_with_the_causes_of_the_whole(bench):
    talk = Talk().prompt("go").work(5, 1000, 50)
    ingest(bench, talk, "resumed")
    ingest(bench, talk.work(5, 1000, 50), "resumed")
    bench.use_agent(Other())
    ingest(bench, Talk().prompt("go").work(10, 1000, 50))
    whole = bench.te_json("report", "--host", "other")
    bench.use_agent(Capable())
    pieces = bench.te_json("report", "--host", "fake")
    assert (pieces["sessions"], pieces["totals"]) == (1, whole["totals"])
    assert pieces["causes"] == pytest.approx(whole["causes"])


def test_turns_are_costed_and_judged_even_across_two_ingests(bench):
    failing = shell("pytest", "1 failed in 0.1s", exit_code=1)
    bench.start("s")
    for calls in ([shell("ls")], [failing, edit("a.py")], [], [shell("ls")], [failing]):
        bench.prompt()
        for call in calls:
            bench.call(call)
        bench.request()
        if len(bench.ctx.store.rows("SELECT 1 FROM turns")) == 3:
            bench.log(Interruption(id="stop", at=bench.now))
        bench.stop()
    bench.end()
    bench.start("s")
    bench.call(shell("ls"))
    bench.end()
    turns = tables.turns_of(bench.ctx.store, bench.ctx.session.id)
    assert [turn.green for turn in turns] == [True, True, False, False, False]
    assert [turn.requests for turn in turns] == [2, 3, 1, 2, 3]
    spent = bench.te_json("status")["totals"]["effective"]
    assert sum(turn.effective for turn in turns) == pytest.approx(spent)


def test_the_ledger_holds_no_text_of_a_session(bench):
    talk = Talk().prompt("PRIVATE").work(2, 10, command="cat PRIVATE.py", output=0)
    talk.steps += Talk(agent="PRIVATE").work(2, 10).steps
    ingest(bench, talk.result(5, arguments="PRIVATE"))
    for table in ("spending", "meters", "charges", "turn_costs"):
        rows = [tuple(row) for row in bench.ctx.store.rows(f"SELECT * FROM {table}")]
        assert rows
        assert "PRIVATE" not in repr(rows)


def test_a_failing_estimate_of_shortening_costs_no_totals(bench):
    bench.expect_errors = True
    bench.start()
    steps = tuple(Talk().work(3, 1000).steps)
    part = Session(host="fake", log=Log(session_id="s", path=""), steps=steps)
    ledger, ctx = Ledger(lambda *_: 1 // 0), bench.ctx
    ledger.learn(ctx, part, ledger.study(ctx, part), True)
    assert ledger.status(ctx).data["totals"]["requests"] == 3
    assert len(bench.root.last_errors(9)) == 1


def test_rolling_up_drops_old_detail_and_changes_no_figure(bench, monkeypatch):
    for _ in range(6):
        ingest(bench, Talk().prompt().work(10, 400, 30))
    before = bench.te_json("report")
    monkeypatch.setattr(mechanism, "KEPT_CHARGES", 15)
    monkeypatch.setattr(mechanism, "KEPT_TURNS", 3)
    ctx = bench.ctx
    Ledger(lambda *_: 0).tidy(ctx)
    after = bench.te_json("report")
    assert all(after[key] == before[key] for key in ("totals", "causes", "by_session", "by_day"))
    assert ctx.store.value("SELECT count(*) FROM charges") == 20
    assert ctx.store.value("SELECT count(*) FROM turn_costs") == 3
    assert ctx.store.value("SELECT count(*) FROM meters WHERE state != ''") == 2
    assert len(tables.charges_of(ctx.store, ctx.session.id)) == 10


def test_a_corrected_price_corrects_the_past_and_a_bad_one_is_a_warning(bench):
    ingest(bench, Talk(10**6, model="in-house").request())
    assert bench.te_json("report")["cost_usd"] == pytest.approx(2.5)  # the fallback's price
    prices = {"in-house": {"usd": {"input": 2, "cache_write": 4}}, "broken": 1}
    (bench.root.path / "prices.json").write_text(json.dumps(prices))
    report = bench.te_json("report")
    assert (report["cost_usd"], report["totals"]["effective"]) == (4, 2 * 10**6)
    assert report["causes"] == {"prefix": 1}
    assert "broken: expected an object" in bench.te("status").stdout


def test_the_report_covers_this_repositorys_agents_and_with_all_every_repository(bench):
    ingest(bench, Talk().request())
    bench.use_agent(Other())
    ingest(bench, Talk().request())
    bench.repo = bench.home / "elsewhere"
    bench.repo.mkdir()
    ingest(bench, Talk().request())
    bench.repo = bench.home / "sample-app"
    assert {row["name"] for row in bench.te_json("report")["by_agent"]} == {"fake", "other"}
    assert bench.te_json("report", "--host", "other")["sessions"] == 1
    everything = validated("report", bench.te_json("report", "--all"))
    assert [row["name"] for row in everything["by_repository"]] == ["sample-app", "elsewhere"]


def test_since_leaves_out_earlier_days_of_the_same_session(bench):
    ingest(bench, Talk().request().pause(10 * 86400).request().request())
    ingest(bench, Talk().request())
    report = bench.te_json("report", "--since", "2026-03-07")
    assert (report["sessions"], report["totals"]["requests"]) == (1, 2)


def test_pruning_is_modelled_from_the_catalog_and_not_twice(bench):
    bench.items = [CatalogItem(name="Unused", kind=ItemKind.TOOL, tokens=5000)]
    bench.set(toolprune="propose")
    for hour in range(10):
        ingest(bench, Talk(20_000, at=NOON + hour * 3600).prompt().request())
    assert bench.te_json("report")["prefix_items"]["Unused"] == pytest.approx(0.25)
    found = bench.te_json("simulate", "--set", "toolprune=auto")
    assert found["saving"]["mid"] == pytest.approx(0.25 / 2)  # the first five are the evidence
    bench.ctx.save(PRUNED, Pruned(("Unused",), 5000))
    assert bench.te_json("simulate", "--set", "toolprune=auto")["saving"]["mid"] == pytest.approx(
        0.1
    )


def test_the_budget_and_the_summary_come_from_this_repositorys_history(bench):
    bench.use_agent(Capable())
    bench.set(context_budget="auto", shadow=True)
    assert (BY_KEY["context_budget"].wanted(bench.ctx), history_summary(bench.ctx)) == (120_000, [])
    ingest(bench, Talk().prompt().work(400, 400))
    assert 70_000 <= BY_KEY["context_budget"].wanted(bench.ctx) < 120_000
    lean = bench.te_json("simulate", "--set", "profile=lean")["saving"]["mid"]
    summary = "\n".join(history_summary(evolve(bench.ctx, session=None)))
    assert "400 requests" in summary
    assert f"would have saved {lean:.1%}" in summary
    assert "modelled" in summary
    assert "profile=lean" not in summary  # it would add nothing


def test_setup_offers_lean_beside_what_the_present_settings_save(bench):
    bench.use_agent(Capable())
    ingest(bench, Talk().prompt().work(400, 400))
    lean = bench.te_json("simulate", "--set", "profile=lean")["saving"]["mid"]
    summary = "\n".join(history_summary(evolve(bench.ctx, session=None)))
    assert "as it is set now, would have saved 0.0%" in summary
    assert f"profile=lean` would have saved {lean:.1%}" in summary


def test_the_sample_says_that_it_is_one(bench):
    report = validated("report", bench.te_json("report", "--sample"))
    said = bench.te("report", "--sample").stdout
    assert f"{report['lean']['saving']['mid']:.1%}" in said
    assert "SAMPLE" in said
