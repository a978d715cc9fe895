"""Old sessions pass into monthly totals, and no figure changes for it."""

import pytest
from attrs import evolve

from safety.test_surroundings import CHART, FullAgent, requests
from support.bench import MODEL, shell, use
from te_core import Source, hookimpl
from te_core.mechanisms.facts.tables import learned_from
from te_core.store import rollups

DAY = 86400
DROPPED = {"turns", "messages", "replacements", "slots", "meters", "charges", "turn_costs"}
DROPPED |= {"damage", "starts", "limit_readings"}


class DatedAgent(FullAgent):
    @hookimpl
    def te_locate(self, session_id):
        log = super().te_locate(session_id)
        times = [step.at for step in self.records.get(session_id, ()) if hasattr(step, "at")]
        return log and evolve(log, started=min(times, default=0))


@pytest.fixture
def bench(bench, monkeypatch):
    """Nine sessions over two months, each with a model call of ours. Two are to be kept."""
    bench.use_agent(DatedAgent())
    bench.agent.cwd, bench.items = str(bench.repo), [CHART]
    bench.set(loopguard="off", microskills="off", toolprune_quiet_minutes=0)
    for number in range(9):
        bench.session(shell("ls") if number else use("Chart"))
        bench.now += 3 * DAY * (number % 2)
        for session in (bench.ctx.session.id, None):
            values = (bench.ctx.repo.key, session, bench.now, MODEL)
            sql = "INSERT INTO overhead VALUES (?, 'fake', ?, ?, 'judge', ?, 9, 8, 7, 6, 50, 0, 0)"
            bench.runtime.store.execute(sql, *values)
        bench.now += 20 * DAY * (number == 2)
    monkeypatch.setattr(rollups, "KEPT_A_REPOSITORY", 1)
    monkeypatch.setattr(rollups, "KEPT_SESSIONS", 2)
    return bench


def age(bench):
    bench.now += 40 * DAY
    bench.runtime.store.execute("DELETE FROM green_turns")  # as if newer ones had displaced them
    bench.te("sync")


def single(bench):
    return bench.runtime.store.value("SELECT count(*) FROM sessions WHERE members ISNULL")


def figures(bench):
    report, status = bench.te_json("report"), bench.te_json("status")
    same = ("sessions", "totals", "cost_usd", "by_day", "by_model", "by_repository")
    shares = report["causes"] | report["overlapping"] | report["results_by_tool"]
    exact = [report[name] for name in same], status["sessions"], status["savings"]
    return exact, shares


def test_totals_stay_as_they_were_and_a_tool_that_was_used_stays_unpruned(bench):
    exact, shares = figures(bench)
    age(bench)
    assert single(bench) == 2
    assert figures(bench) == (exact, pytest.approx(shares))
    for _ in range(5):
        bench.session(shell("ls"))
    age(bench)
    assert (single(bench), requests(bench)) == (2, 28)
    assert not (bench.repo / ".fake/settings.json").exists()


@pytest.mark.parametrize("ids", [100, 0])
def test_a_rolled_up_log_counts_once_when_it_is_imported_or_resumed(bench, monkeypatch, ids):
    monkeypatch.setattr(rollups, "KEPT_IDS", ids)
    age(bench)
    assert bench.runtime.store.value("SELECT count(*) FROM rolled_up") == min(ids, 7)
    bench.te("history", "import")
    assert (single(bench), requests(bench)) == (2, 18)

    first = next(iter(bench.agent.records))
    for total in (19, 20):
        bench.start(first, source=Source.RESUME)
        bench.request()
        bench.end()
        assert requests(bench) == total


def test_every_command_still_counts_the_rolled_up_sessions(bench):
    store, repo = bench.runtime.store, bench.ctx.repo.key
    store.execute("INSERT INTO fact_evidence SELECT id, NULL, 1 FROM sessions")
    saved = bench.te("savings").stdout
    age(bench)
    assert bench.te("savings").stdout == saved
    assert bench.te_json("repos")["repos"][0]["sessions"] == {"fake": 9}
    assert learned_from(store, repo) == 9
    assert " on, 3 sessions" in bench.te("report", "--by", "session").stdout


def test_an_old_log_that_was_never_counted_is_still_imported(bench):
    age(bench)
    now, bench.session_id = bench.now, "missed"
    bench.now -= 70 * DAY
    bench.request()
    bench.now = now
    bench.te("history", "import")
    assert requests(bench) == 19


def test_a_session_stays_while_it_is_recent_or_still_learned_from(bench):
    store = bench.runtime.store
    rollups.roll_up(store, idle_since=0)
    assert single(bench) == 9
    store.execute("INSERT INTO draws SELECT min(id), 0.5 FROM sessions")
    age(bench)
    assert single(bench) == 3


def test_roll_ups_move_and_are_erased_with_their_repository(bench):
    age(bench)
    (bench.repo / ".git/config").write_text('[remote "origin"]\nurl = https://example.com/a/b\n')
    bench.te("repos", "migrate")
    assert requests(bench) == 18
    bench.te("repos", "forget", "--yes")
    assert not bench.runtime.store.value("SELECT count(*) FROM rolled_up")
    bench.te("history", "import")
    assert requests(bench) == 18


def test_every_table_of_sessions_has_its_fate(bench):
    sql = (
        "SELECT t.name FROM sqlite_master t JOIN pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND c.name = 'session'"
    )
    tables = {row[0] for row in bench.runtime.store.rows(sql)}
    assert tables == {*rollups.HOLDERS, *rollups.MERGES, *DROPPED}
