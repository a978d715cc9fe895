"""The loop guard and its judge on every real agent."""

import json
import sqlite3
import sys
from contextlib import closing
from itertools import pairwise

import pytest

from rig import totals
from support.side_calls import watch_hooks
from te_core import Usage
from te_core.accounting.pricing import Prices

REDIRECT = "[TokenEconomizer loop guard]"
NOTICE = "still looks stuck after a redirect (exact-loop, 10 tool calls). Press "
SCRIPT = "echo {}Error: broken >&2; exit 1"
ERRORS = ("Key", "Type", "Value", "Index", "Name", "Import", "Lookup", "Runtime")
ADVICE = "You ran the same script twice. Read it before you run it again."
VERDICT = json.dumps({"stuck": True, "confidence": 0.9, "reason": "Repeats.", "redirect": ADVICE})
JUDGE = "You judge whether a coding agent is stuck"
ASK_DIRECTLY = """
from te_core.cli.app import App
from te_core.mechanisms.loopguard import judge
print(judge.consult(App().context(write=True), "Latest calls: none"))
"""


@pytest.fixture
def app(agent, box):
    box.write("app.sh", SCRIPT.format(ERRORS[0]) + "\n")
    box.te("--host", agent.name, "setup", "--yes")
    return agent.shell("sh app.sh")


def test_thirteen_equal_failures_draw_one_redirect_and_then_one_notice(agent, box, app):
    run = agent.session("Run it", *[app] * 13, "Done.")

    requests = [request for request in run.requests if request.tools]
    assert len(requests) == 14
    assert [request.text.count(REDIRECT) for request in requests] == [0] * 5 + [1] * 9
    status = box.te_json("status")
    assert (status["redirects"], status["notices"]) == (1, 1)
    key = "Esc" if getattr(agent, "is_2x", False) else "Ctrl+C"  # opencode 2 hides how it runs
    # Where a headless agent prints nothing of a hook's, the model is asked to pass it on.
    printed = " ".join((run.process.stdout + run.process.stderr).split())
    assert NOTICE + key in printed + requests[10].text


@pytest.mark.thorough
def test_new_errors_after_edits_draw_nothing_and_a_judges_verdict_arrives(agent, box, model, app):
    rounds = []
    for old, new in pairwise(ERRORS):
        rounds += [agent.edit("app.sh", SCRIPT.format(old), SCRIPT.format(new)), app]
    run = agent.session("Mend it", agent.read("app.sh"), *rounds, "Done.")

    assert "RuntimeError: broken" in run.last.tail
    assert "TokenEconomizer" not in run.last.text.partition("Mend it")[2]
    assert box.te_json("status")["redirects"] == 0

    # That turn is the whole history, and the second failure opens the gate.
    pins = ("envelope_min_samples=1", "min_turns=2", "gate_min_turns=2")
    box.te("config", "set", *(f"loopguard.{pin}" for pin in pins))
    agent.add_mcp_server("docs")
    hooks_aside = watch_hooks(box)
    if agent.name == "copilot":  # which hides an own-key user's key from hooks
        model.policy = lambda request: VERDICT
        assert ADVICE in box.run(sys.executable, "-c", ASK_DIRECTLY, check=True).stdout
        assert "only the free rules run" in box.te("doctor").stdout
    else:
        run = agent.session("Purple elephant", policy=until_redirected(agent, app))
        assert ADVICE in run.last.text

    (asked,) = [request for request in model.requests if JUDGE in request.text]
    if agent.name == "codex":  # which always offers its script runner
        assert asked.tokens < run.first.tokens / 3
        assert "mcp__docs" not in asked.text
    else:
        assert not asked.tools
    assert "Purple elephant" not in asked.text
    cheap, own = (Prices().dollars(r.body["model"], Usage(input=1)) for r in (asked, run.first))
    assert cheap <= own / 2
    assert not hooks_aside.exists()
    with closing(sqlite3.connect(box.state / "te.db")) as store:
        sql = "SELECT input + cache_read + cache_write, output FROM overhead WHERE effective > 0"
        assert store.execute(sql).fetchall() == [(asked.tokens, totals([asked])["output"])]
    if agent.name != "copilot":
        assert box.te_json("status")["redirects"] == 1


def until_redirected(agent, failing):
    """Fail twice, and then pass the time while the judge is at work."""
    waits = (agent.shell(f"sleep 2; echo {number}") for number in range(60))
    play = agent.script(failing, failing, *waits, "Gave up waiting.")

    def policy(request):
        if JUDGE in request.text:
            return VERDICT
        return "Done." if ADVICE in request.text else play(request)

    return policy
