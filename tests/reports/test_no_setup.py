"""Reports in a home that has agents' logs, and no `te setup`."""

import json
import subprocess
import sys
from datetime import timedelta

import pytest

from support.corpus_home import lay_out
from support.home import SECRET_WORDS, USD, Home
from te_core import Log, Refusal
from te_core.cli.group import SECTIONS
from te_core.reports.periods import today
from te_core.reports.report import CUTS
from te_core.state_root import StateRoot
from te_core.worktrees import Repositories

pytest.importorskip("te_claude")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def test_with_no_logs_nothing_is_invented_or_created(home):
    said = home.te().stdout
    assert "No session was found" in said
    assert "$" not in said
    assert not home.root.path.exists()


def test_a_report_stores_figures_only_and_an_import_still_learns(home):
    home.log("one", 1, 2)
    before = {path for path in home.path.rglob("*") if home.root.path not in path.parents}
    assert home.report()["cost_usd"] == 2 * USD
    outside = {path for path in home.path.rglob("*") if home.root.path not in path.parents}
    assert outside == before | {home.root.path}
    kept = b"".join(path.read_bytes() for path in home.root.path.rglob("*") if path.is_file())
    assert SECRET_WORDS.encode() not in kept
    assert home.stored("SELECT names FROM offers") == [("[]",)]  # no evidence against any tool
    assert json.loads(home.te("history", "import", "--json").stdout)["imported"] == 1
    assert home.stored("SELECT prompts FROM sessions") == [(1,)]
    assert len(home.stored("SELECT * FROM tool_evidence")) == 1
    assert home.report()["cost_usd"] == 2 * USD


@pytest.mark.parametrize("imported", [False, True])
def test_growing_forked_and_deleted_logs_count_each_request_once(home, imported):
    first = home.log("one", 1, 2)
    home.te(*(["history", "import"] if imported else ["report"]))
    home.log("one", 3)
    home.log("fork", 1, 2, 3, 4, at="2026-03-03T12:00")
    assert [home.requests(), home.requests()] == [4, 4]
    home.te("history", "import")
    assert home.cut("session") == {"one": 3, "fork": 1}
    first.unlink()
    assert home.requests() == 4


def test_opt_outs_keep_logs_unread(home):
    other = home.repository("other")
    home.log("one", 1)
    home.log("two", 2, 3, cwd=other)
    assert home.requests("--all", TE_DISABLE="1") == 0
    assert not home.root.path.exists()
    home.te("config", "set", "enabled=false")
    assert home.cut("repository", "--all") == {"team/other": 2}
    assert "1 log" in home.te("report", "--all").stdout
    home.te("repos", "forget", "team/other", "--yes")
    assert home.requests("--all") == 0
    home.log("three", 4, cwd=other, at=f"{today() + timedelta(1)}T12:00")
    assert home.requests("--all") == 1


def test_a_state_root_that_cannot_be_written_still_answers(home, monkeypatch):
    home.log("one", 1)
    home.te("report")
    home.log("two", 2)

    def refuse(root):
        raise Refusal("not writable")

    monkeypatch.setattr(StateRoot, "require_writable", refuse)
    found = home.report()
    assert found["totals"]["requests"] == 2
    assert "could not be stored" in found["warnings"][0]
    assert len(home.stored("SELECT * FROM sessions")) == 1


@pytest.mark.parametrize(
    "folder",
    [
        *("app/.claude/worktrees/x", "app.worktrees/x/src", "app__worktrees/x"),
        *("conductor/workspaces/app/x", ".codex/worktrees/1a2b/app", ".cursor/worktrees/app/x"),
    ],
)
def test_a_deleted_worktree_belongs_to_its_repository(home, folder):
    home.log("one", 1, cwd=home.path / folder)
    home.log("two", 2, cwd=home.path / "conductor/workspaces/another/x")
    assert home.cut("repository") == {"team/app": 1}
    assert json.loads(home.te("history", "import", "--json").stdout)["imported"] == 1


@pytest.mark.parametrize(("second", "owner"), [("gone", "new"), ("app", "team")])
def test_a_deleted_folder_follows_a_renamed_remote_unless_that_is_still_in_use(home, second, owner):
    def log(started, folder, owner):
        remote, cwd = f"git@example.com:{owner}/app.git", str(home.path / folder)
        return Log(session_id="s", path="", started=started, cwd=cwd, remote=remote)

    logs = [log(1, "old", "team"), log(2, "a", "team"), log(3, "a", "new"), log(4, second, "team")]
    assert Repositories(logs, home.opened().env).of(logs[0]).label == f"{owner}/app"


