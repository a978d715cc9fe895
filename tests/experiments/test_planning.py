import random

import pytest

from support.bench import shell
from te_core.accounting.pricing import Prices
from te_core.config.keys import PROFILES, all_keys
from te_core.experiments import arms, forecast
from te_core.experiments.analysis import contrast
from te_core.experiments.results import Cost, Run
from te_core.hosts import Plugins
from te_core.levers import LEVERS


@pytest.mark.parametrize("lever", LEVERS, ids=lambda lever: lever.name)
def test_each_lever_is_an_arm_in_which_the_others_are_off(lever):
    able = [host.info for host in Plugins().hosts() if not lever.unavailable(host.info)]
    if not able:
        pytest.skip("no installed adapter has it")
    given = {} if lever.on else {lever.key.name: 8000}
    _, arm = arms.choose(["off", lever.key.name], given, able[0])
    off = {name: key.off for name, key in all_keys().items()}
    on = [
        each for each in LEVERS if arm.settings.get(each.key.name) not in (off[each.key.name], None)
    ]
    assert (arm.name, on) == (lever.name, [lever])


def test_each_profile_is_an_arm(bench):
    chosen = arms.choose(PROFILES, {}, bench.host.info)
    assert [arm.settings.get("profile", PROFILES[0]) for arm in chosen] == list(PROFILES)


def test_the_cost_is_foretold_from_a_guess_then_from_history_then_from_the_runs(lab):
    def said():
        return lab.bench.te("experiment", lab.file, code=1).stderr

    lab.write(*["log(400_000, 'claude-opus-4-5')"] * 6)
    assert "about $12.00, at $1.00 a run (a guess" in said()
    assert "raise --max-usd" in said()
    assert "a saving of 50%" in said()
    lab.run("--max-usd", 1)
    assert "about $22.00, at $2.00 a run (as in 1 run so far)" in said()


def test_a_run_is_expected_to_cost_what_the_persons_own_tasks_did(bench):
    bench.session(*(shell(f"ls {n}") for n in range(6)))
    spent = bench.te_json("report")["cost_usd"]
    bench.session(shell("ls"))
    found = forecast.run_cost((), bench.ctx.store, Prices(), "fake")
    assert (found.usd, found.source) == (
        pytest.approx(spent, rel=0.01),
        "like 1 task in your history",
    )


@pytest.mark.parametrize("tasks", [8, 30])
def test_a_difference_of_the_stated_size_gets_a_verdict_about_four_times_in_five(tasks):
    luck, saving, drop = random.Random(0), forecast.least_saving(tasks), forecast.least_drop(tasks)

    def verdicts():
        runs, noise = [], forecast.PASS_NOISE * (1 - drop) / 2
        for n in range(tasks):
            [exits] = luck.choices(
                [(1, 0), (0, 1), (0, 0)], [drop + noise, noise, 1 - drop - 2 * noise]
            )
            for arm, share, code in zip("ab", (1 - saving, 1), exits, strict=True):
                cost = Cost(effective=share * luck.lognormvariate(0, forecast.COST_NOISE / 2**0.5))
                same = {"digest": "", "seconds": 1, "agent_exit": 0}
                runs.append(Run(task=str(n), arm=arm, cost=cost, check_exit=code, **same))
        found = contrast(runs, "a", "b")
        return found.saving.sign > 0, found.pass_change.sign < 0

    for seen in zip(*(verdicts() for _ in range(150)), strict=True):
        assert 0.68 < sum(seen) / len(seen) < 0.92
