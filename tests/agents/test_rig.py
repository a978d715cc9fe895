"""The rig itself: if these fail, no other real-agent test means anything."""

import json
import socket
import sqlite3
import sys
import time
from contextlib import closing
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


def test_a_strict_cache_is_one_models_and_lasts_as_long_as_its_marks_say(model):
    connection = HTTPConnection(model.url.removeprefix("http://"))

    def usage(name, ttl, minutes_later):
        model.ahead += minutes_later * 60
        body = {"model": name, "system": "x" * 4000, "cache_control": {"ttl": ttl}}
        connection.request("POST", "/v1/messages", json.dumps(body))
        return json.load(connection.getresponse())["usage"]

    model.strict_cache = True
    asked = [("a", "5m", 0), ("a", "5m", 4), ("b", "5m", 0), ("a", "1h", 6), ("a", "1h", 59)]
    served = [usage(*one) for one in asked]

    assert [u["cache_read_input_tokens"] > 0 for u in served] == [False, True, False, False, True]
    assert served[3]["cache_creation"]["ephemeral_1h_input_tokens"] > 990


@pytest.mark.agent("claude", "pi", "opencode")
@pytest.mark.thorough
def test_a_break_expires_the_cache_and_shows_in_the_agents_log(agent):
    agent.box.te("--host", agent.name, "setup", "--yes")
    agent.hello()
    agent.take_break(70)

    assert agent.session("Again", "Hi.", resume=True).first.cached == 0
    agent.box.te("sync")
    with closing(sqlite3.connect(agent.box.state / "te.db")) as store:
        (last_seen,) = store.execute("SELECT max(last_active) FROM sessions").fetchone()
    assert last_seen - time.time() == pytest.approx(70 * 60, abs=120)
    assert agent.box.te_json("report")["overlapping"]["cold_cache"] > 0.4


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