def test_the_person_merges_the_rest_and_can_undo_it(home):
    home.log("one", 1)
    home.log("two", 2, cwd=home.path / "gone")
    assert home.cut("repository", "--all") == {"team/app": 1, "gone": 1}
    home.te("repos", "merge", "gone")
    home.log("three", 3, cwd=home.path / "gone")
    assert home.cut("repository") == home.cut("repository", "--all") == {"team/app": 3}
    home.te("repos", "split", "gone")
    assert home.cut("repository") == {"team/app": 1}
    assert "itself" in home.te("repos", "merge", "team/app", code=1).output


def test_cuts_by_time_and_branch(home):
    home.log("one", 1, at="2026-02-28T09:40")
    home.log("one", 2, at="2026-02-28T13:10", branch="fix")
    home.log("two", 3, at="2026-02-28T14:45", branch="fix")
    home.log("two", 4, at="2026-03-02T12:00")
    assert home.cut("week") == {"2026-02-23": 3, "2026-03-02": 1}
    assert home.cut("month") == {"2026-02": 3, "2026-03": 1}
    assert home.cut("branch") == {"main": 2, "fix": 2}
    assert list(home.cut("block").values()) == [2, 1, 1]
    assert home.requests("--until", "2026-02-28") == 3
    (period,) = home.report("--since", "2026-03-01", "--until", "2026-03-02")["periods"]
    assert (period["cost_usd"], period["previous_usd"]) == (USD, 3 * USD)
    assert "is after" in home.te("report", "--since", "1d", "--until", "2d", code=2).output
    assert "7d" in home.te("report", "--since", "week", code=2).output


def test_the_first_screen_fits_and_compares_with_last_week(home):
    for number, back in enumerate((0, 7, 7)):
        home.log(f"s{number}", number, at=f"{today() - timedelta(back)}T00:30")
    assert (home.requests("--since", "7d"), home.requests("--since", "2w")) == (1, 3)
    screen = home.te().stdout
    assert "$0.50  last week $1.00 (-50%)" in screen
    assert len(screen.splitlines()) <= 24
    assert max(map(len, screen.splitlines())) <= 80


def test_fail_over_and_markdown(home):
    home.log("one", 1, 2, branch="a|b`@team <b>")
    home.te("report", "--fail-over", "1")
    failed = home.te("report", "--markdown", "--fail-over", "0.99", code=1)
    assert "$1.00 is over the limit of $0.99" in failed.stderr
    assert "| `` a\\|b`@team <b> `` | 2 |" in failed.stdout
    home.te("report", "--fail-over", "nan", code=2)


def test_every_width_shows_the_same_figures(home):
    def figures(width):
        words = home.te("report", "--sample", COLUMNS=str(width)).stdout.split()
        return [word for word in words if any(map(str.isdigit, word))]

    assert all(figures(width) == figures(200) for width in (80, 81, 94, 109, 110, 111))


def test_help_groups_the_commands_and_leaves_none_out(home, monkeypatch):
    monkeypatch.setitem(SECTIONS, "See what was spent", "savings")
    sections = home.te("--help").stdout.split("\n\n")
    assert "  savings " in next(s for s in sections if s.startswith("See what was spent"))
    assert "  report " in next(s for s in sections if s.startswith("Other commands"))


def test_the_corpus_adds_up_across_every_cut_and_every_way_of_reading_it(home, corpus):
    lay_out(corpus, home.path)

    def report(*words):
        command = [sys.executable, "-m", "te_core.cli", "report", *map(str, words)]
        env = {"HOME": str(home.path), "TZ": "Asia/Kolkata"}
        return subprocess.run(
            command, env=env, cwd=home.path, capture_output=True, check=True
        ).stdout

    found = json.loads(report("--all", "--json"))
    for cut in CUTS:
        rows = found[f"by_{cut}"]
        assert sum(row["cost_usd"] for row in rows) == pytest.approx(found["cost_usd"], abs=0.001)
        assert sum(row["requests"] for row in rows) == found["totals"]["requests"]
    names = [row["name"] for row in found["by_repository"]]
    assert [len([n for n in names if end in n]) for end in ("chkit", "agentv", "sync")] == [1] * 3
    assert all(
        " --global " in s["command"] for s in found["suggestions"] if " set " in s["command"]
    )
    folders = [home.path / name for name in (".claude", ".codex", ".copilot", ".pi", ".local")]
    for cut in ("day", "branch"):
        assert report(*folders, "--csv", "--by", cut) == report("--all", "--csv", "--by", cut)


def test_repositories_of_one_name_are_not_added_together(home):
    home.log("one", 1, cwd=home.path / "work/api")
    log = home.log("two", 2, 3, cwd=home.path / "hobby/api")
    found = home.cut("repository", "--all")
    assert list(found.values()) == [2, 1]
    assert home.cut("repository", log.parent) == found
    first, second = found
    home.te("repos", "merge", first, "--into", second)
    assert home.cut("repository", "--all") == {"api": 3}
