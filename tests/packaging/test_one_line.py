"""Installing from the repository's URL, with no clone."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from rig import DRIVERS

pytestmark = pytest.mark.network

TESTS = Path(__file__).parents[1]
# In a process of its own, which leaves the network before it starts the agent.
WITH_A_REAL_AGENT = """
import sys, rig

rig.DRIVERS["claude"].install(rig.DRIVERS["claude"].tested_versions()[-1])
if rig.isolation.available():
    rig.isolation.gain_privilege()
    rig.loopback_only()
with rig.open_agent("claude") as agent:
    before = agent.hello()
    agent.box.run(sys.argv[1], "setup", "--yes", check=True)
    assert agent.hello().tokens < before.tokens * 0.8
    agent.box.run(sys.argv[1], "uninstall", "--purge", "--yes", check=True)
    assert agent.hello().tools == before.tools
    assert not agent.box.state.exists()
"""


@pytest.fixture
def url(box, checkout):
    origin = checkout.rename(box.root / "origin")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Release"]):
        box.run("git", *command, cwd=origin, check=True)
    return f"git+{origin.as_uri()}"


@pytest.mark.parametrize("installer", ["uv", "pipx"])
def test_one_command_gives_every_adapter_a_smaller_request_and_a_clean_removal(
    box, uv, index_settings, url, installer
):
    tool = [uv, "tool"] if installer == "uv" else [sys.executable, "-m", "pipx"]
    te = box.home / ".local/bin/te"

    box.run(*tool, "install", "--python", sys.executable, url, env=index_settings, check=True)

    (ours,) = box.home.rglob("site-packages/tokeneconomizer*.dist-info")
    assert "Requires-Dist: tokeneconomizer" not in (ours / "METADATA").read_text()
    assert set(re.findall(r"(\w+) = te_\w+\.plugin", (ours / "entry_points.txt").read_text())) == {
        *DRIVERS
    }
    subprocess.run([sys.executable, "-c", WITH_A_REAL_AGENT, te], cwd=TESTS, check=True)

    box.run(*tool, "uninstall", "tokeneconomizer", env=index_settings, check=True)

    assert not te.is_symlink()


def test_uvx_shows_the_first_screen_and_installs_nothing(box, uv, index_settings, url):
    uvx = [uv, "tool", "run", "--python", sys.executable, "--from", url, "te"]
    log = next((TESTS / "fixtures/claude/projects").glob("*/*.jsonl"))
    box.write(box.home / ".claude/projects/app" / log.name, log.read_text("utf-8"))

    assert "$" in box.run(*uvx, env=index_settings, check=True).stdout
    assert not (box.home / ".local/bin").exists()
    assert "runs from a cache" in box.run(*uvx, "setup", "--dry-run", env=index_settings).stderr
