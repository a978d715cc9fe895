"""A corrupt database is set aside, and what logs or copies hold comes back."""

import json
import sqlite3
from contextlib import closing

import pytest
from attrs import evolve

from safety.harm import spoil_header, spoil_table
from support.bench import FakeAgent, shell
from te_core import CatalogItem, ItemKind, Refusal, Tier, hookimpl
from te_core.runtime import history, recovery
from te_core.runtime.services import Runtime
from te_core.store import Store, is_corrupt


class ListingAgent(FakeAgent):
    cwd = ""

    @hookimpl
    def te_logs(self):
        return [evolve(self.te_locate(name), cwd=self.cwd) for name in self.records]


@pytest.fixture
def worked(bench):
    """Five sessions, after which Chart and Flow are pruned."""
    bench.use_agent(ListingAgent())
    bench.agent.cwd = str(bench.repo)
    bench.expect_errors = True
    bench.set(toolprune_quiet_minutes=0)
    bench.items = [
        CatalogItem(name=name, kind=ItemKind.TOOL, tokens=500, tier=tier)
        for name, tier in (("sh", Tier.NEVER), ("Chart", Tier.STANDARD), ("Flow", Tier.STANDARD))
    ]
    for _ in range(5):
        bench.session(shell("ls"))
    assert denied(bench) == ["Chart", "Flow"]
    return bench


def denied(bench):
    file = bench.repo / ".fake/settings.json"
    return sorted(json.loads(file.read_text())["deny"]) if file.exists() else []


def spoil(bench, table=""):
    bench.runtime.close()
    return spoil_table(bench.root.database, table) if table else spoil_header(bench.root.database)


@pytest.mark.parametrize("table", ["", "sessions", "slots", "charges"])
def test_sync_sets_it_aside_unchanged_and_rebuilds_the_same_totals(worked, table):
    before = worked.te_json("status")
    damaged = spoil(worked, table)
    worked.te("sync")

    assert [copy.read_bytes() for copy in recovery.copies(worked.root)] == [damaged]
    assert worked.te_json("status") == before


def test_doctor_names_damage_in_a_page_that_no_hook_reads(worked):
    spoil(worked, "charges")
    assert "! database     corrupt" in worked.te("doctor").stdout


def test_what_the_person_restored_is_not_pruned_again_by_a_rebuild(worked):
    worked.te("toolprune", "restore", "Chart")
    spoil(worked)
    worked.te("sync")
    worked.session(shell("ls"))
    assert denied(worked) == ["Flow"]


@pytest.mark.parametrize(("verb", "state"), [("approve", "approved"), ("reject", "rejected")])
def test_a_decision_on_a_playbook_outlives_the_database(worked, verb, state):
    worked.set(playbooks="on")
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        steps = (shell(f"make {goal} V={version}") for goal in ("bump", "package", "verify"))
        worked.session(*steps, prompt=f"Release {version}")
    worked.te("playbooks", verb, "release")
    spoil(worked)
    worked.te("sync")
    assert [found["state"] for found in worked.te_json("playbooks")["playbooks"]] == [state]


def test_a_forgotten_fact_is_not_learned_again_by_a_rebuild(worked):
    worked.set(microskills="envfacts")
    missing = shell("pytest -q", "sh: 1: pytest: not found", 127)
    for _ in range(3):
        worked.session(missing, shell("python -m pytest -q", "3 passed in 1s"))
    (fact,) = worked.te_json("facts")["facts"]
    worked.te("facts", "forget", fact["id"])
    spoil(worked)
    worked.te("sync")
    assert worked.te_json("facts")["facts"] == []


def test_a_rebuild_does_not_bring_back_what_the_person_erased(worked):
    worked.now += 100
    worked.te("repos", "forget", "--yes")
    assert "sample-app" not in "".join(f.read_text() for f in worked.root.path.glob("choices/*"))
    worked.now += 100
    worked.session(shell("ls"))
    spoil(worked)
    worked.te("sync")
    assert worked.te_json("status")["sessions"] == 1


def test_a_rebuild_that_is_cut_short_goes_on_at_the_next_start(worked, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    spoil(worked)
    worked.start()
    with monkeypatch.context() as patch:
        patch.setattr(history, "import_logs", killed)
        with pytest.raises(KeyboardInterrupt):
            worked.run_jobs("rebuild")
    worked.start()
    worked.run_jobs("rebuild")
    assert worked.te_json("status")["totals"]["requests"] == 10


def test_the_second_of_two_processes_to_find_it_leaves_the_new_one_alone(worked):
    spoil(worked, "sessions")
    other = Runtime(worked.root)
    for runtime in (worked.runtime, other):
        with pytest.raises(sqlite3.DatabaseError):
            runtime.store.rows("SELECT * FROM sessions")
    worked.runtime.set_aside("malformed")
    worked.start("after")
    other.set_aside("malformed")

    assert len(recovery.copies(worked.root)) == 1
    assert other.store.value("SELECT session_id FROM sessions") == "after"
    other.close()


def test_a_disk_that_keeps_corrupting_keeps_the_first_copy_and_few_others(bench):
    bench.expect_errors = True
    for number in range(9):
        bench.runtime.close()
        bench.root.database.write_bytes(b"garbage %d" % number * 20)
        bench.start()
    assert [copy.read_bytes()[8:9] for copy in recovery.copies(bench.root)] == [
        b"%d" % number for number in (0, 5, 6, 7, 8)
    ]


def test_uninstall_finds_its_entries_without_the_database(worked):
    spoil(worked)
    worked.te("uninstall", "--yes")
    assert not (worked.repo / ".fake").exists()


def test_bad_json_in_a_query_is_not_taken_for_corruption():
    with pytest.raises(sqlite3.OperationalError, match="malformed") as caught:
        Store.in_memory().rows("SELECT * FROM json_each('{')")
    assert not is_corrupt(caught.value)


def test_a_database_that_a_newer_release_migrates_meanwhile_is_neither_written_nor_read(bench):
    bench.start()
    with closing(sqlite3.connect(bench.root.database)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(Refusal, match="newer"):
        bench.prompt()
    with pytest.raises(Refusal, match="newer"):
        Store.read_only(bench.root.database)


def test_an_ingest_that_fills_the_disk_counts_nothing_twice_once_there_is_room(bench):
    bench.expect_errors = True
    bench.start()
    for _ in range(300):
        bench.request()
    store = bench.runtime.store
    pages = store.value("PRAGMA page_count")
    for room in range(100):
        store.execute(f"PRAGMA max_page_count = {pages + room}")
        try:
            bench.end()
        except sqlite3.OperationalError:
            continue
        break
    store.execute("PRAGMA max_page_count = 1000000")
    bench.te("sync")

    assert room > 2
    assert bench.te_json("status")["totals"]["requests"] == 300
