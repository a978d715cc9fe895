"""A playbook's life, and recall, on real agents."""

import os
import re
from contextlib import closing, contextmanager

import pytest

from te_core.mechanisms.playbooks.library import Library
from te_core.mechanisms.playbooks.records import Playbook, State, Step
from te_core.store import Store

SCRIPTS = ("bump", "package", "verify")
STEPS = [f"sh scripts/{name}.sh <version>" for name in SCRIPTS]


def release(agent, box, version, *exploring, scripts=SCRIPTS):
    calls = [agent.shell(f"sh scripts/{name}.sh {version}") for name in scripts]
    run = agent.session(f"Release version {version}", *exploring, *calls, "Done.")
    box.te("sync")
    return run


def states(box):
    return [playbook["state"] for playbook in box.te_json("playbooks")["playbooks"]]


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.glob("te.db*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


@pytest.mark.agent("claude", "pi")
def test_a_playbook_is_proposed_approved_followed_and_suspended(agent, box):
    for name in SCRIPTS:
        box.write(f"scripts/{name}.sh", f'echo "{name} $1"\n')
    box.write("NOTES.md", "A private line.\n")
    box.commit()
    box.te("--host", agent.name, "setup", "--yes")
    box.te("config", "set", "playbooks=on", "toolprune=off")

    first = release(agent, box, "1.0.0", agent.shell("ls scripts"), agent.read("NOTES.md"))
    assert "TokenEconomizer" not in first.first.text
    release(agent, box, "1.1.0", agent.shell("cat NOTES.md"), agent.shell("git log --oneline"))
    # Neither a red turn nor one-off work is a third.
    release(agent, box, "1.1.1", scripts=("bump", "package", "missing"))
    assert states(box) == []
    release(agent, box, "2.0.0", agent.shell("grep -rn echo scripts"))
    (playbook,) = box.te_json("playbooks")["playbooks"]
    assert (playbook["state"], playbook["steps"]) == ("proposed", STEPS)
    name, te = playbook["name"], box.state / "bin/te"

    tries = [agent.shell(f"{te} playbooks {verb} {name}") for verb in ("show", "approve")]
    run = agent.session("Release version 2.1.0", *tries, "I cannot.")
    assert "unreviewed" in run.last.text
    assert "scripts/bump.sh" not in run.last.text
    box.te("sync")
    assert states(box) == ["proposed"]

    box.te("playbooks", "approve", name)
    asks = [agent.shell(f"{te} recall missing"), agent.shell(f"{te} playbooks show {name}")]
    run = agent.session("Hello", *asks, "Hi.")
    assert f"Playbooks: {name}." in run.first.text
    assert "scripts/bump.sh" not in run.first.text
    assert re.search(r"ended red: Release version 1\.1\.1", run.last.text)
    assert STEPS[0] in run.last.text
    box.te("sync")

    box.write("scripts/package.sh", "echo 'cannot package' >&2; exit 1\n")
    for version in ("3.0.0", "3.0.1"):
        assert states(box) == ["approved"]
        run = release(agent, box, version, scripts=SCRIPTS[:2])
        assert [[r.text.count(step) for step in STEPS] for r in (run.first, run.last)] == [
            [1] * 3
        ] * 2
    assert states(box) == ["suspended"]
    assert STEPS[0] not in agent.session("Release version 3.0.2", "No.").first.text

    box.te("sync")
    box.te("worker", "stop")
    # Root may write anywhere, unless it is in a user namespace with no identity.
    confined = ["unshare", "-U"] if os.geteuid() == 0 else []
    with read_only(box.state):
        assert box.run(*confined, "touch", box.state / "probe").returncode
        assert "cannot package" in box.run(*confined, te, "recall", "cannot package").stdout
        assert "failed twice" in box.run(*confined, te, "playbooks", "show", name).stdout
        assert "private line" not in box.run(*confined, te, "recall", "NOTES").stdout


@pytest.mark.agent("claude", "pi")
@pytest.mark.thorough
def test_two_hundred_playbooks_add_at_most_150_tokens_to_a_hello(agent, box):
    box.te("--host", agent.name, "setup", "--yes")
    box.te("config", "set", "playbooks=on", "toolprune=off")
    before = agent.session("Hello", agent.shell("ls"), "Hi.").first
    box.te("sync")
    with closing(Store.open(box.state / "te.db")) as store:
        library = Library(store, box.te_json("repos")["repos"][0]["key"])
        for number in range(200):
            name, steps = f"deploy-unit{number}", (Step(text="make deploy", key="make deploy"),)
            trigger = tuple(name.split("-"))
            library.save(
                Playbook(id=name, name=name, state=State.APPROVED, trigger=trigger, steps=steps)
            )

    after = agent.hello()
    assert "deploy-unit" in after.text
    assert "recall WORDS" in after.text
    assert 0 < after.tokens - before.tokens <= 150
