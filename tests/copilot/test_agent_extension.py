"""Our extension, in the real Copilot CLI."""

import pytest

from rig.copilot_terminal import Terminal
from support.long_session import after_compactions, large_calls, play, working

pytestmark = pytest.mark.agent("copilot")


def test_a_budget_compacts_across_a_resume_and_uninstall_restores_the_settings(agent):
    box, own = agent.box, '{\n  // mine\n  "theme": "dim"\n}\n'
    box.write(agent.folder / "settings.json", own)
    calls = large_calls(agent, 14)
    box.te("setup")
    assert "agree to it" in box.te("config", "set", "context_budget=45000").stdout
    box.te("setup", "--yes")
    assert "agree to it" not in box.te("status").stdout
    first = play(agent, *calls[:3])
    # As on a busy machine, the prompt begins before the extension can change anything.
    extension = agent.folder / "extensions/tokeneconomizer/extension.mjs"
    late = "await new Promise((done) => setTimeout(done, 3000)); await lower()"
    extension.write_text(extension.read_text().replace("await lower()", late))
    policy = agent.script(*calls[3:], "Done.")
    resumed = agent.session("Go on.", policy=policy, resume=True)
    assert not after_compactions(agent, first)
    assert after_compactions(agent, resumed)
    assert 35_000 < max(request.tokens for request in working(agent, resumed)) < 60_000
    box.te("uninstall")
    assert (agent.folder / "settings.json").read_text() == own
    assert not (agent.folder / "extensions").exists()


def test_a_model_with_a_lower_limit_of_its_own_keeps_it(agent):
    agent.box.env["COPILOT_PROVIDER_MAX_PROMPT_TOKENS"] = "56000"
    agent.box.te("setup", "--yes")
    agent.box.te("config", "set", "context_budget=120000")
    agent.hello()
    assert after_compactions(agent, play(agent, *large_calls(agent, 14)))


def test_a_broken_hook_leaves_the_session_as_it_is(agent):
    before = agent.hello()
    agent.box.te("setup", "--yes")
    agent.box.te("config", "set", "context_budget=45000")
    (agent.box.state / "bin/te-hook").write_text("#!/bin/sh\necho '{oops'; exit 3\n")
    assert agent.hello().tool_names == before.tool_names


@pytest.mark.thorough
def test_the_flag_adds_no_tool_to_an_interactive_session_and_brings_none_back(agent):
    def tools():
        agent.model.requests.clear()
        agent.model.policy = agent.script("Greetings.")
        with Terminal(agent.box, "--excluded-tools", "grep", "glob,sql") as terminal:
            terminal.enter("Hello")
            terminal.wait(lambda: any(r.tools for r in agent.model.requests))
        return next(r for r in agent.model.requests if r.tools)

    agent.box.te("setup")
    before = tools()
    agent.box.te("setup", "--yes")
    after = tools()
    assert after.tool_names == before.tool_names
    assert "grep" not in after.tool_names
    assert after.tokens == pytest.approx(before.tokens, abs=10)
