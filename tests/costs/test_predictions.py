"""What `te simulate` predicts from an untreated session, against what the real agent then costs."""

import pytest

from rig.sandbox import TE
from te_core.accounting.pricing import Prices
from te_core.model import Usage

POINTS = 0.05
SUMMARY_TOKENS = 2000
# About 5,000 tokens that no shortening would help.
NOISE = "seq {n}0000000 {n}0002000 | tr '\\n' ' ' | fold -w 150"
# A log, since Copilot CLI shortens a test run by itself.
SERVICE = """#!/bin/sh
for n in $(seq 200); do echo "10:00:00 INFO job $n of batch $1 is done after 3 ms"; done
"""


def cost_of(agent, commands):
    """In effective tokens, as the model served them, starting from a cold cache."""
    agent.model.requests.clear()
    summary = "So. " * SUMMARY_TOKENS
    play = agent.script(*map(agent.shell, commands), "Done.", summary=summary)
    # Copilot CLI's built-in tools go only by launch flags.
    launcher = (TE, "run", agent.name) if agent.name == "copilot" else ()
    run = agent.session("Work.", policy=play, launcher=launcher)
    return sum(Prices().effective(r.body["model"], Usage(**vars(r.usage))) for r in run.requests)


def savings(agent, commands, setting, *options):
    """The predicted saving, and the one measured with `setting` in force."""
    box = agent.box
    box.te("config", "set", "toolprune=propose", "toolprune_sessions=1")
    box.te("--host", agent.name, "setup", "--yes")
    untreated = cost_of(agent, commands)
    box.te("sync")
    predicted = box.te_json("simulate", "--set", setting, *options)["saving"]["mid"]
    box.te("--host", agent.name, "config", "set", setting)
    if setting.startswith("toolprune"):
        box.te("--host", agent.name, "toolprune", "apply")
    measured = 1 - cost_of(agent, commands) / untreated
    print(f"{agent.name} {setting}: predicted {predicted:.1%}, measured {measured:.1%}")
    return predicted, measured


@pytest.mark.agent("claude", "codex")
def test_the_saving_of_pruning_is_predicted(agent):
    predicted, measured = savings(agent, ["echo one", "echo two"], "toolprune=auto")
    assert measured > POINTS
    assert predicted == pytest.approx(measured, abs=POINTS)


@pytest.mark.agent("copilot", "pi", "opencode")
@pytest.mark.thorough
def test_the_saving_of_pruning_is_predicted_with_an_unused_server(agent):
    agent.add_mcp_server("tickets")
    test_the_saving_of_pruning_is_predicted(agent)


@pytest.mark.agent("claude", "codex", "pi", "opencode")
@pytest.mark.thorough
def test_the_saving_of_a_budget_is_predicted(agent):
    commands = [NOISE.format(n=n) for n in range(10, 54)]
    scripted = ("--rework=0", f"--summary={SUMMARY_TOKENS}")
    predicted, measured = savings(agent, commands, "context_budget=80000", *scripted)
    assert measured > POINTS
    assert predicted == pytest.approx(measured, abs=POINTS)


@pytest.mark.agent("claude", "copilot", "pi", "opencode")
@pytest.mark.thorough
def test_the_saving_of_shortening_is_predicted(agent):
    agent.box.write("bin/service", SERVICE).chmod(0o755)
    commands = [f"bin/service {n}" for n in range(4)]
    predicted, measured = savings(agent, commands, "compact=on")
    assert measured > POINTS
    assert predicted == pytest.approx(measured, abs=POINTS)
