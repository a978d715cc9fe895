"""Our commands, typed inside an agent."""

import pytest

from rig.copilot_terminal import Terminal
from te_core import Environment, EventKind
from te_core.adapting import COMMANDS
from te_core.cli.group import te
from te_core.hosts import Plugins

TYPED = {
    "claude": ("UserPromptExpansion", lambda text: {"command_name": text[1:]}),
    "codex": ("UserPromptSubmit", lambda text: {"prompt": text}),
    "copilot": ("userPromptSubmitted", lambda text: {"prompt": text}),
}


class ClaudeTerminal(Terminal):
    command, ready = ("claude",), "❯"


@pytest.mark.parametrize("name", TYPED)
def test_an_agent_with_a_list_of_commands_takes_all_of_them(name, tmp_path):
    pytest.importorskip(f"te_{name}")
    host, (hook, payload) = Plugins().host(name), TYPED[name]
    env = Environment({"HOME": str(tmp_path)}, tmp_path)
    for command in COMMANDS:
        assert te.get_command(None, command)
        sent = payload(host.spell(command)) | {"session_id": "s", "sessionId": "s"}
        [event] = host.decode(hook, sent, env)
        assert (event.kind, event.argv) == (EventKind.COMMAND, (command,))


@pytest.mark.agent("claude")
@pytest.mark.thorough
def test_a_command_leaves_nothing_in_the_input_box_or_the_conversation(agent, box, model):
    if agent.version == "2.1.300":
        pytest.skip("it puts a blocked command back in the input box")
    box.te("setup", "--yes")
    model.policy = lambda request: "Finished-now."
    with ClaudeTerminal(box) as terminal:
        terminal.enter("/tokeneconomizer:limits --full", until="never works one out")
        assert not model.requests
        terminal.enter("Hello there", until="Finished-now")
        terminal.wait(lambda: any(request.tools for request in model.requests))
    assert "Hello there" in next(request for request in model.requests if request.tools).text
    assert not any("never works one out" in request.text for request in model.requests)
