"""A mechanism that is turned on learns from the sessions so far."""

import subprocess

import pytest

from support.bench import shell
from support.home import SECRET_WORDS, Home
from te_core import Event, EventKind
from te_core.runtime import installed, opt_outs


def archived(bench):
    return bench.runtime.store.value("SELECT count(*) FROM archive")


@pytest.mark.parametrize("setting", ["playbooks=on", "profile=lean"])
def test_turning_it_on_reads_the_history_once(bench, setting):
    for number in range(3):
        bench.session(shell("make"), prompt=f"Build number {number}")
    totals = bench.te_json("status")["totals"]
    assert not archived(bench)
    assert "learned from 3 earlier Fake Agent sessions" in bench.te("config", "set", setting).stdout
    assert archived(bench) == 3
    assert bench.te_json("status")["totals"] == totals
    assert "learned from" not in bench.te("config", "set", setting).stdout
    bench.start()
    assert "relearn" not in [name for _, name, _ in bench.jobs]


def test_turned_on_everywhere_it_reaches_another_repository_at_its_next_start(bench):
    first = bench.repo
    bench.session(shell("make"))
    bench.repo = bench.home / "other"
    subprocess.run(["git", "init", "-q", bench.repo], env=bench.variables, check=True)
    bench.te("config", "set", "--global", "playbooks=on")
    assert not archived(bench)
    bench.repo = first
    bench.start()
    bench.run_jobs("relearn")
    assert archived(bench) == 1


@pytest.fixture
def home(tmp_path):
    pytest.importorskip("te_claude")
    home = Home(tmp_path)
    installed.mark(home.root, "claude", installed=True)
    home.te("config", "set", "archive_days=9999")
    return home


def learned(home):
    home.te("config", "set", "playbooks=on")
    return SECRET_WORDS in home.te("recall", "frobnicate").stdout


def test_sessions_that_no_hook_saw_count_too(home):
    home.log("old", "r1")
    assert learned(home)


def test_what_was_forgotten_stays_forgotten(home):
    home.log("old", "r1")
    home.te("history", "import")
    home.te("repos", "forget")
    home.te("config", "set", "archive_days=9999")
    assert not learned(home)
    assert not home.stored("SELECT * FROM sessions")


def test_a_session_that_ran_with_te_off_stays_out(home):
    home.log("private", "r1")
    home.log("open", "r2")
    app = home.opened()
    opt_outs.keep_out(app.context(write=True), Event(kind=EventKind.START, session_id="private"))
    app.close()
    assert learned(home)
    assert home.stored("SELECT session_id FROM sessions") == [("open",)]
