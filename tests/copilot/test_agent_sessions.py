"""The installed product in the real agent: totals, commands, start context and removal."""

import shutil

import pytest

pytestmark = pytest.mark.agent("copilot")


def prefix(request):
    """What every request starts with, but for the session's own id, whose length is fixed."""
    return request.tools, len(str(request.body["system"]))


def test_totals_equal_what_was_served_across_a_subagent_a_resume_and_a_fork(agent, box, model):
    box.te("setup", "--yes")
    steps = (agent.shell("echo one"), agent.subagent("Look"), agent.shell("ls"), "Seen.", "Done.")
    agent.session("Start", *steps)
    agent.session("Go on", agent.shell("false"), "Done.", resume=True)
    agent.session("Branch off", agent.shell("true"), "Done.", fork=True)
    command = agent.session("/te-status", resume=True)
    assert not command.requests
    assert "TokenEconomizer -- sample-app (copilot)" in command.process.stdout

    box.te("sync")
    status = box.te_json("status")
    assert model.totals.items() <= status["totals"].items()
    assert status["sessions"] == 2


def test_setup_adds_nothing_and_the_agent_works_with_te_gone_or_uninstalled(agent, box):
    before = agent.hello()
    box.te("setup", "--yes")
    installed = agent.hello()
    assert (prefix(installed), installed.tokens) == (prefix(before), before.tokens)

    box.te("sync")
    box.te("worker", "stop")
    shutil.move(box.state, box.root / "gone")
    run = agent.session("Work", agent.shell("seq 3000; echo worked"), "Done.")
    assert "worked" in run.last.tail
    assert "hook" not in (run.process.stdout + run.process.stderr).lower()

    shutil.rmtree(box.state, ignore_errors=True)
    shutil.move(box.root / "gone", box.state)
    box.te("uninstall")
    assert not [*agent.folder.glob("hooks/*"), *agent.folder.glob("skills/*")]


def test_a_session_whose_log_is_deleted_is_imported_into_its_repository(agent, box, model):
    agent.session("Hello", agent.shell("true"), "Done.")
    (log,) = box.home.glob(".copilot/session-state/*/events.jsonl")
    shutil.rmtree(log.parent)

    box.te("--host", "copilot", "history", "import")

    assert model.totals.items() <= box.te_json("--host", "copilot", "status")["totals"].items()
