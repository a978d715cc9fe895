"""Our entries are known from the checkout, whatever became of its path or of the state root."""

import json
import shutil

import pytest

from te_core.model import Entry, SettingsFile
from te_core.ownership import Ownership, receipts

OWN = '{\n  "deny": ["Mine"]\n}\n'


def fill(site):
    site.deny("A", "B", "Mine")
    site.apply({"budget": [Entry(("budget",), 80_000)]}, purpose="budget")
    skill = {site.checkout / ".agent/skills/a/SKILL.md": "Written by TokenEconomizer\n"}
    site.ownership.apply_files(skill, host="h", purpose="skills", checkout=site.checkout)


def contents(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def as_first_released(site):
    """That release wrote no receipt, and none of the journal's fields about one."""
    next(site.checkout.rglob(receipts.NAME)).unlink()
    journal = json.loads((site.root / "ownership.json").read_text())
    for holding in journal["holdings"]:
        del holding["stamp"], holding["is_early"]
    (site.root / "ownership.json").write_text(json.dumps(journal))


@pytest.mark.parametrize("own", [None, OWN])
@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize("how", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("root", ["state", "another state"])
def test_a_moved_or_copied_checkout_is_left_as_it_was(site, own, git, how, root):
    if not git:
        shutil.rmtree(site.checkout / ".git")
    if own:
        site.write(own)
    before = contents(site.checkout)
    fill(site)
    new = site.folder / "new"
    how(site.checkout, new)

    ownership = Ownership(site.folder / root, new)
    assert set(ownership.owned(new / ".agent/settings.json", "prune")) >= {"A", "B"}
    ownership.release()
    site.ownership.release()

    assert contents(new) == before
    assert contents(site.checkout) in (before, {})


@pytest.mark.parametrize("own", [None, OWN])
@pytest.mark.parametrize("released_elsewhere_first", [False, True])
def test_so_is_one_that_the_first_release_wrote_to(site, own, released_elsewhere_first):
    if own:
        site.write(own)
    before = contents(site.checkout)
    fill(site)
    as_first_released(site)
    new = site.checkout.rename(site.folder / "new")
    if released_elsewhere_first:
        site.ownership.release()
    Ownership(site.root, new).release()
    assert contents(new) == before


@pytest.mark.parametrize("early", [False, True])
def test_the_same_entries_in_another_checkout_are_the_users(site, early):
    site.deny("A", "B")
    if early:
        as_first_released(site)
    other = site.folder / "other/.agent/settings.json"
    other.parent.mkdir(parents=True)
    other.write_text(text := site.path.read_text())
    shutil.rmtree(site.checkout)
    Ownership(site.root, site.folder / "other").release()
    assert other.read_text() == text


def test_what_the_user_adds_after_another_root_has_cleared_up_is_theirs(site):
    site.deny("A")
    Ownership(site.folder / "another state", site.checkout).release()
    site.write('{"deny": ["A"]}')
    site.ownership.release()
    assert site.path.read_text() == '{"deny": ["A"]}'


def test_a_new_git_folder_loses_nothing(site):
    site.deny("A")
    shutil.rmtree(site.checkout / ".git")
    site.git("init", "-q")
    site.ownership.release()
    assert not site.path.exists()


@pytest.mark.parametrize("name", [".agent/settings.json", "../outside.json"])
def test_a_receipt_that_was_committed_or_points_outside_takes_nothing(site, name):
    site.deny("A")
    real = site.checkout / ".git" / receipts.NAME
    text = real.read_text().replace(".agent/settings.json", name)
    site.ownership.release()
    site.write("{}")
    (site.checkout / name).write_text('{"deny": ["A"]}')
    (real if ".." in name else site.checkout / receipts.NAME).write_text(text)
    site.git("add", ".")
    site.ownership.adopt()
    Ownership(site.root, site.checkout).release()
    assert (site.checkout / name).read_text() == '{"deny": ["A"]}'
    assert site.git("diff") == b""


def test_a_copy_and_its_original_change_apart(site):
    site.deny("A", "B")
    copy = shutil.copytree(site.checkout, site.folder / "copy")
    file = SettingsFile(path=copy / ".agent/settings.json", format="json")
    Ownership(site.root, copy).apply(file, {}, host="h", purpose="prune", checkout=copy)
    assert (file.path.exists(), site.owned()) == (False, {"A", "B"})
