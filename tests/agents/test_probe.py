"""Measuring a first request on the real agents."""

import pytest

from te_core.stub import stub


@pytest.mark.thorough
def test_the_measured_request_does_not_go_to_the_users_proxy(agent):
    with stub() as proxy:
        variables = {"http_proxy": proxy.url, "https_proxy": proxy.url, "no_proxy": "wiki.example"}
        variables |= {name.upper(): value for name, value in variables.items()}
        done = agent.box.te("--host", agent.name, "hello", env=variables, check=False)

    assert [body.get("model") for body in proxy.bodies] == []
    assert "tokens a request now" in done.stdout, done.stderr
