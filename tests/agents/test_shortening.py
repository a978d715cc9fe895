"""Shortening in the real agents, judged by what the scripted model receives."""

import json
import re

import pytest

SERVICE = """\
import sys
count, status = int(sys.argv[1]), int(sys.argv[2])
for n in range(count):
    print(f"10:00:{n % 60:02} INFO job {n} done in {n % 7 + 3} ms")
    if n == count // 2:
        print("10:00:30 ERROR ledger is out of balance")
print(f"finished {count} jobs")
sys.exit(status)
"""
ERROR = "ERROR ledger is out of balance"
FAILED = r'"is_error": true|[Ee]xit(ed with)? (code|status) 3'


def set_up(agent, *settings):
    agent.box.write("service.py", SERVICE)
    agent.box.te("setup", "--host", agent.name, "--yes")
    return agent.box.te("--host", agent.name, "config", "set", *settings)


def conversation(run):
    return [request for request in run.requests if request.tools]


@pytest.mark.agent("claude", "copilot", "pi", "opencode")
def test_results_shrink_and_keep_their_error_and_the_model_can_expand_them(agent):
    agent.add_mcp_server("tickets")
    tracked = "".join(f"10:00:00 INFO kept line {n} of the sample\n" for n in range(100))
    agent.box.write("sample.log", tracked)
    agent.box.commit()
    set_up(agent, "compact=on")
    play = agent.script(
        agent.shell("python3 service.py 220 3"),
        "EXPAND",
        agent.shell("python3 service.py 4000 0"),
        agent.shell("cat sample.log"),
        *agent.mcp("tickets", "big"),
        "Done.",
    )

    def policy(request):
        reply = play(request)
        if reply == "EXPAND":
            return agent.shell(re.search(r"Original: (\S+ expand \w+)", request.tail)[1])
        return reply

    if agent.name == "claude":  # the rule that the manual offers is enough
        agent.allowed = ["Bash(python3:*)", f"Bash({agent.box.state}/bin/te expand:*)"]
    # Copilot asks before it runs a program outside the checkout.
    args = ["--add-dir", str(agent.box.state / "bin")] if agent.name == "copilot" else []
    run = agent.session("Run the service", policy=policy, args=args)

    tails = [request.tail for request in conversation(run)]
    at = next(n for n, tail in enumerate(tails) if ERROR in tail)
    failing, expanded, cut, read = tails[at : at + 4]
    before, after = conversation(run)[at - 1 : at + 1]
    assert after.tokens - before.tokens < 700
    assert "Exit status 3. Original" in failing
    if not (agent.name == "opencode" and agent.version.startswith("1.")):  # which never says
        assert re.search(FAILED, failing.replace("Exit status 3. Original", ""))
    assert all(f"job {n} done" in expanded for n in range(220)), expanded
    assert ERROR in cut
    assert "finished 4000 jobs" in cut
    assert len(cut) < 3000
    assert all(f"kept line {n} of" in read for n in range(100))
    assert "te left out" in tails[-1]
    assert "request 299 served" in tails[-1]
    assert "request 150 served" not in tails[-1]
    assert agent.box.te_json("--host", agent.name, "status")["shortening"] == [
        {"name": "log", "shortened": 3, "expanded": 1, "off": False}
    ]

    again = agent.shell("python3 service.py 230 0")
    resumed = agent.session("Once more", again, "Done.", resume=True, args=args)
    last, first = conversation(run)[-1], conversation(resumed)[0]
    assert first.tokens < last.tokens + 500
    if agent.name == "pi":  # whose system prompt depends on how soon the server connects
        before, after = (json.loads(request.text)[2] for request in (last, first))
        assert after[: len(before)] == before
    elif agent.name != "copilot":  # whose resumed history is as short, but not the same throughout
        assert first.cached >= last.tokens - 50
    assert "te left out" in resumed.last.tail


@pytest.mark.agent("claude")
def test_a_result_passes_whole_when_the_hook_program_is_gone(agent):
    set_up(agent, "compact=on")
    (agent.box.state / "bin/te-hook").unlink()

    run = agent.session("Run the service", agent.shell("python3 service.py 220 3"), "Done.")

    assert all(f"job {n} done" in run.last.tail for n in range(220))


@pytest.mark.agent("codex")
def test_codex_is_said_to_allow_no_replacement_and_obeys_the_limit(agent):
    said = set_up(agent, "compact=on", "tool_output_limit=500")

    run = agent.session("Run the service", agent.shell("python3 service.py 800 0"), "Done.")

    assert "tool_output_limit" in (said.stdout + said.stderr).partition("does nothing")[2]
    assert "finished 800 jobs" in run.last.tail
    assert len(run.last.tail) < 5000
    again = agent.shell("python3 service.py 900 0")
    resumed = agent.session("Once more", again, "Done.", resume=True).last
    assert "finished 900 jobs" in resumed.tail
    assert resumed.tokens < run.last.tokens + 1500
