"""What ran with `te` off, or was forgotten, does not come in later."""

import json
import time
from datetime import datetime

import pytest
from attrs import evolve

from support.bench import FakeAgent, shell
from support.home import Home
from te_core import Source, hookimpl

NEW_REMOTE = '[remote "origin"]\nurl = git@example.com:new/name\n'


class ListingAgent(FakeAgent):
    cwd = ""

    @hookimpl
    def te_logs(self):
        return [evolve(self.te_locate(name), cwd=self.cwd) for name in self.records]


@pytest.fixture
def lean(bench):
    bench.use_agent(ListingAgent())
    bench.agent.cwd = str(bench.repo)
    bench.set(profile="lean")
    return bench


def turn(bench, word, *start, **fields):
    bench.now += 100
    bench.start(*start, **fields)
    bench.prompt(f"look into the {word} matter")
    bench.call(shell("make quokka" if word == "quokka" else "make"))
    bench.stop()
    bench.end()
    bench.now += 100


def recalled(bench):
    for words in (["report"], ["sync"], ["history", "import", "--all", "--relearn"]):
        bench.te(*words)
    return {w for w in ("before", "quokka", "after") if bench.te_json("recall", w)["excerpts"]}


def switch(bench, how, on):
    if how == "variable":
        bench.variables["TE_ENABLED"] = str(on)
    elif how == "team":
        (bench.repo / ".tokeneconomizer.toml").write_text(f"enabled = {json.dumps(on)}\n")
    else:
        bench.te("config", "set", f"enabled={on}", *["--global"][: how == "global"])


@pytest.mark.parametrize("how", ["repository", "global", "variable", "team"])
def test_a_session_run_while_off_stays_out(lean, how):
    turn(lean, "before")
    switch(lean, how, False)
    turn(lean, "quokka")
    assert recalled(lean) == {"before"}
    switch(lean, how, True)
    turn(lean, "after")
    assert lean.te_json("history", "import")["left_out"] == 1
    assert recalled(lean) == {"before", "after"}
    assert lean.te_json("report")["totals"]["requests"] == 2


@pytest.mark.parametrize("database_lost", [False, True])
def test_only_the_part_of_a_session_that_ran_while_off_stays_out(lean, database_lost):
    turn(lean, "before", "one")
    switch(lean, "variable", False)
    turn(lean, "quokka", "one", source=Source.RESUME)
    switch(lean, "variable", True)
    turn(lean, "after", "one", source=Source.RESUME)
    if database_lost:
        lean.runtime.set_aside("a test")
        lean.expect_errors = True
    assert recalled(lean) == {"before", "after"}


@pytest.mark.parametrize("parent", ["one", ""])
def test_a_fork_does_not_bring_in_what_it_copies(lean, parent):
    switch(lean, "variable", False)
    turn(lean, "quokka", "one")
    switch(lean, "variable", True)
    lean.agent.records["two"] = list(lean.agent.records["one"])
    turn(lean, "after", "two", source=Source.FORK, parent_id=parent)
    assert recalled(lean) == {"after"}


def test_forgetting_switches_nothing_back_on(lean):
    lean.te("config", "set", "enabled=false", "playbooks=off", "archive_days=5")
    assert "enabled" in lean.te("repos", "forget", "--yes").stdout
    settings = lean.ctx.settings
    assert (settings.enabled, settings.playbooks, settings.archive_days) == (False, "off", 90)


def test_what_was_forgotten_comes_back_only_when_asked_for(lean):
    turn(lean, "before", "one")
    turn(lean, "quokka", "two")
    lean.te("repos", "forget", "--yes")
    turn(lean, "after", "two", source=Source.RESUME)
    assert recalled(lean) == {"after"}
    lean.te("history", "import")
    assert recalled(lean) == {"before", "after"}


@pytest.fixture
def home(tmp_path):
    pytest.importorskip("te_claude")
    return Home(tmp_path)


def test_a_new_remote_does_not_bring_back_what_was_forgotten(home):
    home.log("one", 1)
    assert home.requests() == 1
    home.te("repos", "forget", "--yes")
    (home.app / ".git/config").write_text(NEW_REMOTE)
    assert home.requests() == 0


@pytest.mark.parametrize("undo", [("set", "enabled=true"), ("unset", "enabled")])
@pytest.mark.parametrize("had_a_remote", [True, False])
def test_a_folder_stays_off_when_its_remote_changes(home, had_a_remote, undo):
    if not had_a_remote:
        (home.app / ".git/config").write_text("")
    home.te("config", "set", "enabled=false")
    (home.app / ".git/config").write_text(NEW_REMOTE)
    time.sleep(0.01)
    home.log("while off", 1, 2, at=datetime.now().astimezone().isoformat())
    assert home.requests() == 0
    assert "switched off" in home.te("--host", "claude", "setup", "--dry-run").stdout
    time.sleep(0.01)
    home.te("config", *undo)
    time.sleep(0.01)
    home.log("after", 3, at=datetime.now().astimezone().isoformat())
    assert home.cut("session") == {"after": 1}


def test_a_hook_carries_over_an_opt_out_that_an_earlier_release_stored(lean):
    file = lean.root.repo_config(lean.ctx.repo.key)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text('{"enabled": false}')
    turn(lean, "quokka")
    file.write_text("{}")
    assert lean.ctx.settings.enabled
    lean.variables["TOKENECONOMIZER_REPO"] = "git@example.com:new/name"
    assert not lean.ctx.settings.enabled


def test_a_session_that_no_hook_saw_stays_out_too(home):
    home.log("one", 1)
    home.te("config", "set", "enabled=false")
    time.sleep(0.01)
    log = home.log("two", 2, 3, at=datetime.now().astimezone().isoformat())
    home.te("repos", "forget", "--yes")
    home.te("config", "unset", "enabled")
    home.te("--host", "claude", "history", "import", log)
    home.te("history", "import")
    assert home.cut("session") == {"one": 1}
