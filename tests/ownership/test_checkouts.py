import shutil

import pytest
from attrs import evolve

from te_core.documents import load
from te_core.model import Entry, Refusal

SKILL = "Written by TokenEconomizer\n"


def skills(site, *names):
    wanted = {site.checkout / ".agent/skills" / name: SKILL for name in names}
    site.ownership.apply_files(wanted, host="h", purpose="skills", checkout=site.checkout)


@pytest.mark.parametrize("exclude", [None, b"", b"*.o", b"*.o\r\n", b"/.agent/settings.json\n"])
def test_new_files_are_hidden_from_git_and_go_without_a_trace(site, exclude):
    if exclude is not None:
        site.exclude.parent.mkdir()
        site.exclude.write_bytes(exclude)
    before = site.snapshot()
    site.deny("A")
    skills(site, "a/SKILL.md", "[한*글].md")
    assert site.git("status", "--porcelain") == b""
    site.deny()
    skills(site, "[한*글].md")
    assert [path.name for path in site.path.parent.rglob("*")] == ["skills", "[한*글].md"]
    skills(site)
    assert site.snapshot() == before


def test_a_file_that_now_holds_the_users_settings_stays_and_stays_hidden(site):
    site.deny("A")
    site.write('{"deny": ["A"], "mine": 1}')
    site.ownership.release()
    assert site.path.read_text() == '{"mine": 1}'
    assert site.git("status", "--porcelain") == b""


def test_the_exclude_line_goes_with_the_last_worktree_that_needs_it(site):
    worktree = site.folder / "second"
    site.git("commit", "--allow-empty", "-m", "start")
    site.git("worktree", "add", worktree)
    file = evolve(site.file, path=worktree / ".agent/settings.json")
    site.ownership.apply(file, {"x": [Entry(("x",), 1)]}, host="h", purpose="p", checkout=worktree)
    site.deny("A")
    site.deny()
    assert site.exclude.read_text() == "/.agent/settings.json\n"
    shutil.rmtree(worktree)
    assert site.ownership.release() == []
    assert not site.exclude.exists()
    assert site.ownership.files() == []


def test_a_deleted_checkout_is_not_brought_back(site):
    site.deny("A")
    shutil.rmtree(site.checkout)
    with pytest.raises(Refusal, match="no longer exists"):
        site.deny("A")
    assert not site.checkout.exists()


def test_a_folder_that_is_no_repository_works_too(site):
    shutil.rmtree(site.checkout / ".git")
    assert site.deny("A").added == ("A",)
    site.deny()
    assert site.snapshot() == {}


def test_a_tracked_file_takes_nothing_new_but_gives_ours_back(site, monkeypatch):
    site.write("{}")
    site.deny("A", "B")
    site.git("add", ".")
    monkeypatch.setenv("GIT_INDEX_FILE", str(site.folder / "another index"))
    with pytest.raises(Refusal, match="tracked by git"):
        site.deny("B", "C")
    assert (load(site.path, "json"), site.owned()) == ({"deny": ["B"]}, {"B"})
    site.deny()
    assert site.path.read_text() == "{}"
    shutil.rmtree(site.path.parent)
    with pytest.raises(Refusal, match="tracked by git"):
        site.deny("A")


def test_git_runs_no_program_that_the_checkout_names(site):
    monitor, ran = site.folder / "monitor", site.folder / "ran"
    monitor.write_text(f"#!/bin/sh\ntouch '{ran}'\n")
    monitor.chmod(0o755)
    (site.checkout / "file").touch()
    site.git("add", ".")
    site.git("config", "core.fsmonitor", monitor)
    site.deny("A")
    assert not ran.exists()
    site.git("ls-files")
    assert ran.exists()


@pytest.mark.parametrize("link", [".agent", ".agent/settings.json"])
def test_symlinks_are_refused(site, link):
    outside = site.folder / "outside"
    (outside / ".agent").mkdir(parents=True)
    (site.checkout / link).parent.mkdir(exist_ok=True)
    (site.checkout / link).symlink_to(outside / link)
    with pytest.raises(Refusal, match="symbolic link"):
        site.deny("A")
    with pytest.raises(Refusal, match="symbolic link"):
        site.ownership.apply_files(
            {site.path: SKILL}, host="h", purpose="s", checkout=site.checkout
        )
    assert list((outside / ".agent").iterdir()) == []


def test_exclude_is_never_written_through_a_symlink(site):
    target = site.folder / "target"
    target.write_text("mine\n")
    site.exclude.parent.mkdir()
    site.exclude.symlink_to(target)
    assert site.deny("A").added == ("A",)
    assert target.read_text() == "mine\n"


def test_a_whole_file_that_the_user_replaced_is_theirs(site):
    skills(site, "a.md")
    theirs = site.checkout / ".agent/skills/a.md"
    theirs.write_text("mine")
    with pytest.raises(Refusal, match=r"a\.md exists"):
        skills(site, "b.md", "a.md")
    site.ownership.release()
    assert (list(theirs.parent.iterdir()), theirs.read_text()) == ([theirs], "mine")
