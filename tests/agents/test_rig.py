"""The rig itself: if these fail, no other real-agent test means anything."""

import json
import socket
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest

from rig import Call, Sandbox, isolation


@pytest.mark.agent
@pytest.mark.thorough
def test_the_agent_runs_a_scripted_command_and_sends_back_its_output(agent):
    run = agent.session("Multiply", agent.shell("echo product=$((6 * 7))"), "Done.")

    assert "Multiply" in run.first.tail
    assert "product=42" in run.last.tail
    assert run.last.cached > run.first.tokens * 0.9
    assert agent.model.totals["requests"] == 2


def test_the_model_answers_a_request_that_does_not_stream_and_counts_the_cache(model):
    model.policy = lambda request: Call("ls", {"path": "."})
    body = {"messages": [{"role": "user", "content": "x" * 4000}]}
    connection = HTTPConnection(model.url.removeprefix("http://"))

    for _ in range(2):
        connection.request("POST", "/v1/messages", json.dumps(body))
        reply = json.load(connection.getresponse())

    assert reply["content"][0]["input"] == {"path": "."}
    assert reply["usage"]["cache_read_input_tokens"] == model.requests[0].tokens
    assert model.totals["cache_read"] == model.totals["input"] + model.totals["cache_write"]


def test_tests_see_no_network_but_loopback():
    if not isolation.available():
        pytest.skip(isolation.NOT_ISOLATED)

    assert "lo" in [name for _, name in socket.if_nameindex()]
    assert len(Path("/proc/thread-self/net/route").read_text().splitlines()) <= 1


@pytest.mark.skipif(sys.platform != "linux", reason="processes are found through /proc")
def test_closing_a_sandbox_ends_its_detached_processes_and_reports_logged_errors():
    box = Sandbox()
    pid = int(box.run("sh", "-c", "setsid sleep 60 >/dev/null 2>&1 & echo $!").stdout)
    box.write(box.state / "errors.log", "something broke")
    assert pid in box.processes()

    with pytest.raises(AssertionError, match="something broke"):
        box.close()

    assert not box.processes()
    assert not box.root.exists()
