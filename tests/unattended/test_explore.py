from contextlib import closing

import pytest

from support.bench import shell
from support.schemas import validated
from te_core.mechanisms.facts.rendered import LISTING, Listed, Listing
from te_core.mechanisms.playbooks.library import Library
from te_core.mechanisms.playbooks.records import Playbook, Step
from te_core.runtime import explore
from te_core.store import Store

PASSES = "#!/bin/sh\necho '===== 3 passed in 0.01s ====='\n"
MISSING = "#!/bin/sh\necho 'bash: pytest: command not found' >&2\nexit 127\n"


def fact(id, needed=3, confirmed=3, days=10, state="active"):
    counts = {"relevant": 9, "needed": needed, "confirmed": confirmed, "contradicted": 0}
    seen = 1_800_000_000 - days * 86400
    return Listed(id=id, kind="", text=id, state=state, high_stakes=False, last_seen=seen, **counts)


def test_use_age_and_thin_evidence_each_raise_the_rank(bench):
    facts = [fact("plain"), fact("used", needed=9), fact("old", days=80), fact("thin", confirmed=0)]
    bench.session(shell("ls"))
    bench.ctx.save(LISTING, Listing((*facts, fact("new", days=0), fact("gone", state="retired"))))
    assert [item.id for item in explore.ranked(bench.ctx)] == ["old", "thin", "used", "plain"]
    assert len(validated("explore", bench.te_json("explore", "--dry-run"))["ranked"]) == 4
    assert not bench.ctx.load(explore.OUTCOMES).latest


@pytest.mark.agent("pi")
def test_what_the_commands_did_decides_and_nothing_is_approved(agent, box):
    tools = box.root / "tools"
    box.write(tools / "python", PASSES).chmod(0o755)
    box.write(tools / "pytest", MISSING).chmod(0o755)
    box.path.insert(0, tools)
    box.te("config", "set", "microskills=envfacts")
    box.te("--host", "pi", "setup", "--yes")
    both = [agent.shell("pytest -q"), agent.shell("python -m pytest -q")]
    for _ in range(2):
        agent.session("Test it", *both, "Done.")
    box.te("sync")
    steps = (Step(text="git push", key="git push"), Step(text="pytest", key="pytest", check=True))
    with closing(Store.open(box.state / "te.db")) as store:
        library = Library(store, box.te_json("status")["repository"]["key"])
        library.save(Playbook(id="1", name="ship", trigger=("ship",), steps=steps))

    def results(*calls):
        def policy(request):
            assert "git push" not in request.text
            done = request.text.count("passed in") + request.text.count("bash: pytest")
            return calls[done] if done < len(calls) else "The note is false, and the checks fail."

        agent.take_break(3 * 24 * 60)
        agent.model.policy = policy
        found = validated("explore", box.te_json("--host", "pi", "explore", "--yes"))
        return {outcome["kind"]: outcome["result"] for outcome in found["outcomes"]}

    def states():
        facts, playbooks = box.te_json("facts")["facts"], box.te_json("playbooks")["playbooks"]
        return [one["state"] for one in (*facts, *playbooks)]

    spent = box.te_json("report")["cost_usd"]
    assert results() == {"fact": "undecided", "playbook": "undecided"}
    assert results(*both) == {"fact": "confirmed", "playbook": "confirmed"}
    assert states() == ["candidate", "proposed"]
    box.write(tools / "pytest", PASSES)
    assert results(both[0])["fact"] == "contradicted"
    assert box.te_json("report")["cost_usd"] > spent
    assert len(box.te_json("explore", "--dry-run")["outcomes"]) == 6
    assert not list((box.state / "experiments").iterdir())
