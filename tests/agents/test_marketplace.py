"""The plugin, installed by each real agent from a git URL."""

import runpy
import shutil
from pathlib import Path

import pytest

from rig import git_server
from rig.sandbox import TE

PROJECT = Path(__file__).parents[2]
SHIPPED = ("plugin", ".claude-plugin", ".agents", ".github", "packages")
INSTALL = {
    "claude": ["plugin marketplace add {url}", "plugin install te@te"],
    "codex": ["plugin marketplace add {url}", "plugin add te@te"],
    "copilot": ["plugin marketplace add {url}", "plugin install te@te"],
    "pi": ["install {url}"],
}
ADVICE = "does nothing until te is installed"


@pytest.fixture
def url(box):
    origin = box.root / "served/someone/te.git"
    for name in SHIPPED:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(PROJECT / name, origin / name, symlinks=True, ignore=ignore)
    shutil.copy(PROJECT / "package.json", origin)
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Release"]):
        box.run("git", *words, cwd=origin, check=True)
    with git_server.serve(box.root / "served") as top:
        yield f"{top}/someone/te.git"


def install_plugin(agent, url):
    for line in INSTALL[agent.name]:
        agent.box.run(agent.name, *line.format(url=url).split(), check=True)


def install_te(box):
    (box.home / ".local/bin").mkdir(parents=True)
    (box.home / ".local/bin/te").symlink_to(TE)


def hook_starts(agent):
    """How often `te-hook` is started for each event of one session."""
    hook, log = agent.box.state / "bin/te-hook", agent.box.root / "starts"
    real = hook.read_bytes()
    hook.write_text(f'#!/bin/sh\necho "$2" >> {log}\ncat > /dev/null\necho {{}}\n')
    agent.hello()
    hook.write_bytes(real)
    starts = sorted(log.read_text().split())
    log.unlink()
    return starts


@pytest.mark.agent(*INSTALL)
def test_the_plugin_alone_makes_requests_smaller_and_te_removes_it(agent, box, url):
    agent.add_mcp_server("unused")
    before = agent.hello()
    install_te(box)
    install_plugin(agent, url)

    if agent.name == "claude":
        assert agent.hello().tokens < before.tokens * 0.8, "its module defers from the start"
    box.te("config", "set", "toolprune_sessions=2", "toolprune_quiet_minutes=0")
    for _ in range(2):
        agent.session("Look around", agent.shell("ls"), "Done.")
    box.te("sync")

    assert agent.hello().tokens < before.tokens
    assert "the marketplace's plugin runs them" in box.te("doctor").stdout

    assert "removed the plugin" in box.te("uninstall", "--purge", "--yes").stdout

    assert agent.hello().tools == before.tools
    assert not box.state.exists()


@pytest.mark.thorough
@pytest.mark.agent(*INSTALL)
def test_installed_both_ways_each_hook_runs_once(agent, box, url):
    box.te("setup", "--yes")
    once = hook_starts(agent)
    install_te(box)
    install_plugin(agent, url)

    assert hook_starts(agent) == once != []
    assert "hooks run once" in box.te("doctor").stdout

    box.te("uninstall")
    agent.hello()

    assert not (box.state / "bin/te-hook").exists()


@pytest.mark.thorough
@pytest.mark.agent(*INSTALL)
def test_without_te_the_plugin_advises_once_and_does_nothing_else(agent, box, url):
    before = agent.hello()
    stranger = box.write(box.root / "bin/te", "#!/bin/sh\necho Tiny Editor\n")
    stranger.chmod(0o755)
    box.path.append(stranger.parent)
    install_plugin(agent, url)

    first = agent.session("Run it", agent.shell("echo $((6 * 7))"), "Done.")

    assert "42" in first.last.tail
    assert first.first.tools == before.tools
    assert ADVICE not in first.last.text
    assert len(list(box.home.rglob("advised"))) == 1
    assert not box.state.exists()


@pytest.mark.parametrize(
    ("host", "event"),
    [("claude", "SessionStart"), ("copilot", "sessionStart"), ("pi", "load")],
)
def test_the_advice_comes_only_the_first_time(box, host, event):
    env = {"PLUGIN_DATA": str(box.root / "data")}
    runs = [box.run(PROJECT / "plugin/hook", host, event, env=env, check=True) for _ in range(2)]
    assert ADVICE in runs[0].stdout
    assert runs[1].stdout == "{}\n"


def test_the_plugins_files_are_those_that_the_adapters_give():
    for name in ("claude", "codex", "copilot"):
        pytest.importorskip(f"te_{name}")
    wanted = runpy.run_path(str(PROJECT / "scripts/plugin.py"))["files"]()
    folder = PROJECT / "plugin"
    found = [file for pattern in ("*.md", "*.json") for file in folder.rglob(pattern)]
    held = {file.relative_to(folder).as_posix(): file.read_text("utf-8") for file in found}
    assert held == wanted, "run scripts/plugin.py"
