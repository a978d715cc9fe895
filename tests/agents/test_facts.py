"""Micro-skills and the proposer on every real agent."""

import json
import sqlite3
import sys
from contextlib import closing

from rig import totals
from support.side_calls import watch_hooks
from te_core.mechanisms.facts.rendered import PROPOSED_HEADER, RULES_HEADER

FACT = "`pytest …` fails here with command not found; `python -m pytest …` works."
PROPOSED = "The tests of this project are started through `python`."
PROPOSER = "You propose environment facts"
REPLY = {
    "id": "through-python",
    "text": PROPOSED,
    "sessions": [1, 2],
    "relevant": "pytest",
    "confirmed": "check: python -m pytest",
    "needed": "failure: pytest*not found",
}
MAKE_DUE = """
from te_core.cli.app import App
from te_core.mechanisms.facts.proposer import SCHEDULE, Schedule
App().context(write=True).save(SCHEDULE, Schedule(2, due=True))
"""
RUNNER = "#!/bin/sh\necho '===== 3 passed in 0.01s ====='\n"
# What a system may have on its own PATH stays out of reach behind this.
MISSING = "#!/bin/sh\necho 'bash: pytest: command not found' >&2\nexit 127\n"


def test_a_fact_arrives_after_three_sessions_survives_a_resume_and_goes(agent, box, model):
    tools = box.root / "tools"
    box.write(tools / "python", RUNNER).chmod(0o755)
    box.path.insert(0, tools)
    if box.run("sh", "-c", "command -v pytest").stdout:
        box.write(tools / "pytest", MISSING).chmod(0o755)
    mode = "envfacts" if agent.name == "copilot" else "on"
    box.te("config", "set", "--global", f"microskills={mode}", "toolprune=off")
    box.te("--host", agent.name, "setup", "--yes")
    hooks_aside = watch_hooks(box)
    # Login shells set a PATH of their own.
    box.write(box.home / ".bash_profile", f'export PATH="{tools}:$PATH"\n')

    def session(*commands, **options):
        play = agent.script(*map(agent.shell, commands), "Done.")
        reply = json.dumps({"facts": [REPLY]})
        run = agent.session(
            "Purple elephant",
            policy=lambda request: reply if PROPOSER in request.text else play(request),
            **options,
        )
        box.te("sync")
        return run

    for _ in range(3):
        assert RULES_HEADER not in session("pytest -q", "python -m pytest -q").first.text

    if agent.name == "copilot":
        ask_from_a_shell(box)
    (asked,) = [request for request in model.requests if PROPOSER in request.text]
    # Codex has no switch for its script runner and its question to the user.
    assert set(asked.tool_names) <= ({"functions"} if agent.name == "codex" else set())
    assert "Purple elephant" not in asked.text
    assert not hooks_aside.exists()
    with closing(sqlite3.connect(box.state / "te.db")) as store:
        sql = "SELECT input + cache_read + cache_write, output FROM overhead WHERE effective > 0"
        assert store.execute(sql).fetchall() == [(asked.tokens, totals([asked])["output"])]

    box.te("config", "set", "microskills_propose_every=100")
    box.write(tools / "pytest", RUNNER).chmod(0o755)
    fourth = session("pytest -q")
    assert f"{RULES_HEADER}\\n- {FACT}\\n{PROPOSED_HEADER}\\n- {PROPOSED}" in fourth.first.text
    resumed = session(resume=True).first
    assert resumed.text.count(FACT) == 1
    assert resumed.text.startswith(fourth.first.text.partition(FACT)[0])

    assert FACT in session("pytest -q").first.text
    assert FACT not in agent.hello().text


def ask_from_a_shell(box):
    """Copilot CLI hides an own-key user's key from hooks, but `te sync` in a shell has it."""
    box.te("worker", "stop")  # and with it any ingest that a hook started
    box.te("config", "set", "microskills=on")
    box.run(sys.executable, "-c", MAKE_DUE, check=True)
    box.te("sync")
