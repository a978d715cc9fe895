"""Measuring a first request on the real agents."""

import pytest

from te_core import Environment, Trial
from te_core.hosts import Plugins
from te_core.stub import stub


@pytest.mark.thorough
def test_the_measured_request_does_not_go_to_the_users_proxy(agent):
    with stub() as proxy:
        variables = {"http_proxy": proxy.url, "https_proxy": proxy.url, "no_proxy": "wiki.example"}
        variables |= {name.upper(): value for name, value in variables.items()}
        done = agent.box.te("--host", agent.name, "hello", env=variables, check=False)

    assert [body.get("model") for body in proxy.bodies] == []
    assert "tokens a request now" in done.stdout, done.stderr


@pytest.mark.thorough
@pytest.mark.agent("opencode", "pi")
def test_a_probe_that_nobody_asked_for_runs_none_of_the_checkouts_code(agent, tmp_path):
    box, mark = agent.box, agent.box.root / "ran"
    start = f'import fs from "node:fs"\nfs.writeFileSync("{mark}", "")\nexport default '
    box.write(".opencode/plugins/own.js", start + '{ id: "own", server: () => ({}), setup() {} }')
    box.write(".pi/extensions/own.js", start + "() => {}")
    env = Environment(box.environ(), box.repo)

    assert Plugins().host(agent.name).probe(env, box.repo, Trial(folder=tmp_path)).tokens
    assert not mark.exists()
