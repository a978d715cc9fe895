"""The code that runs inside Claude Code."""

import json

import pytest

pytestmark = pytest.mark.agent("claude")
# Stands for a lever: it shows the model the plan that it was given.
SHOW_PLAN = """
import { plan } from './core.ts'
export const register = on => {
  on('prompt.submit', {}, async ($, e, next) => (
    next({ ...e, text: `${e.text} PLAN ${JSON.stringify(await plan($))}` })))
}
"""


@pytest.fixture
def folder(agent):
    agent.box.te("setup")
    return agent.box.home / ".claude/skills/tokeneconomizer"


def test_claude_code_accepts_the_modules_source(agent, folder):
    assert "Validation passed" in agent.box.run("claude", "plugin", "validate", folder).stdout


def test_a_session_keeps_its_plan_and_one_that_is_held_out_or_cannot_ask_has_none(agent, folder):
    def plan(**how):
        shown = agent.session("Hello", "Hi.", **how).first.text.rpartition("Hello PLAN ")[2]
        return json.JSONDecoder().raw_decode(shown.replace('\\"', '"'))[0]

    (folder / "hooks/register.ts").write_text(SHOW_PLAN)
    first = plan()
    assert first["deferred"]
    agent.box.te("config", "set", "defer=off")
    assert plan(resume=True) == first != plan()
    agent.box.te("config", "set", "defer=on", "holdout=1")
    assert not plan()["deferred"]
    agent.box.te("worker", "stop")
    agent.box.state.rename(agent.box.root / "gone")  # at once: the last hook may still be writing
    assert plan() == {}
