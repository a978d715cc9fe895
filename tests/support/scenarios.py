"""A session that shows a lever's saving. Each lever's test file has one, as `SCENARIO`."""

import importlib

import pytest

from rig.sandbox import TE
from te_core.accounting.pricing import Prices
from te_core.hosts import Plugins
from te_core.model import Usage

SUMMARY_TOKENS = 2000
# About 5,000 tokens that no shortening would help.
NOISE = "seq {n}0000000 {n}0002000 | tr '\\n' ' ' | fold -w 150"


class Scenario:
    setting = ""
    """`KEY=VALUE`, which turns the lever on."""
    commands = ()
    options = ()
    """For `te simulate`: what the scripted model does otherwise than a real one is assumed to."""
    quick = ()
    """The agents on which it is part of the default test run."""
    unlogged_in = ()
    """The tested versions whose logs do not show what the lever saves."""
    logged = True
    """False where no log shows what the lever saves. Then nothing may be credited."""

    def prepare(self, agent):
        """Before `te setup`."""

    def turn_on(self, agent):
        agent.box.te("--host", agent.name, "config", "set", self.setting)

    def play(self, agent):
        """Run the session, and return the requests that the model got."""
        summary = "So. " * SUMMARY_TOKENS
        policy = agent.script(*map(agent.shell, self.commands), "Done.", summary=summary)
        # Copilot CLI's built-in tools go only by launch flags.
        launcher = (TE, "run", agent.name) if agent.name == "copilot" else ()
        return agent.session("Work.", policy=policy, launcher=launcher).requests

    def dollars(self, requests):
        """As the model served them."""
        return sum(Prices().cost(r.body["model"], Usage(**vars(r.usage))).usd for r in requests)


def is_too_old(agent, key):
    return Plugins().host(agent.name).info.is_too_old(agent.version, key)


def skip_if_too_old(agent, key):
    if is_too_old(agent, key):
        pytest.skip(f"this version does not allow {key}")


def scenario_of(lever):
    module = type(lever).__module__.rpartition(".")[2]
    return importlib.import_module(f"levers.test_{module}").SCENARIO
