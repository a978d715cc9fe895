import json
from pathlib import Path

import pytest

from support.schemas import validated
from te_core import Vitals
from te_core.hosts import Plugins
from te_core.mechanisms.context import statusline
from te_core.runtime import launchers

plugin = pytest.importorskip("te_claude.plugin")
SAMPLES = Path(__file__).parents[1] / "fixtures/context/statusline.jsonl"
BEFORE, AFTER = SAMPLES.read_text("utf-8").splitlines()


@pytest.fixture
def claude(bench):
    bench.plugins = Plugins({"claude": plugin})
    (bench.home / ".claude").mkdir()
    return bench


def test_the_line_gives_context_cost_and_the_caches_expiry(claude):
    claude.set(context_limit=20_000)
    document = validated(
        "statusline", json.loads(claude.te("statusline", "--json", stdin=AFTER).stdout)
    )
    assert document["line"].startswith("context 13.9k/20.0k caution · $0.07 · cache ")
    assert document["cache_expires"] == 1798199794
    assert claude.te("statusline", stdin=BEFORE).stdout == "context -/20.0k · $0.00\n"
    assert "cache until " in statusline.line(Vitals(cache_expires=2e9), 1000, now=1e9)
    assert statusline.line(Vitals(cache_expires=1e9), 1000, now=2e9).endswith("cache cold")


@pytest.mark.parametrize(
    "stdin",
    ["", "[]", b"\xff{", "[" * 9999, '{"cost": {"total_cost_usd": NaN}, "context_window": 3}'],
)
def test_bad_input_only_makes_the_line_shorter(claude, stdin):
    claude.root.config.write_text("{oops")
    assert claude.te("statusline", stdin=stdin).output == "context -/140.0k\n"


def test_it_is_installed_on_request_and_taken_out_byte_for_byte(claude):
    file = claude.home / ".claude/settings.json"
    file.write_text(own := '{\n\t"model": "opus"\n}\n')
    assert "te setup" in claude.te("statusline", "--install", code=1).output
    launchers.write(claude.root)
    for undo in (("statusline", "--uninstall"), ("uninstall", "--host", "claude", "--yes")):
        claude.te("statusline", "--install")
        claude.te("statusline", "--install")
        assert "bin/te statusline" in json.loads(file.read_text())["statusLine"]["command"]
        claude.te(*undo)
        assert file.read_text() == own


def test_the_users_own_status_line_is_never_displaced(claude):
    launchers.write(claude.root)
    file = claude.home / ".claude/settings.json"
    file.write_text(own := '{"statusLine": {"type": "command", "command": "mine"}}')
    assert "of your own, which stays" in claude.te("statusline", "--install", code=1).output
    claude.te("statusline", "--uninstall")
    assert file.read_text() == own


def test_an_agent_without_a_status_line_is_named(bench):
    result = bench.te("statusline", "--install", "--host", "fake", code=1)
    assert "Fake Agent has no status line" in result.output
