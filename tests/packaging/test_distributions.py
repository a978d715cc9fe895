"""The built packages work away from the checkout, however they are installed."""

import gzip
import json
import re
import sys
import zipfile
from pathlib import Path

import pytest

from rig import DRIVERS, Sandbox

pytestmark = pytest.mark.network

PROJECT = Path(__file__).parents[2]
LOG = PROJECT / "tests/fixtures/packaging/claude-session.jsonl.gz"
SERVED = {"requests": 7, "input": 21, "cache_read": 77788, "cache_write": 13476, "output": 129}
NAMES = ["core", *DRIVERS]


@pytest.fixture(scope="module")
def wheels(tmp_path_factory, uv, index_settings):
    """Each package's wheel by name, built from its source distribution."""
    folder = tmp_path_factory.mktemp("wheels")
    build = [uv, "build", "--all-packages", "--python", sys.executable, "--out-dir", folder]
    with Sandbox() as box:
        box.run(*build, cwd=PROJECT, env=index_settings, check=True)
    return {wheel.name.split("-")[0].split("_")[1]: wheel for wheel in folder.glob("*_*-*-*-*.whl")}


@pytest.mark.parametrize("name", NAMES)
def test_a_wheel_holds_every_file_of_its_package_and_the_licence(wheels, name):
    source = PROJECT / f"packages/te-{name}/src"
    files = (f for f in source.rglob("*") if f.is_file() and "__pycache__" not in f.parts)

    with zipfile.ZipFile(wheels[name]) as wheel:
        held = set(wheel.namelist())

    assert {file.relative_to(source).as_posix() for file in files} <= held
    assert any(entry.endswith("/LICENSE") for entry in held)


@pytest.fixture(params=["wheels", "git"])
def requirements(request, box):
    """The core and one adapter, as an installer is given them."""
    names = ("core", "claude")
    if request.param == "wheels":
        return [request.getfixturevalue("wheels")[name] for name in names]
    checkout = request.getfixturevalue("checkout").rename(box.root / "origin")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Release"]):
        box.run("git", *command, cwd=checkout, check=True)
    url = f"git+{checkout.as_uri()}"
    return [f"tokeneconomizer-{name} @ {url}#subdirectory=packages/te-{name}" for name in names]


@pytest.mark.usefixtures("claude_on_path")
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_core_and_one_adapter_do_the_main_job(box, uv, index_settings, installer, requirements):
    environment = box.root / "environment"
    python, te = environment / "bin/python", environment / "bin/te"
    seed = ["--seed"] if installer == "pip" else []
    pip = [python, "-m", "pip", "install", "--no-compile"]
    install = pip if installer == "pip" else [uv, "pip", "install", "--python", python]
    venv = [uv, "venv", *seed, "--python", sys.executable, environment]
    box.run(*venv, env=index_settings, check=True)
    box.run(*install, *requirements, env=index_settings, check=True)

    # Under the name of a model that the shipped table prices, which shows that the table is there.
    rows = gzip.decompress(LOG.read_bytes()).decode()
    log = box.write(box.root / "log.jsonl", re.sub(r"claude-opus[\w-]*", "claude-opus-4-6", rows))
    report = json.loads(box.run(te, "--host", "claude", "report", log, "--json", check=True).stdout)

    assert report["totals"].items() >= SERVED.items()
    assert report["cost_usd"] > 0

    box.run(te, "setup", "--yes", check=True)
    start = {
        "hook_event_name": "SessionStart",
        "session_id": "11111111-2222-4333-8444-555555555555",
        "source": "startup",
        "cwd": str(box.repo),
        "transcript_path": str(box.home / "session.jsonl"),
    }
    box.hook("claude", "SessionStart", start, check=True)

    # A hook exits 0 whatever happens; a session in the store shows that it reached the core.
    (repo,) = json.loads(box.run(te, "repos", "--json", check=True).stdout)["repos"]
    assert repo["sessions"] == {"claude": 1}
