"""The count of what the model went on to use, of the text that a lever would have removed."""

import json
from functools import partial
from pathlib import Path

import pytest

from support.bench import shell
from support.conversations import Talk, host_with, replayed, tally
from te_core import ToolKind
from te_core.accounting import tables
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.harm import sources_of
from te_core.accounting.history import History
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import Replay, Trace, assumed_from
from te_core.accounting.sources import Tracker, names_in, with_sources
from te_core.config import Settings
from te_core.levers import BY_KEY
from te_core.mechanisms.shortening.estimate import shown
from te_core.model import CompactionStyle

FILLER = "nothing to see\n" * 400


def traced(talk):
    sources = Tracker().follow(talk.steps, partial(shown, checkout=Path("/nonexistent")))
    return Trace(with_sources(tally(talk.steps).charges, sources), Prices())


def replay_on(host=None):
    host = host or host_with()
    return Replay(host=host, prices=Prices(), settings=Settings(), assumptions=Assumptions())


def hurt(talk, key, value, host=None):
    return BY_KEY[key].harm(traced(talk.request()).charges, value, replay_on(host)).hurt


def run(talk, command, output="", **more):
    return talk.request().result(len(output) // 4, command=command, output=output, **more)


def test_names_are_files_identifiers_and_hashes_but_no_plain_words():
    text = "see src/tax-rates.json, call shop.bulk_discount or getTotal at 9eb1e4f77a, read-only"

    assert names_in(text) == {"tax-rates.json", "bulk_discount", "getTotal", "9eb1e4f"}


@pytest.mark.parametrize(
    ("middle", "use"),
    [
        ("def bulk_discount():", {"command": "grep -r bulk_discount"}),
        ("src/rates.py", {"kind": ToolKind.READ, "paths": ("/repo/src/rates.py",)}),
        ("a = getTotal()", {"arguments": json.dumps({"old_string": "x\ngetTotal"})}),
        ("Error: the ledger is out of balance", {"command": "rg 'is out of balance'"}),
    ],
)
def test_a_limit_hurts_if_a_call_used_what_stood_only_in_the_part_cut(middle, use):
    def talk():
        return run(Talk(), "make", f"{FILLER}{middle}\n{FILLER}").request().result(0, **use)

    assert hurt(talk(), "tool_output_limit", 1000) == 1
    assert hurt(talk(), "tool_output_limit", 4000) == 0


def test_a_name_that_was_said_or_read_again_or_could_not_be_seen_yet_does_not_count():
    long = f"{FILLER}bulk_discount\n{FILLER}"
    said = run(Talk().prompt("fix bulk_discount"), "make", long)
    again = run(run(Talk(), "make", long), "head a", "bulk_discount")
    together = run(Talk(), "make", long).result(0, command="rg bulk_discount")
    compacted = run(Talk(), "make", long).request().compact()

    for talk in (said, again, together, compacted):
        assert hurt(run(talk, "rg bulk_discount"), "tool_output_limit", 1000) == 0


def test_shortening_hurts_if_a_call_named_a_test_whose_pass_it_removed():
    passes = "".join(f"tests/test_a.py::test_case_{n} PASSED\n" for n in range(99))
    output = passes + "FAILED tests/test_a.py::test_total\n1 failed, 99 passed in 1.00s\n"

    assert hurt(run(run(Talk(), "pytest -v", output), "rg test_case_7"), "compact", "on") == 1
    assert hurt(run(run(Talk(), "pytest -v", output), "rg test_total"), "compact", "on") == 0


def reading_then_using(before=30, after=12):
    talk = Talk().work(40 - before, 2000)
    run(talk, "cat a", FILLER + "bulk_discount").work(before, 2000)
    return run(run(talk.work(after, 100), "rg bulk_discount"), "rg -l bulk_discount")


def test_a_budget_hurts_once_for_a_name_from_before_its_compaction():
    keeping = host_with(compaction_styles=(CompactionStyle(keeps=20_000),))

    assert hurt(reading_then_using(), "context_budget", 90_000) == 1
    assert hurt(reading_then_using(), "context_budget", 200_000) == 0
    assert hurt(reading_then_using(before=2), "context_budget", 90_000) == 0
    assert hurt(reading_then_using(before=9), "context_budget", 90_000) == 1
    assert hurt(reading_then_using(before=9), "context_budget", 90_000, keeping) == 0


def test_clearing_hurts_and_saves_less_if_a_call_draws_on_a_cleared_result():
    def talk(use):
        old = run(Talk(), "cat a", f"{FILLER}bulk_discount\n{FILLER}" * 4).work(30, 2000)
        return run(old.request().pause().prompt("Go on."), use).work(20, 100)

    def cost(use):
        return replayed(traced(talk(use)), Assumptions(), clear_when_cold="on").usd

    assert hurt(talk("rg bulk_discount"), "clear_when_cold", "on") == 1
    assert hurt(talk("rg other_name"), "clear_when_cold", "on") == 0
    assert cost("rg bulk_discount") > cost("rg other_name")


def test_rework_is_the_size_of_the_results_used_after_a_trial_compaction():
    traces = [traced(reading_then_using().request()) for _ in range(8)]

    found = assumed_from(traces, Assumptions())

    assert (found.tried_at, found.rework) == (8, len(FILLER + "bulk_discount") // 4)
    assert "a proxy" in str(found)
    assert assumed_from(traces[1:], Assumptions()) == Assumptions()


def test_auto_takes_no_rework_from_later_sessions():
    traces = [traced(reading_then_using().request()) for _ in range(8)]
    history = History(host=host_with(), traces=traces)
    replay = history.replay(Prices(), Settings(), assumed_from(traces, Assumptions()))
    taken = []

    class Spy:
        name = "spy"

        def apply(self, charges, value, replay):
            taken.append(replay.assumptions.rework_high)
            return charges

        def evidence(self, trace, replay):
            return trace

        def choose(self, earlier, saving, host):
            return saving(1)

    history.choice(Spy(), replay)
    assert set(taken) == {10_000}
    taken.clear()
    History(host=host_with(), traces=traces[:3]).choice(Spy(), replay)
    assert set(taken) == {Assumptions().rework_high}


def test_a_running_session_is_followed_across_ingests_and_no_name_is_stored(bench):
    bench.start()
    bench.call(shell("make", f"{FILLER}bulk_discount\n{FILLER}"))
    bench.request()
    bench.end()
    bench.start(bench.session_id)
    bench.call(shell("rg bulk_discount"))
    bench.request()
    bench.end()

    session = bench.ctx.store.value("SELECT max(session) FROM charges")
    [source] = sources_of(tables.charges_of(bench.ctx.store, session)[-1])
    assert source.depth > len(FILLER)
    [file] = bench.root.path.glob("repos/*/sources/*")
    assert b"discount" not in file.read_bytes()
