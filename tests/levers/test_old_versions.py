"""A lever that the agent's version lacks is not presented as if it worked."""

import pytest

from support.scenarios import is_too_old
from te_core.model import HostInfo


@pytest.mark.parametrize(
    ("version", "too_old"), [("2.1.99", True), ("2.1.358", False), ("2.10.0", False), ("", False)]
)
def test_versions_compare_as_numbers_and_an_unknown_one_is_the_newest(version, too_old):
    since = {"keep_warm": "2.1.358"}
    host = HostInfo(name="a", title="A", executable="a", tested_versions=(), levers_since=since)
    assert host.is_too_old(version, "keep_warm") == too_old
    assert not host.is_too_old(version, "side_requests")


@pytest.mark.agent("claude", "codex")
def test_every_command_that_offers_a_lever_says_if_the_agent_is_too_old(agent):
    box = agent.box
    box.te("--host", agent.name, "setup", "--yes")
    agent.session("Work.", "Done.")
    box.te("sync")
    key = {"claude": "keep_warm", "codex": "wait_for_commands"}[agent.name]
    commands = (("config", "set", f"{key}=on"), ("status",), ("simulate", "--set", f"{key}=on"))
    for words in (*commands, ("tune",)):
        said = " ".join(box.te("--host", agent.name, *words).stdout.split())
        warned = f"{key} is known to work from" in said and f"ran {agent.version}" in said
        assert warned == is_too_old(agent, key), said
