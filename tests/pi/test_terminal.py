"""The real Pi in its terminal interface."""

import os
import select
import subprocess
import time
from pathlib import Path

import pytest

from pi.stand_in import StandIn
from te_core import Answer, Interruption, Notice, Source
from te_core.text import strip_ansi
from te_pi import plugin

pytestmark = [pytest.mark.agent("pi"), pytest.mark.thorough]


class Terminal:
    def __init__(self, box):
        self.screen = b""
        self.ours, theirs = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(
            ["pi"], cwd=box.repo, env=box.environ(), start_new_session=True, **streams
        )
        os.close(theirs)

    def type(self, keys):
        os.write(self.ours, keys.encode())

    def wait(self, done):
        deadline = time.monotonic() + 120
        while not done():
            assert time.monotonic() < deadline, self.screen[-3000:]
            if select.select([self.ours], [], [], 0.1)[0]:
                self.screen += os.read(self.ours, 65536)

    def wait_for(self, text):
        self.wait(lambda: text in strip_ansi(self.screen.decode(errors="replace")))

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.ours)


def notice(text):
    return Answer(notices=(Notice("test", text),))


def test_notices_and_commands_show_and_escape_is_an_interruption(agent, box, model, request):
    core = StandIn(box)
    core.answer(
        {
            "session_start": [notice("FIRST-START"), notice("SECOND-START")],
            "command": Answer(reply="LINE-ONE\nLINE-TWO"),
            "tool_result": [notice("MID-TURN")],
            "agent_settled": notice("SETTLED"),
        }
    )
    model.policy = agent.script(agent.shell("true"), agent.shell("touch started; sleep 600"))
    terminal = Terminal(box)
    request.addfinalizer(terminal.close)
    terminal.wait_for("FIRST-START")
    terminal.type("/te status\r")
    terminal.wait_for("LINE-TWO")
    assert model.requests == []
    terminal.type("Go\r")
    terminal.wait_for("MID-TURN")
    terminal.wait((box.repo / "started").exists)
    terminal.type("\x1b")
    terminal.wait_for("SETTLED")
    terminal.type("/new\r")
    terminal.wait_for("SECOND-START")

    (stop,) = core.events("agent_settled")
    assert (stop.interrupted, stop.headless) == (True, False)
    assert core.events("tool_result")[1].call.refused
    records = plugin.te_read_log(plugin.te_logs_at(Path(stop.log_path))[0], {})
    assert any(isinstance(record, Interruption) for record in records)
    first, second = core.events("session_start")
    assert (second.source, second.session_id != first.session_id) == (Source.NEW, True)
    assert [event.session_id for event in core.events("session_shutdown")] == [first.session_id]
    assert not any("-START" in sent.text or "MID-TURN" in sent.text for sent in model.requests)
