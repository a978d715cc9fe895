"""Micro-skills through the runtime: ingests, starts, settings and commands."""

import shutil
import subprocess

import pytest

from support.bench import FakeAgent, shell
from support.schemas import validated
from te_core import Capability, Source
from te_core.mechanisms.facts import library

WORKS = shell("python -m pytest", "3 passed in 0.1s")
TRAP = (shell("pytest", "bash: pytest: command not found", 127), WORKS)
BLOCK = (
    "# environment facts learned from earlier sessions in this repository\n"
    "- `pytest …` fails here with command not found; `python -m pytest …` works."
)
NOTHING_YET = "(nothing injected yet: no fact has been seen often enough)\n"


class Forgetful(FakeAgent):
    name = "forgetful"
    capabilities = (Capability.RESEND_START,)


@pytest.fixture
def taught(bench):
    bench.set(microskills="envfacts")
    assert [bench.session(*TRAP).for_model for _ in range(3)] == [""] * 3
    return bench


def fact(bench):
    (only,) = validated("microskills", bench.te_json("facts"))["facts"]
    return only


def test_the_fourth_session_gets_the_fact_and_it_is_announced_once(taught):
    first, second = taught.start(), taught.start()
    assert first.for_model == second.for_model == BLOCK
    assert first.for_person == (
        "TokenEconomizer: added 1 learned fact(s) about sample-app to this session's context "
        "(review with `/te microskills`)."
    )
    assert not second.notices
    assert taught.te_json("status")["facts"] == 1
    row = "1 fact(s) injected at session start (3 sessions learned from)"
    assert row in taught.te("status").stdout


def test_a_cleared_or_compacted_conversation_gets_it_and_a_resumed_one_does_not(taught):
    given = {source: taught.start(source=source).for_model for source in Source}
    assert {s for s in Source if given[s]} == {Source.NEW, Source.CLEAR, Source.COMPACT}


def test_another_agent_gets_the_fact_and_keeps_its_block_over_a_resume(taught):
    taught.use_agent(Forgetful())
    assert taught.start("kept").for_model == BLOCK
    taught.te("microskills", "forget", fact(taught)["id"])
    assert taught.start("kept", source=Source.RESUME).for_model == BLOCK
    assert taught.start().for_model == ""


def test_following_the_fact_counts_as_needing_it_only_where_it_was_given(taught):
    taught.session(WORKS)
    assert (fact(taught)["needed"], fact(taught)["relevant"]) == (4, 4)
    taught.set(shadow="on")
    assert taught.session(WORKS).for_model == ""
    assert (fact(taught)["needed"], fact(taught)["relevant"]) == (4, 5)


def test_a_session_ingested_in_stretches_is_one_piece_of_evidence(bench):
    bench.set(microskills="envfacts")
    for call in TRAP * 3:
        bench.start("long", source=Source.RESUME)
        bench.prompt()
        bench.call(call)
        bench.end()
    assert (fact(bench)["confirmed"], fact(bench)["state"]) == (1, "candidate")


def test_nothing_is_stored_while_off_and_switching_on_catches_up(bench):
    for _ in range(3):
        bench.session(*TRAP)
    store = bench.runtime.store
    assert not store.rows("SELECT * FROM fact_evidence")
    assert not store.rows("SELECT * FROM slots WHERE name LIKE 'facts.%'")
    assert bench.te("microskills").stdout.startswith("micro-skills is off here (the default). ")

    assert "note: micro" not in bench.te("config", "set", "microskills=envfacts").stdout
    assert bench.start().for_model == BLOCK
    bench.te("config", "set", "microskills=off")
    assert bench.start().for_model == ""
    assert bench.te_json("status")["facts"] == 0


def test_a_new_repository_says_that_nothing_is_injected_and_what_calls_cost(bench):
    assert bench.te("config", "set", "microskills=on").stdout.endswith(
        "note: micro-skills calls a model through this agent every 3 sessions to propose facts, "
        "charged to the session's cost; `microskills=envfacts` learns without model calls\n"
    )
    assert bench.te("microskills").stdout == NOTHING_YET


def test_the_listing_shows_the_block_and_then_the_evidence(taught):
    shown = taught.te("microskills").stdout
    assert shown.startswith(BLOCK)
    assert f"ACTIVE needed 3/3 relevant injected {fact(taught)['id']}" in " ".join(shown.split())


def test_a_forgotten_fact_stays_away_for_a_month_and_then_starts_from_nothing(taught):
    assert "no fact has the id 'nope'" in taught.te("facts", "forget", "nope", code=1).output
    validated("microskills", taught.te_json("facts", "forget", fact(taught)["id"]))
    for _ in range(3):
        taught.session(*TRAP)
    assert taught.te("microskills").stdout == NOTHING_YET
    taught.now += library.FORGET_DAYS * 86400
    taught.session(*TRAP)
    assert fact(taught)["confirmed"] == 1


def test_old_sessions_pass_into_totals_and_lose_their_commands(taught, monkeypatch):
    monkeypatch.setattr(library, "KEPT_SESSIONS", 2)
    for _ in range(3):
        taught.session(WORKS)
    assert taught.runtime.store.value("SELECT count(evidence) FROM fact_evidence") == 2
    assert (fact(taught)["confirmed"], fact(taught)["injected"]) == (6, True)
    assert taught.te_json("facts")["sessions"] == 6


def test_facts_follow_their_sessions_to_a_new_key(taught):
    taught.session(shell("npx jest", "Tests: 1 passed"), shell("jest", "sh: jest: not found", 127))
    remote = ["git", "remote", "add", "origin", "https://example.com/me/app.git"]
    subprocess.run(remote, cwd=taught.repo, env=taught.variables, check=True)
    assert taught.te_json("facts")["facts"] == []
    taught.te("repos", "migrate")
    assert fact(taught)["confirmed"] == 3
    assert taught.start().for_model == BLOCK


def test_a_checkout_deleted_as_its_session_ends_still_teaches(taught):
    ctx = taught.ctx
    taught.start()
    taught.prompt()
    taught.call(WORKS)
    shutil.rmtree(taught.repo)
    taught.end()
    taught.run_jobs("facts")
    assert ctx.load(library.LISTING).facts[0].confirmed == 4


def test_corrupt_state_reads_as_empty(taught):
    taught.runtime.store.execute("UPDATE slots SET value = '[' WHERE name LIKE 'facts.%'")
    taught.runtime.store.execute("UPDATE fact_evidence SET evidence = '7'")
    assert taught.session(*TRAP).for_model == ""
    assert fact(taught)["confirmed"] == 1
