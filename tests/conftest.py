"""Fixtures and options for all tests: the sandbox, the real agents and the corpus."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from rig import DRIVERS, ModelServer, Sandbox, isolation, npm
from support.bench import bench  # noqa: F401

TESTS = Path(__file__).parent
CORPUS = Path(os.environ.get("TE_TEST_CORPUS") or TESTS.parent.parent / "shared/corpus")
INSTALLED = [name for name in DRIVERS if find_spec(f"te_{name}")]

collect_ignore = ["fixtures", *(name for name in DRIVERS if name not in INSTALLED)]


def pytest_addoption(parser):
    parser.addoption(
        "--agent",
        action="append",
        default=[],
        metavar="NAME[@VERSION]",
        help="run the real-agent tests on this agent (repeatable; default: the newest of each)",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "network: needs the package index, so runs on its own")
    chosen_agents(config)
    if isolation.available():
        # Now, while there is one thread; xdist's workers inherit it.
        isolation.gain_privilege()


def pytest_terminal_summary(terminalreporter):
    if not isolation.available():
        terminalreporter.write_line(isolation.NOT_ISOLATED, yellow=True)


def chosen_agents(config):
    """The (name, version) pairs that this run tests."""
    pairs = []
    for choice in config.getoption("agent") or INSTALLED:
        name, _, version = choice.partition("@")
        if name not in DRIVERS:
            raise pytest.UsageError(f"unknown agent {name!r}: choose from {', '.join(DRIVERS)}")
        pairs.append((name, version or DRIVERS[name].tested_versions()[-1]))
    return list(dict.fromkeys(pairs))


def agents_of(node):
    """The chosen pairs that a test's `agent` marker allows."""
    marker = node.get_closest_marker("agent")
    names = marker.args if marker and marker.args else DRIVERS
    if unknown := set(names) - set(DRIVERS):
        raise pytest.UsageError(f"{node.nodeid} is marked for unknown agents: {sorted(unknown)}")
    return [pair for pair in chosen_agents(node.config) if pair[0] in names]


def pytest_generate_tests(metafunc):
    if "agent" in metafunc.fixturenames:
        # The mark lets `-m "not agent"` leave out a test that only asks for the fixture.
        marks = () if metafunc.definition.get_closest_marker("agent") else pytest.mark.agent
        pairs = agents_of(metafunc.definition)
        params = [pytest.param(pair, id="-".join(pair), marks=marks) for pair in pairs]
        metafunc.parametrize("agent", params, indirect=True)


def pytest_collection_modifyitems(config, items):
    unchosen = [i for i in items if i.get_closest_marker("agent") and not agents_of(i)]
    config.hook.pytest_deselected(items=unchosen)
    items[:] = [item for item in items if item not in unchosen]


@pytest.fixture(scope="session", autouse=True)
def _off_the_network(request):
    """Install what the selected tests need, then leave the network, unless all of them need it."""
    items = request.session.items
    if shutil.which("npm") and any("box" in item.fixturenames for item in items):
        npm.install_node()
    needed = {pair for i in items if i.get_closest_marker("agent") for pair in agents_of(i)}
    for name, version in sorted(needed):
        DRIVERS[name].install(version)
    if isolation.available() and not all(item.get_closest_marker("network") for item in items):
        isolation.loopback_only()


@pytest.fixture(scope="module", autouse=True)
def _skip_modules_that_need_the_network(request, _off_the_network):
    """The marker goes on a whole module, so that its shared fixtures are skipped too."""
    if isolation.entered() and request.node.get_closest_marker("network"):
        pytest.skip("needs the package index: run it on its own, with -m network")


@pytest.fixture(autouse=True)
def _away_from_the_real_home(request, tmp_path_factory, monkeypatch):
    """An `Environment` without HOME falls back to this process's."""
    if not request.node.get_closest_marker("network"):
        monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp() / "no-home"))


@pytest.fixture
def box():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server
    if server.failures:
        raise server.failures[0]


@pytest.fixture
def agent(request, model, box):
    name, version = request.param
    return DRIVERS[name](version, box, model)


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("no corpus of real sessions: set TE_TEST_CORPUS to its folder")
    return CORPUS
