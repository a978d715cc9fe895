"""Every sum of the ledger costs what its requests do one by one."""

import csv
import json

import pytest
from attrs import evolve

from te_core import Request, Usage
from te_core.store import rollups

SHORT = Usage(input=100_000, output=1000)
LONG = Usage(input=300_000, output=1000)
# gpt-5.5 is $5 and $30 a million, and past 272k tokens $10 and $45. Opus 4.6 is $5 and $25.
PRICED = [
    ("gpt-5.5", SHORT, {}, 0.53),
    ("gpt-5.5", SHORT, {}, 0.53),
    ("gpt-5.5", SHORT, {"count": 0}, 0.53),
    ("gpt-5.5", LONG, {}, 3.045),
    ("gpt-5.5", LONG, {"count": 3}, 1.53),
    ("gpt-5.5", SHORT, {"tier": "flex"}, 0.265),
    ("gpt-5.5", SHORT, {"logged_usd": 9.0}, 0.53),
    ("claude-opus-4-6", SHORT, {"region": "us"}, 0.5775),
    ("claude-opus-4-6", SHORT, {"searches": 3}, 0.555),
    ("nova-9", SHORT, {"logged_usd": 0.07}, 0.07),
    ("nova-9", SHORT, {"logged_usd": float("nan")}, 0.212),
]
WHOLE, ESTIMATED = sum(row[-1] for row in PRICED), 0.212


def ingest(bench, rows=PRICED):
    bench.start()
    for number, (model, usage, attributes, _) in enumerate(rows):
        request = Request(id=f"{bench.session_id}-{number}", at=bench.now, model=model, usage=usage)
        bench.log(evolve(request, **attributes))
    bench.end()


def test_the_report_the_status_and_the_replay_agree_on_the_bill(bench):
    ingest(bench)
    report = bench.te_json("report")
    assert (report["cost_usd"], report["estimated_usd"]) == pytest.approx((WHOLE, ESTIMATED))
    assert report["lean"]["baseline_usd"] == report["cost_usd"]
    assert bench.te_json("status")["cost_usd"] == pytest.approx(WHOLE)
    assert sum(report["causes"].values()) == pytest.approx(1)
    rows = list(csv.DictReader(bench.te("report", "--csv").stdout.splitlines()))
    assert sorted(row["model"] for row in rows) == ["claude-opus-4-6", "gpt-5.5", "nova-9"]


def test_output_and_searches_are_causes_at_their_own_rates(bench):
    ingest(bench, [("gpt-5.5", LONG, {"searches": 2}, None)])
    expected = {"prefix": 3 / 3.065, "output": 0.045 / 3.065, "searches": 0.02 / 3.065}
    assert bench.te_json("report")["causes"] == pytest.approx(expected)


def test_a_roll_up_keeps_the_bill_and_a_corrected_price_corrects_it(bench, monkeypatch):
    monkeypatch.setattr(rollups, "KEPT_A_REPOSITORY", 0)
    monkeypatch.setattr(rollups, "KEPT_SESSIONS", 0)
    ingest(bench)
    ingest(bench)
    bench.now += 40 * 86400
    bench.te("sync")
    assert bench.runtime.store.value("SELECT sum(members) FROM sessions") == 2
    assert bench.te_json("report")["cost_usd"] == pytest.approx(2 * WHOLE)

    prices = {"nova-9": {"usd": {"input": 10, "output": 0}}}
    (bench.root.path / "prices.json").write_text(json.dumps(prices))
    report = bench.te_json("report")
    assert report["cost_usd"] == pytest.approx(2 * (WHOLE - 0.07 - ESTIMATED + 2))
    assert report["estimated_usd"] == 0


@pytest.mark.parametrize("command", ["report", "simulate", "savings", "status"])
def test_an_estimate_is_marked_with_how_to_correct_it_and_a_logged_cost_is_none(bench, command):
    ingest(bench, PRICED[:-1])
    assert "prices.json" not in bench.te(command).stdout
    ingest(bench, PRICED[-1:])
    assert "$0.21 is an estimate" in " ".join(bench.te(command).stdout.split())
    assert "prices.json" in bench.te(command).stdout
    assert bench.te_json(command)["estimated_usd"] == pytest.approx(ESTIMATED)
