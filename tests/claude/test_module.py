"""The code that runs inside Claude Code."""

import pytest

pytestmark = pytest.mark.agent("claude")


@pytest.fixture
def folder(agent):
    agent.box.te("setup")
    return agent.box.home / ".claude/skills/tokeneconomizer"


def test_claude_code_accepts_the_modules_source(agent, folder):
    assert "Validation passed" in agent.box.run("claude", "plugin", "validate", folder).stdout
