"""What only an interactive session has: slash commands, `/compact` and `/fork`."""

import sys

import pytest

from rig.copilot_terminal import Terminal

pytestmark = [pytest.mark.agent("copilot"), pytest.mark.thorough]

START = "Standing-advice"
# The real hook, in its own process, with one mechanism more: it gives every start some context.
HOOK = f"""\
#!{sys.executable}
import os, sys
from te_core import Answer, Environment, Injection
from te_core.mechanism import Mechanism
from te_core.runtime.handle import HookCall, handle
from te_core.runtime.services import Runtime
from te_core.state_root import StateRoot

class Adviser(Mechanism):
    name = "adviser"

    def on_event(self, ctx, event):
        advice = Injection("facts", "{START} " + os.urandom(4).hex(), standing=True)
        return Answer(injections=(advice,) if event.begins_context else ())

env = Environment.current()
runtime = Runtime(StateRoot.of(env))
runtime.mechanisms = [*runtime.mechanisms, Adviser()]
payload = sys.stdin.buffer.read()
call = HookCall(id=os.urandom(8).hex(), host="copilot", name=sys.argv[2], payload=payload, env=env)
print(handle(runtime, call))
"""


def test_commands_are_free_and_start_context_outlasts_forks_resumes_and_compaction(
    agent, box, model
):
    box.te("setup", "--yes")
    box.write(box.state / "bin/te-hook", HOOK)

    def ask(prompt):
        count = len(model.requests)
        terminal.enter(prompt)
        terminal.wait(lambda: len(model.requests) > count)
        return model.requests[count]

    first = agent.session("One").first
    assert first.text.count(START) == 1
    model.policy = agent.script()
    with Terminal(box, "--continue") as terminal:
        terminal.enter("/te-config show", until="warnings")
        assert len(model.requests) == 1
        resumed = ask("Two")
        assert resumed.messages[0]["content"][0] == first.messages[0]["content"][0]
        assert "te-config" not in resumed.text
        assert "thresholds" not in resumed.text

        terminal.enter("/fork", until="Forked")
        forked = ask("Three")
        assert forked.messages[0] == resumed.messages[0]

        assert agent.is_summary_request(ask("/compact"))
        assert ask("Four").text.count(START) == 1

    box.te("sync")
    assert model.totals.items() <= box.te_json("status")["totals"].items()
