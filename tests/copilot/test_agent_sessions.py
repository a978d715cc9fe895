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


@pytest.mark.parametrize("source", ["database", "log", "totals"])
def test_a_model_with_no_price_costs_the_credits_that_github_charged(agent, box, model, source):
    box.env["COPILOT_MODEL"] = "claude-quokka-9"
    two_credits = {"total_nano_aiu": 2_000_000_000, "token_details": []}
    model.closing_fields = {"copilot_usage": two_credits}
    agent.session("Start", agent.shell("true"), "Done.")
    agent.session("Go on", "Done.", resume=True)
    (log,) = agent.folder.glob("session-state/*/events.jsonl")
    for file in agent.folder.glob("session-store.db*") if source != "database" else ():
        file.unlink()
    if source == "totals":
        rows = log.read_text().splitlines(keepends=True)
        log.write_text("".join(row for row in rows if '"session.usage_record"' not in row))

    report = box.te_json("--host", "copilot", "report")

    assert len(model.requests) == 3
    assert (report["cost_usd"], report["estimated_usd"]) == (pytest.approx(0.06), 0)
