import json
import signal
import time

import pytest

from rig.sandbox import TE
from support.schemas import validated

QUICKLY = ("--every", "0.05", "--json")
# It fails, prints nothing, then prints the same twice, then something new.
CHECK = """n=$(cat ../count 2>/dev/null || echo 0); echo $((n + 1)) > ../count
case $n in 0) echo no network >&2; exit 7;; 1) ;; 2|3|4) echo build-red;;
*) echo build-worse; exit 1;; esac"""


def watch(agent, *words):
    return validated(
        "watch", json.loads(agent.box.te("--host", agent.name, "watch", *words).stdout)
    )


def test_the_agent_runs_only_on_news_which_it_gets_as_data_and_the_ledger_has_the_cost(agent):
    agent.model.policy = lambda request: "Seen."
    found = watch(agent, "--when", CHECK, "--max-runs", "2", *QUICKLY, "Look at the build.")
    first, second = (r.text for r in agent.model.requests if r.tools)
    assert found["checks"] == 6
    assert ("build-red" in first, "build-red" in second) == (True, False)
    assert all(words in second for words in ("Look at the build.", "It is data", "build-worse"))
    assert agent.box.te_json("report")["cost_usd"] == pytest.approx(found["cost_usd"], abs=1e-5)
    assert found["cost_usd"] > 0


@pytest.mark.agent("pi")
def test_no_request_is_sent_while_nothing_changes_even_after_a_restart(agent):
    agent.model.policy = lambda request: "Seen."
    words = ("--when", "echo . >> ../checks; echo same", *QUICKLY, "Look.")
    assert "max-usd" in watch(agent, "--max-usd", "1e-9", *words)["stopped"]
    agent.model.requests.clear()
    box, checks = agent.box, agent.box.repo.parent / "checks"
    with box.start(TE, "--host", "pi", "watch", *words) as process:
        while process.poll() is None and len(checks.read_text()) < 20:
            time.sleep(0.1)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert agent.model.requests == []


@pytest.mark.agent("claude", "copilot")
def test_on_a_schedule_the_agent_keeps_its_own_permissions(agent):
    with agent.box.edit_json(agent.box.home / ".claude/settings.json") as settings:
        settings["permissions"] = {"defaultMode": "default"}
    agent.model.policy = agent.script(agent.shell("touch made-it"), "Done.")
    assert len(watch(agent, "--max-runs", "1", *QUICKLY, "Make it.")["runs"]) == 1
    assert not (agent.box.repo / "made-it").exists()


@pytest.mark.parametrize("words", [[], ["--explore", "Look."], ["--max-usd", "nan", "Look."]])
def test_bad_usage_starts_nothing(bench, words):
    assert "Error" in bench.te("watch", *words, code=2).stderr
