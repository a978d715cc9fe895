import json

import pytest

from rig.copilot_terminal import Terminal
from support.scenarios import Scenario

TITLE = "CLAUDE_CODE_DISABLE_TERMINAL_TITLE"


class ClaudeTerminal(Terminal):
    command, ready = ("claude",), "❯"


class Titled(Scenario):
    setting, logged = "side_requests=off", False

    def play(self, agent):
        """A new session and its resume, started in the ways that get a title."""
        model, before = agent.model, len(agent.model.requests)
        model.policy = lambda request: "Answered."
        for resume in ((), ("--continue",)):
            if agent.name == "claude":
                with ClaudeTerminal(agent.box, *resume) as terminal:
                    sent = len(model.requests)
                    terminal.enter("Explain the build of this project")
                    terminal.wait(lambda n=sent: any(r.tools for r in model.requests[n:]))
            else:
                words = ("run", *["--standalone"] * agent.is_2x, *resume)
                agent.box.run("opencode", *words, stdin="Explain the build", check=True)
        requests = model.requests[before:]
        turned_off = agent.box.te_json("status")["levers"]["side_requests"]["value"]
        assert any(not request.tools for request in requests) != bool(turned_off)
        return requests


SCENARIO = Titled()


def variables(box, *changes, **env):
    pytest.importorskip("te_claude")
    box.te("--host", "claude", "config", "set", *changes, env=env)
    local = box.repo / ".claude/settings.local.json"
    return json.loads(local.read_text()).get("env", {}) if local.exists() else {}


def test_lean_turns_them_off_and_standard_on_again(box):
    assert len(variables(box, "profile=lean")) == 3
    assert variables(box, "profile=standard") == {}


def test_the_users_own_variable_wins_but_ours_is_not_taken_for_theirs(box):
    assert TITLE in variables(box, "side_requests=off", **{TITLE: "1"})
    assert len(variables(box, "side_requests=off", CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION="1")) == 2
