"""The real agent, with a model scripted to cost less and fail more under shortening."""

import pytest

from support.schemas import validated
from te_core.accounting.pricing import Prices
from te_core.model import Usage

TASKS = 6
PASSING_TESTS = """#!/bin/sh
echo "============================= test session starts =============================="
for n in $(seq 400); do echo "tests/test_app.py::test_case_$n PASSED [ 50%]"; done
echo "============================= 400 passed in 0.52s =============================="
"""
DETAIL = "test_case_200 "


def served(requests):
    return sum(Prices().effective(r.body["model"], Usage(**vars(r.usage))) for r in requests)


def files(*folders):
    return {path: path.read_bytes() for f in folders for path in f.rglob("*") if path.is_file()}


def with_tests(agent):
    agent.box.write("bin/pytest", PASSING_TESTS).chmod(0o755)
    agent.box.commit()
    agent.box.te("--host", agent.name, "setup", "--yes")


@pytest.mark.agent("claude")
def test_an_experiment_recovers_a_scripted_saving_and_drop_in_passes(agent):
    box, sessions = agent.box, []

    def policy(request):
        """It mends the code only if it has seen a line that shortening takes out."""
        if not request.tools:
            return "ok"
        if "bin/pytest -v" not in request.text:
            sessions.append([request])
            return agent.shell("bin/pytest -v")
        sessions[-1].append(request)
        if len(sessions[-1]) == 2:
            return agent.shell("touch fixed" if DETAIL in request.text else "touch wrong")
        agent.model.requests.clear()  # each session starts cold: six tasks can bear little noise
        return "Done."

    with_tests(agent)
    agent.model.policy = policy
    listed = "".join(f'[[task]]\nprompt = "Mend part {n}."\n' for n in range(TASKS))
    tasks = box.write(
        box.home / "t.toml", f'repo = "sample-app"\ncheck = "test -f fixed"\n{listed}'
    )
    mine = (box.repo, box.home / ".claude/skills", box.state / "bin")
    before = files(*mine)
    options = ("--arms", "off,shortening", "--max-tokens", "1e7", "--yes")
    found = box.te_json("experiment", tasks, *options, timeout=900)
    assert found["complete"], found["stopped"]

    [compared] = validated("experiment", found)["comparisons"]
    whole, short = (
        sum(served(session) for session in sessions if (DETAIL in session[1].text) == saw)
        for saw in (True, False)
    )
    print(f"served {1 - short / whole:.1%}, reported {compared} on {sessions[0][0].body['model']}")
    assert compared["saving"]["mid"] == pytest.approx(1 - short / whole, abs=0.005)
    assert compared["saving"]["low"] > 0
    assert compared["pass_change"]["mid"] == -1
    assert compared["verdict"] == "costs less; passes fewer tasks"
    assert files(*mine) == before
    box.te("history", "import")
    assert box.te_json("report", "--all")["sessions"] == 0


@pytest.mark.agent("claude")
def test_the_saving_stated_for_a_session_is_what_it_cost_less_than_an_untreated_one(agent):
    def cost():
        agent.model.requests.clear()
        steps = [agent.shell(f"bin/pytest -v --maxfail={n + 1}") for n in range(3)]
        return served(agent.session("Work.", *steps, "Done.").requests)

    agent.box.te("config", "set", "defer=off")
    with_tests(agent)
    untreated = cost()
    agent.box.te("config", "set", "compact=on")
    saved = untreated - cost()
    agent.box.te("sync")
    stated = validated("savings", agent.box.te_json("savings"))["net"]["effective"]
    print(f"stated {stated / untreated:.1%}, measured {saved / untreated:.1%}")
    assert saved > 0.2 * untreated
    assert stated == pytest.approx(saved, abs=0.05 * untreated)
