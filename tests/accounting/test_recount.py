"""Costs that an earlier release stored are read again: corrected, and never lost or doubled."""

import pytest
from attrs import evolve

from support.bench import shell
from te_core import Request, Source, Usage
from te_core.store import rollups
from te_core.store.migrate import MIGRATIONS

MIGRATION = (MIGRATIONS / "2/recounts.sql").read_text("utf-8")


def upgrade(bench):
    bench.runtime.store.execute(MIGRATION[MIGRATION.index("INSERT") :])


def read_better(bench):
    """Today's reader sees a tier, and gives requests other ids."""
    for records in bench.agent.records.values():
        records[:] = [
            evolve(r, id=f"new-{r.id}", tier="fast") if isinstance(r, Request) else r
            for r in records
        ]


def spent(bench):
    report = bench.te_json("report")
    assert report["lean"]["baseline_usd"] == report["cost_usd"]
    return report["totals"]["requests"], pytest.approx(report["cost_usd"], abs=1e-5)


def learned(bench):
    tables = ("fact_evidence", "green_turns", "tool_evidence", "turns")
    return [list(map(tuple, bench.runtime.store.rows(f"SELECT * FROM {t}"))) for t in tables]


def fork(bench):
    copied = list(bench.agent.records[bench.session_id])
    bench.start(source=Source.FORK)
    bench.log(*copied)
    bench.prompt()
    bench.request()
    bench.end()


def test_a_job_corrects_the_bill_and_the_savings_and_nothing_is_learned_twice(bench):
    bench.session(shell("pytest", "1 passed"), shell("ls"))
    fork(bench)
    usd, before = bench.te_json("report")["cost_usd"], learned(bench)
    bill = bench.te_json("savings")["bill"]["usd"]
    upgrade(bench)
    read_better(bench)
    assert "`te sync` corrects them" in bench.te("report").stderr
    bench.start(bench.session_id, source=Source.RESUME)
    assert spent(bench) == (4, usd)  # no hook does it

    bench.run_jobs("recount")
    assert spent(bench) == (4, 2 * usd)
    assert bench.te_json("savings")["bill"]["usd"] == pytest.approx(2 * bill, abs=1e-5)
    assert learned(bench) == before
    assert not bench.te("report").stderr
    bench.request()
    bench.end()
    assert spent(bench)[0] == 5


def test_what_a_log_has_gained_since_is_left_to_the_next_ingest(bench):
    bench.session(shell("ls"))
    usd = bench.te_json("report")["cost_usd"]
    upgrade(bench)
    read_better(bench)
    bench.start(bench.session_id, source=Source.RESUME)
    bench.prompt()
    bench.request()
    bench.run_jobs("recount")
    assert spent(bench) == (2, 2 * usd)
    bench.end()
    assert spent(bench) == (3, 2.5 * usd)
    assert bench.ctx.session.prompts == 2


@pytest.mark.parametrize("left", [None, 0, 2])
def test_a_log_that_is_gone_or_shorter_keeps_its_totals(bench, left):
    bench.session(shell("ls"), shell("ls"))
    usd = bench.te_json("report")["cost_usd"]
    upgrade(bench)
    read_better(bench)
    if left is None:
        bench.agent.records.clear()
    else:
        del bench.agent.records[bench.session_id][left:]
    bench.start()
    bench.run_jobs("recount")
    assert spent(bench) == (3, usd)


def test_without_a_log_stored_requests_still_get_their_long_context_rate(bench):
    bench.start()
    for size in (100_000, 300_000):
        bench.log(Request(id=str(size), at=bench.now, model="gpt-5.5", usage=Usage(size)))
    bench.end()
    bench.runtime.store.execute("DELETE FROM spending WHERE above")
    bench.runtime.store.execute("UPDATE spending SET input = 400000, requests = 2, hour = 0")
    bench.agent.records.clear()
    upgrade(bench)
    bench.te("sync")
    assert spent(bench) == (2, 3.5)


@pytest.mark.parametrize("forgotten", ["session = 1", "1"])
def test_a_fork_does_not_take_over_steps_whose_marks_were_dropped(bench, forgotten):
    bench.session(shell("ls"))
    fork(bench)
    bench.runtime.store.execute(f"DELETE FROM seen WHERE {forgotten}")
    upgrade(bench)
    bench.te("sync")
    assert spent(bench)[0] == 3


def test_a_session_that_was_resumed_after_its_roll_up_counts_only_its_new_part(bench, monkeypatch):
    monkeypatch.setattr(rollups, "KEPT_A_REPOSITORY", 0)
    monkeypatch.setattr(rollups, "KEPT_SESSIONS", 0)
    bench.session()
    bench.now += 40 * 86400
    bench.te("sync")
    bench.start(bench.session_id, source=Source.RESUME)
    bench.request()
    bench.end()
    assert bench.runtime.store.value("SELECT sum(members) FROM sessions") == 1
    upgrade(bench)
    read_better(bench)
    bench.te("sync")
    assert bench.te_json("report")["totals"]["requests"] == 2
