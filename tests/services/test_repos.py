import re

import pytest

from te_core import Environment
from te_core.repos import Basis, identify, main_checkout, normalise_url


def found(box, folder=None, **variables):
    return identify(folder or box.repo, Environment({"HOME": str(box.home)} | variables, box.repo))


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/3team/app",
        "https://user:p@ss@Example.com:8443/3team/App.git/",
        "ssh://git@example.com:2222/3team/app.git",
        "git@example.com:3team/app.git",
        "example.com:/3team/app",
    ],
)
def test_every_spelling_of_a_remote_agrees(url):
    assert normalise_url(url) == "example.com/3team/app"


def test_origin_beats_the_first_remote_which_beats_the_variable(box):
    variable = {"TOKENECONOMIZER_REPO": "git@example.com:env/app.git"}
    assert found(box).basis is Basis.GIT_PATH
    assert found(box, **variable).label == "env/app"
    box.run("git", "remote", "add", "fork", "https://example.com/fork/app")
    assert found(box, **variable).label == "fork/app"
    box.run("git", "remote", "add", "origin", "https://example.com/team/My App.git")
    assert re.fullmatch(r"my-app-[0-9a-f]{10}", found(box).key)


def test_a_worktree_and_a_subfolder_share_the_key_of_their_repository(box):
    tree = box.home / "tree"
    box.run("git", "worktree", "add", "-q", tree, check=True)
    (tree / "src").mkdir()
    assert (found(box, tree / "src").key, found(box, tree / "src").checkout) == (
        found(box).key,
        tree,
    )
    assert main_checkout(tree) == main_checkout(box.repo) == box.repo


def test_a_versioned_home_owns_only_the_sessions_started_in_it(box):
    box.run("git", "init", "-q", box.home)
    (box.home / "notes").mkdir()
    assert found(box, box.home).basis is Basis.GIT_PATH
    assert found(box, box.home / "notes").basis is Basis.DIRECTORY


def test_ceilings_and_broken_git_markers_are_respected(box):
    box.write("a/.git", "gitdir: /nowhere")
    (box.repo / "a/b/.git").mkdir(parents=True)
    assert found(box, box.repo / "a/b").checkout == box.repo
    ceiling = {"GIT_CEILING_DIRECTORIES": str(box.repo)}
    assert found(box, box.repo / "a/b", **ceiling).basis is Basis.DIRECTORY
