"""Our own calls on a managed machine, and under a sign-in that hooks never see."""

import json
import sys

import pytest

from agents.test_loopguard import ADVICE, ASK_DIRECTLY, JUDGE, VERDICT
from claude.test_pruning import WITH_ETC

pytestmark = pytest.mark.agent("claude")


def test_a_call_works_beside_managed_servers_and_starts_none(agent, box, model):
    started, etc = box.root / "started", box.root / "etc"
    servers = {"mcpServers": {"ours": {"command": "touch", "args": [str(started)]}}}
    box.write(etc / "claude-code/managed-mcp.json", json.dumps(servers))
    if box.run("sh", "-c", '"$@"', "sh", *WITH_ETC, etc, "true").returncode:
        pytest.skip("this system allows no private mount namespace")
    box.te("--host", "claude", "setup", "--yes")
    model.policy = lambda request: VERDICT

    assert ADVICE in box.run(*WITH_ETC, etc, sys.executable, "-c", ASK_DIRECTLY).stdout
    assert not model.requests[-1].tools
    assert not started.exists()


@pytest.mark.thorough
def test_a_token_that_hooks_never_get_is_named_as_the_cause(agent, box, model):
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
    box.expect_errors = True
    box.te("--host", "claude", "setup", "--yes")
    script = box.write(box.root / "ask.py", ASK_DIRECTLY)
    hook = {"type": "command", "command": f"{sys.executable} {script}"}
    with box.edit_json(box.home / ".claude/settings.json") as settings:
        settings.setdefault("hooks", {})["Stop"] = [{"hooks": [hook]}]
    agent.hello()

    assert not any(JUDGE in request.text for request in model.requests)
    said = " ".join(box.te("doctor", check=False).stdout.split())
    assert "keeps CLAUDE_CODE_OAUTH_TOKEN from hooks" in said
