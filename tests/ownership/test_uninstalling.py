"""The commands, with the real adapters, after a checkout or the state root has moved."""

import shutil

import pytest

from te_core import Entry, Environment, Ownership
from te_core.hosts import Plugins

HOSTS = {host.name: host for host in Plugins().hosts() if host.name != "example"}
CONFIGURED = ("claude", "codex", "copilot")
pytestmark = pytest.mark.skipif(not HOSTS.keys() >= {*CONFIGURED}, reason="needs every adapter")


def files(box):
    found = (path for path in box.home.rglob("*") if path.is_file())
    theirs = (p for p in found if not {".tokeneconomizer", "new-root"} & {*p.parts})
    return {
        str(p.relative_to(box.home)).replace("moved", "sample-app"): p.read_bytes() for p in theirs
    }


def prune(box, name):
    file = HOSTS[name].settings_file(Environment(box.environ(), box.repo), box.repo)
    wanted = {"Chart": [Entry(("unused",), "Chart", member=True)]}
    Ownership(box.state).apply(file, wanted, host=name, purpose="toolprune", checkout=box.repo)
    return file.path


@pytest.mark.parametrize("change", ["checkout", "root", "root, set up again", "root deleted"])
def test_uninstall_leaves_nothing(box, change):
    box.write(".claude/settings.local.json", '{"permissions": {"deny": ["WebFetch"]}}\n')
    for name in (".claude/settings.json", ".copilot/settings.json"):
        box.write(box.home / name, '{"theme": "dark"}\n')
    box.write(box.home / ".codex/config.toml", 'model = "mine"\n')
    box.write(box.home / ".codex/hooks.json", '{"hooks": {}}\n')
    before = files(box)
    box.te("config", "set", "--global", "profile=lean", "context_budget=80000", "research=on")
    for name in CONFIGURED:
        box.te("setup", "--host", name, "--yes")
        prune(box, name)
    box.te("statusline", "--install", "--host", "claude")
    assert "autoCompactWindow" in (box.repo / ".claude/settings.local.json").read_text()

    if change == "checkout":
        box.repo = box.repo.rename(box.home / "moved")
    else:
        box.env["TOKENECONOMIZER_HOME"] = str(box.home / "new-root")
    if change == "root deleted":
        shutil.rmtree(box.state)
    if change == "root, set up again":
        box.te("setup", "--host", "codex", "--yes")
        assert ".tokeneconomizer" not in (box.home / ".codex/hooks.json").read_text()
    # The old root's records lead to the checkout from anywhere.
    box.te("uninstall", "--yes", cwd=box.home if change == "root" else box.repo)

    assert files(box) == before


@pytest.mark.parametrize("name", CONFIGURED)
def test_restore_works_in_a_moved_checkout_under_a_new_root(box, name):
    relative = prune(box, name).relative_to(box.repo)
    box.repo = box.repo.rename(box.home / "moved")
    box.env["TOKENECONOMIZER_HOME"] = str(box.home / "new-root")
    assert "restored: Chart" in box.te("toolprune", "restore", "--host", name).stdout
    assert not (box.repo / relative).exists()


def test_a_moved_checkout_is_found_from_anywhere_once_it_has_been_used(box):
    box.te("setup", "--host", "claude", "--yes")
    prune(box, "claude")
    box.repo = box.repo.rename(box.home / "moved")
    box.te("sync")
    assert "is gone" not in box.te("uninstall", cwd=box.home).stdout
    assert not (box.repo / ".claude").exists()


def test_one_that_cannot_be_found_is_named(box):
    prune(box, "claude")
    box.repo.rename(box.home / "moved")
    assert "~/sample-app is gone" in box.te("uninstall", cwd=box.home).stdout
