"""The rig itself: if these fail, no other real-agent test means anything."""

import pytest


@pytest.mark.agent
def test_the_agent_runs_a_scripted_command_and_sends_back_its_output(agent):
    run = agent.session("Multiply", agent.shell("echo product=$((6 * 7))"), "Done.")

    assert "Multiply" in run.first.tail
    assert "product=42" in run.last.tail
    assert run.last.cached > run.first.tokens * 0.9
    assert agent.model.totals["requests"] == 2
