import random

import pytest
from attrs import evolve

from support.bench import shell
from support.schemas import validated
from te_core.accounting import intervals
from te_core.accounting.accounts import Scope
from te_core.accounting.pricing import Prices
from te_core.model import Source
from te_core.reports import holdout
from te_core.reports.comparison import Outcome, compare


def invented(sessions, seed=1, chance=0.5, saving=0.0, green=(0.8, 0.8), usual=10):
    """Sessions differ far more than the turns of one do."""
    luck, found = random.Random(seed), []
    for _ in range(sessions):
        held, turns = luck.random() < chance, luck.randint(1, 12)
        cost = turns * luck.lognormvariate(usual, 0.6) * (1 if held else 1 - saving)
        good = sum(luck.random() < green[held] for _ in range(turns))
        found.append(Outcome(held_out=held, chance=chance, cost=cost, turns=turns, green=good))
    return found


def test_a_planted_saving_and_drop_are_found_and_found_the_same_again():
    sessions = invented(400, saving=0.3, green=(0.6, 0.8))
    found = compare(sessions)
    assert 0 < found.saving.low < 0.3 < found.saving.high
    assert found.green_change.low < -0.2 < found.green_change.high < 0
    assert compare(sessions) == found


def test_a_small_arm_of_skewed_sessions_is_seldom_told_from_an_equal_one():
    luck = random.Random(0)
    sessions = [evolve(s, cost=s.cost * luck.lognormvariate(0, 1.5)) for s in invented(150)]

    def claim():
        held = luck.sample(range(len(sessions)), 15)
        split = [evolve(s, held_out=at in held, chance=0.1) for at, s in enumerate(sessions)]
        return compare(split).saving.sign != 0

    assert sum(claim() for _ in range(40)) <= 4


def test_the_ends_of_an_interval_are_the_savings_that_can_just_be_told_from_none():
    sessions = invented(60, saving=0.2)
    found = compare(sessions).saving

    def without(saving):
        undone = [s if s.held_out else evolve(s, cost=s.cost / (1 - saving)) for s in sessions]
        return compare(undone).saving

    assert without(found.low).low == pytest.approx(0, abs=1e-6)
    assert without(found.high).high == pytest.approx(0, abs=1e-6)


def test_arms_whose_turns_are_all_green_are_not_called_equal():
    change = compare(invented(40, green=(1, 1))).green_change
    assert change.low < -0.1 < change.mid == 0 < 0.1 < change.high


def test_arms_that_were_never_drawn_side_by_side_get_no_verdict():
    sessions = [evolve(s, chance=0.9 if s.held_out else 0.1) for s in invented(60, saving=0.9)]
    assert compare(sessions).saving is None


def test_a_larger_holdout_in_a_costlier_month_is_no_saving():
    sessions = invented(300, chance=0.1, usual=9) + invented(300, 2, chance=0.8, usual=11)
    assert compare(sessions).saving.sign == 0


def test_students_quantile_is_close_to_the_tables():
    found = [intervals.student(freedom) for freedom in (4, 14, 1000)]
    assert found == pytest.approx([2.776, 2.145, 1.962], rel=0.003)


def test_only_sessions_that_began_under_a_holdout_are_compared(bench):
    bench.session(shell("ls"))
    earlier = bench.session_id
    assert bench.te_json("savings")["holdout"] is None
    bench.set(holdout=0.5)
    for name, source in ((earlier, Source.RESUME), ("x", Source.RESUME), ("y", Source.FORK)):
        bench.start(name, source=source)
        bench.prompt()
        bench.call(shell("ls"))
        bench.end()
    bench.set(shadow=True)
    bench.session(shell("ls"))
    bench.set(shadow=False)
    bench.session(shell("ls"))
    found = validated("savings", bench.te_json("savings"))["holdout"]
    assert found["treated"]["sessions"] + found["held_out"]["sessions"] == 1
    assert not found["enough"]
    assert "not enough sessions yet" in bench.te("savings").stdout


def test_a_turn_with_a_still_stuck_notice_is_not_green_in_either_arm(bench):
    bench.set(holdout=0.5)
    for number in range(8):
        bench.start(f"stuck-{number}")
        for calls in ([shell("make", "error: no rule", 2)] * 12, [shell("ls")]):
            bench.prompt()
            for call in (*calls, shell("pytest", "1 passed")):
                bench.call(call)
            bench.stop()
        bench.end()
    found = holdout.outcomes(bench.runtime.store, Prices(), Scope())
    assert {(o.held_out, o.turns, o.green) for o in found} == {(False, 2, 1), (True, 2, 1)}


def test_with_enough_sessions_the_command_gives_intervals(bench):
    bench.set(holdout=0.5)
    for number in range(44):
        bench.start(f"enough-{number}")
        bench.prompt()
        bench.call(shell("ls"), context=(40_000 if bench.ctx.session.holdout else 9000) + number)
        bench.end()
    found = validated("savings", bench.te_json("savings"))["holdout"]
    assert found["saving"]["low"] > 0.5
    said = bench.te("savings").stdout
    assert "treated turns cost less; no clear difference in green turns" in said
    assert "both arms have them" in said
