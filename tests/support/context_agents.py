import pytest
from attrs import evolve

from support.bench import FakeAgent
from te_core import Capability, hookimpl


class ByFile(FakeAgent):
    """Takes its budget and research files from the checkout."""

    capabilities = (*FakeAgent.capabilities, Capability.BUDGET, Capability.RESEARCH_SUBAGENT)

    @hookimpl
    def te_host(self):
        return evolve(super().te_host(), min_budget=65_000, cheap_model="small")

    @hookimpl
    def te_shell_session(self, env):
        return env.variables.get("FAKE_SESSION")

    @hookimpl
    def te_research_files(self, checkout, research):
        return {
            checkout / ".fake/skill.md": f"TokenEconomizer\n{research.skill_body}",
            checkout / ".fake/agent.md": f"TokenEconomizer\n{research.model}",
        }


class ByPlan(FakeAgent):
    name = "bridged"
    capabilities = (
        Capability.PRUNE_BY_PLAN,
        Capability.BUDGET,
        Capability.MASK_HISTORY,
        Capability.GAUGE_TOOL,
    )
    te_budget_entries = te_settings_file = te_prune_entries = None


class NoSwitch(FakeAgent):
    name = "switchless"
    te_budget_entries = None


@pytest.fixture
def by_file(bench):
    bench.use_agent(ByFile())
    return bench


@pytest.fixture
def by_plan(bench):
    bench.use_agent(ByPlan())
    return bench


@pytest.fixture
def no_switch(bench):
    bench.use_agent(NoSwitch())
    return bench
