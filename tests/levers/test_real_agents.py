"""For every lever: what `te` predicts and what it credits, against what the real agent costs."""

import pytest

from support.scenarios import scenario_of, skip_if_too_old
from te_core.levers import LEVERS

POINTS = 0.05


@pytest.mark.parametrize("lever", LEVERS, ids=lambda lever: lever.name)
def test_the_predicted_and_the_credited_saving_are_the_measured_one(agent, lever):
    box, scenario = agent.box, scenario_of(lever)
    skip_if_too_old(agent, lever.key.name)

    def session():
        agent.model.requests.clear()  # a cold cache
        dollars = scenario.dollars(scenario.play(agent))
        box.te("sync")
        return dollars

    scenario.prepare(agent)
    others_off = (f"{o.key.name}={o.key.off}" for o in LEVERS if o.key.name != "toolprune")
    box.te("config", "set", "toolprune=propose", "toolprune_sessions=1", *others_off)
    box.te("--host", agent.name, "setup", "--yes")
    untreated = session()
    simulated = box.te_json("simulate", "--set", scenario.setting, *scenario.options)
    predicted = simulated["saving_usd"]["mid"] / untreated
    scenario.turn_on(agent)
    measured = 1 - session() / untreated
    savings = box.te_json("savings")
    credited = savings["net"]["usd"] / untreated
    print(f"{agent.name} {lever.name}: {predicted=:.1%} {credited=:.1%} {measured=:.1%}")
    if not scenario.logged:
        assert credited == 0 <= predicted <= measured + POINTS / 10
        assert measured > 0
        return
    if agent.version in scenario.unlogged_in:
        assert (predicted, credited) == (pytest.approx(measured, abs=POINTS), 0)
        return
    assert lever.name in [line["name"] for line in savings["mechanisms"]]
    assert measured > POINTS
    assert (predicted, credited) == pytest.approx((measured, measured), abs=POINTS)
