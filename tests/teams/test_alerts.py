"""Each request here reads 100,000 cached tokens, and costs a little over 3 cents."""

import subprocess
from contextlib import closing

import pytest

from support.bench import shell
from te_core.store import Store


def work(bench, calls):
    """The alerts of a turn, each with the number of the call that brought it."""
    answers = [bench.prompt(), *(bench.call(shell("ls"), 100_000) for _ in range(calls))]
    assert not any(answer.injections for answer in answers)
    notices = [(n, notice) for n, answer in enumerate(answers) for notice in answer.notices]
    return [(n, notice.text) for n, notice in notices if notice.kind.startswith("alert")]


def test_a_session_is_told_once_while_it_runs_and_its_resume_is_not(bench):
    bench.set(alert_session_usd=0.12, gauge="off")
    bench.start("first")
    ((call, text),) = work(bench, 8)
    assert call == 4
    assert "this session has cost $0.13, past the alert at $0.12" in text
    bench.end()
    bench.start("first")
    assert not work(bench, 2)
    bench.start()
    assert [call for call, _ in work(bench, 5)] == [4]


def test_what_was_stored_is_not_counted_twice(bench):
    bench.set(alert_session_usd=0.12, gauge="off")
    bench.start("first")
    assert not work(bench, 2)
    bench.end()
    bench.start("first")
    assert [call for call, _ in work(bench, 3)] == [2]


@pytest.mark.parametrize(("key", "days"), [("alert_day_usd", 1), ("alert_month_usd", 31)])
def test_a_period_counts_ended_and_running_sessions_and_begins_anew(bench, key, days):
    bench.set(**{key: 0.18}, gauge="off")
    for _ in range(2):
        bench.start()
        assert not work(bench, 2)
        bench.end()
        bench.start()
        assert not work(bench, 2)
        bench.start()
        assert [call for call, _ in work(bench, 4)] == [2]
        bench.start()
        assert not work(bench, 2)
        bench.now += days * 86400


@pytest.mark.parametrize(("flags", "calls"), [(["--global"], [1]), ([], [4])])
def test_a_limit_counts_the_place_that_it_was_set_for(bench, flags, calls):
    bench.set(gauge="off")
    bench.session(*[shell("ls")] * 18)
    bench.repo = bench.home / "other"
    subprocess.run(["git", "init", "-q", bench.repo], env=bench.variables, check=True)
    bench.te("config", "set", "alert_day_usd=0.12", *flags)
    bench.start()
    assert [call for call, _ in work(bench, 5)] == calls


@pytest.mark.agent
def test_a_real_turn_goes_on_past_its_alert(agent):
    agent.box.te("setup", "--yes")
    agent.box.te("config", "set", "alert_session_usd=0.0001")

    # Copilot CLI begins its log only after a moment.
    calls = (agent.shell(f"sleep 0.7; echo step{n}") for n in range(3))
    run = agent.session("Count", *calls, "Done.")

    assert "step2" in run.last.tail
    assert not any("alert_session_usd" in request.text for request in run.requests)
    with closing(Store.read_only(agent.box.state / "te.db")) as store:
        told = store.rows("SELECT audience FROM messages WHERE kind = 'alert_session_usd'")
    assert len(told) == 1
