"""Advice fits what a report covers, never repeats what is done, and is kept between reports."""

from datetime import date

import pytest

from support.home import Home
from te_core.reports import advice, scoping
from te_core.runtime import installed

pytest.importorskip("te_claude")
BUDGET = "context_budget=auto"


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    home.work("long", date(2026, 3, 2), 120)
    return home


@pytest.fixture
def replays(monkeypatch):
    """The times that advice has been worked out."""
    calls, fitted = [], scoping.fitted_advice
    monkeypatch.setattr(advice, "KEPT_FROM_REQUESTS", 100)
    monkeypatch.setattr(
        scoping, "fitted_advice", lambda *a, **k: calls.append(1) or fitted(*a, **k)
    )
    return calls


def commands(home, *words, **variables):
    return [s["command"] for s in home.report(*words, **variables)["suggestions"]]


def test_a_command_has_the_reports_scope_and_goes_once_it_has_been_run(home):
    assert f"te setup && te config set {BUDGET}" in commands(home)
    installed.mark(home.root, "claude", installed=True)
    assert f"te config set {BUDGET}" in commands(home)
    assert f"te config set --global {BUDGET}" in commands(home, "--all")
    home.te("config", "set", "--global", BUDGET)
    assert BUDGET not in str(commands(home) + commands(home, "--all"))
    home.te("config", "set", "context_budget=off")
    assert f"te config set {BUDGET}" in commands(home)
    assert BUDGET not in str(commands(home, "--all"))


def test_savings_are_those_of_the_selected_days(home):
    log = home.work("long", date(2026, 3, 3), 20, after=120)
    for where in ([], [log]):
        found = home.report(*where, "--since", "2026-03-03")
        assert found["totals"]["requests"] == 20
        assert found["lean"]["baseline_usd"] == found["cost_usd"]
        assert 0 < found["suggestions"][0]["saving_usd"]["high"] < found["cost_usd"]


def test_the_first_screen_names_the_risk_of_its_next_step(home):
    assert "The model sees less" in home.te().stdout


def test_advice_is_kept_until_a_setting_a_price_or_the_history_changes(home, replays):
    first = home.te().stdout
    assert (home.te().stdout, len(replays)) == (first, 1)
    home.log("short", 1)
    assert home.te().stdout != first
    assert len(replays) == 1
    home.log("short", 2, 3)
    home.te()
    assert len(replays) == 2
    home.te("config", "set", "--global", BUDGET)
    assert BUDGET in first
    assert BUDGET not in home.te().stdout
    (home.root.path / "prices.json").write_text('{"claude-opus-4-5": {"usd": {"input": 1}}}')
    home.te()
    assert len(replays) == 4


def test_kept_advice_may_be_damaged_and_is_erased_with_a_repository(home, replays):
    first = home.te().stdout
    home.root.advice.write_text('{"a": [1, ')
    assert home.te().stdout == first
    home.te("repos", "forget", "--yes")
    assert not home.root.advice.exists()
