"""Sessions of the real agents that ran with `te` off are never imported."""

import pytest


def work(agent, word, **how):
    agent.session(f"look into the {word} matter", agent.shell(f"echo {word}"), "Done.", **how)


def recalled(agent):
    for words in (["report"], ["sync"], ["setup", "--yes"], ["history", "import", "--relearn"]):
        agent.box.te("--host", agent.name, *words)
    return {w for w in ("quokka", "wombat") if agent.box.te_json("recall", w)["excerpts"]}


@pytest.fixture
def disabled_once(agent, box):
    box.te("--host", agent.name, "setup", "--yes")
    box.te("config", "set", "playbooks=on", "toolprune=off")
    work(agent, "quokka", launcher=("env", "TE_DISABLE=1", agent.name))


@pytest.mark.agent("claude")
@pytest.mark.usefixtures("disabled_once")
def test_a_session_under_te_disable_is_not_imported(agent, box):
    assert recalled(agent) == set()
    assert box.te_json("report")["totals"]["requests"] == 0


@pytest.mark.thorough
@pytest.mark.usefixtures("disabled_once")
def test_nor_does_a_fork_or_a_resume_bring_it_in(agent):
    work(agent, "wombat", resume=True)
    work(agent, "wombat", fork=True)
    # opencode 1.x dates a prompt before any hook sees it, so the first one counts as off too.
    too_early = agent.name == "opencode" and not agent.is_2x
    assert recalled(agent) == (set() if too_early else {"wombat"})
