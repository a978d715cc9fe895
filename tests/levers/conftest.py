import pytest

from support.context_agents import by_file, by_plan  # noqa: F401
from support.scenarios import scenario_of
from te_core.hosts import Plugins


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run a lever's scenario on the agents that have the lever, and by default on a few."""
    plugins = Plugins()
    for item in list(items):
        given = getattr(getattr(item, "callspec", None), "params", {})
        if "lever" in given and "agent" in given:
            name, lever = given["agent"][0], given["lever"]
            if lever.unavailable(plugins.host(name).info):
                items.remove(item)
            elif name not in scenario_of(lever).quick:
                item.add_marker(pytest.mark.thorough)
