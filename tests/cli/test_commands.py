import re
import subprocess
from pathlib import Path

import pytest

from support.bench import FakeAgent, shell
from support.schemas import validated
from te_core import CatalogItem, ItemKind
from te_core.hosts import Plugins
from te_core.runtime.health import is_tested

CLAUDE_LOGS = Path(__file__).parents[1] / "fixtures/claude/projects"


def test_status_of_a_new_repository_has_its_fixed_wording_and_creates_nothing(box):
    pytest.importorskip("te_claude")
    said = re.sub(r"-[0-9a-f]{10}", "-KEY", re.sub(" +", " ", box.te("status").stdout))
    rows = said.splitlines()
    assert rows.pop(7) == " on demand ListAgents, ReportFindings, ScheduleWakeup, Workflow"
    assert rows[:8] == [
        "TokenEconomizer -- sample-app (claude)",
        " repository ~/sample-app, identified by its path (a git repository with no remote)",
        " state ~/.tokeneconomizer/repos/sample-app-KEY/claude",
        " config microskills=off toolprune=auto loopguard=nudge repomap=off mode=auto shadow=False",
        " sessions 0 read, costing $0.00; te's own model calls $0.00 (0.0%)",
        " microskills 0 fact(s) injected at session start (0 sessions learned from)",
        " toolprune 0 sessions (0 prompts) observed, catalog: none yet; "
        "proposed tools: -; applied: -",
        " loopguard usual turn: not learned yet (from 0 good turns); "
        "0 redirect(s), 0 still-stuck notice(s) over 0 turns",
    ]
    assert not box.state.exists()


def test_importing_twice_counts_once_and_options_may_follow_the_command(box):
    pytest.importorskip("te_claude")
    words = ("history", "import", CLAUDE_LOGS, "--host", "claude", "--cwd", box.repo)
    assert validated("history", box.te_json(*words, cwd=box.root))["imported"] == 8
    assert box.te_json(*words)["imported"] == 0
    assert validated("status", box.te_json("status"))["totals"]["requests"] == 37
    assert "no Claude Code log" in box.te("history", "import", "README.md", check=False).stderr


def test_setup_with_no_agent_says_so_and_invents_nothing(box):
    said = box.te("setup").stdout
    assert "No agent" in said
    assert "SAMPLE" not in said
    notes = box.write(box.state / "notes.txt", "mine")
    box.te("uninstall", "--purge", "--yes")
    assert list(box.state.iterdir()) == [notes]


def test_a_host_without_an_adapter_says_what_to_install(bench):
    assert "tokeneconomizer-zed" in bench.te("--host", "zed", "status", code=1).stderr


def test_a_plugin_that_fails_to_load_is_reported_and_harms_no_other(bench):
    from importlib.metadata import EntryPoint

    broken = EntryPoint("broken", "no_such_module.plugin", "tokeneconomizer")
    bench.plugins = bench.runtime.plugins = Plugins({"broken": broken, "fake": bench.agent})
    findings = validated("doctor", bench.te_json("doctor"))["findings"]
    assert [f["text"] for f in findings if not f["ok"] and f["topic"] == "plugin"] == [
        "broken failed to load: ModuleNotFoundError: No module named 'no_such_module'"
    ]
    assert bench.te_json("status")["host"] == "fake"


def test_a_version_outside_the_tested_range_is_told():
    verdicts = [is_tested(v, ("1.9.0", "1.10.2")) for v in ("1.8.9", "1.9.12", "1.10.2", "2.0", "")]
    assert verdicts == [False, True, True, False, False]


def test_the_host_last_active_here_is_the_default(bench):
    first, second = bench.agent, type("Other", (FakeAgent,), {"name": "other"})()
    bench.use_agent(second)
    bench.session(shell("ls"))
    bench.plugins = Plugins({"fake": first, "other": second})
    assert bench.te_json("status")["host"] == "other"
    bench.variables["TE_HOST"] = "fake"
    assert bench.te_json("status")["host"] == "fake"


def test_migrate_takes_sessions_settings_and_the_deny_list_to_the_new_key(bench):
    bench.items = [CatalogItem(name="Chart", kind=ItemKind.TOOL, tokens=500)]
    bench.te("config", "set", "toolprune_quiet_minutes=0", "toolprune_sessions=2")
    bench.session(shell("ls"))
    bench.session(shell("ls"))
    before = bench.te_json("status")
    remote = ["git", "remote", "add", "origin", "git@example.com:team/app.git"]
    subprocess.run(remote, cwd=bench.repo, env=bench.variables, check=True)
    assert bench.te_json("status")["sessions"] == 0
    assert "2 session(s)" in bench.te("repos", "migrate").stdout
    assert "0 session(s)" in bench.te("repos", "migrate").stdout

    after = bench.te_json("status")
    assert (after["sessions"], after["totals"], after["pruned"]) == (2, before["totals"], ["Chart"])
    assert bench.ctx.settings.toolprune_sessions == 2
    current = validated("repos", bench.te_json("repos"))["repos"][0]
    assert (current["label"], current["sessions"]) == ("team/app", {"fake": 2})


def test_forget_erases_one_repository_and_leaves_the_others(bench):
    bench.session(shell("ls"))
    bench.repo = bench.home / "private-venture"
    bench.repo.mkdir()
    bench.session(shell("ls"))
    bench.te("repos", "forget", "--yes")
    stored = b"".join(p.read_bytes() for p in bench.root.path.rglob("*") if p.is_file())
    assert b"private-venture" not in stored
    assert [r["sessions"] for r in bench.te_json("repos")["repos"]] == [{}, {"fake": 1}]
    assert validated("sync", bench.te_json("sync")) == {"folded": 0}


def test_with_no_host_given_one_that_is_set_up_is_taken(bench):
    class First(FakeAgent):
        name = "aaa"

    bench.plugins = Plugins({"aaa": First(), "fake": bench.agent})
    assert bench.te_json("status")["host"] == "fake"
