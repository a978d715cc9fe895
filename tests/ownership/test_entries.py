import json
import subprocess
import sys

import pytest
from attrs import evolve

from te_core.documents import load
from te_core.model import Entry, Refusal, SettingsFile
from te_core.ownership import Applied


def test_the_owned_entries_become_exactly_those_wanted(site):
    original = '\ufeff{\r\n\t"deny": [ ],\r\n\t"token": "hunter2"\r\n}'
    site.write(original)
    assert site.deny("A", "B") == Applied(added=("A", "B"))
    assert site.deny("B", "C") == Applied(added=("C",), removed=("A",))
    assert load(site.path, "json")["deny"] == ["B", "C"]
    assert site.ownership.owned(site.path, "prune")["B"] == (Entry(("deny",), "B", True),)
    assert not any(b"hunter2" in path.read_bytes() for path in site.root.iterdir())
    written = site.path.stat().st_ino
    assert site.deny("B", "C") == Applied()
    assert site.path.stat().st_ino == written
    assert site.deny() == Applied(removed=("B", "C"))
    assert site.path.read_bytes() == original.encode()


def test_what_the_user_has_is_never_owned_or_overridden(site):
    site.write(original := '{"deny": ["A"], "web": true, "mode": true}')
    wanted = {
        "A": [Entry(("deny",), "A", True)],
        "web": [Entry(("web",), False)],
        "clock": [Entry(("mode", "clock"), False)],
    }
    assert site.apply(wanted) == Applied(users_own=("A", "web", "clock"))
    assert site.ownership.release() == []
    assert site.path.read_text() == original


def test_a_copy_that_the_user_adds_later_stays(site):
    site.deny("A")
    site.write('{"deny": ["A", "A"]}')
    site.deny()
    assert load(site.path, "json") == {"deny": ["A"]}


def test_an_entry_that_the_user_changes_becomes_theirs(site):
    hook = {"command": "/opt/te/bin/te-hook agent stop", "timeout": 10}
    wanted = {"cap": [Entry(("cap",), 1)], "hook": [Entry(("hooks",), hook, True)]}
    site.apply(wanted)
    site.write(changed := json.dumps({"cap": True, "hooks": [{**hook, "timeout": 30}]}))
    for _ in range(2):
        assert site.apply(wanted) == Applied(users_own=("cap", "hook"))
    site.ownership.release()
    assert site.path.read_text() == changed


def test_our_own_value_can_be_changed(site):
    site.apply({"cap": [Entry(("env", "CAP"), "1")]})
    assert site.apply({"cap": [Entry(("env", "CAP"), "2")]}) == Applied(added=("cap",))
    assert load(site.path, "json") == {"env": {"CAP": "2"}}


def test_an_entry_that_the_agent_dropped_is_added_again(site):
    site.deny("A", "B")
    site.write('{"deny": ["B"], "allow": ["ls"]}')
    assert (site.owned(), site.ownership.present(site.file, "prune")) == ({"A", "B"}, {"B"})
    assert site.deny("A", "B") == Applied(added=("A",))
    site.deny()
    assert load(site.path, "json") == {"allow": ["ls"]}


def test_an_entry_stays_while_any_purpose_wants_it(site):
    site.deny("A", "B")
    site.deny("A", purpose="other")
    assert site.ownership.release(purpose="prune") == [site.path]
    assert load(site.path, "json") == {"deny": ["A"]}
    site.deny(purpose="other")
    assert not site.path.exists()


def test_a_preview_writes_nothing(site):
    site.write('{"mine": 1}')
    site.deny("A")
    before = site.snapshot()
    data = site.ownership.preview(site.file, {"w": [Entry(("web",), False)]}, purpose="prune")
    assert data == {"mine": 1, "web": False}
    assert (site.snapshot(), site.owned()) == (before, {"A"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"env": "hunter2"}', "is not as .* env breaks the rule 'type: object'"),
        ('{"deny": ["mine"]}', "would not be as .* deny breaks the rule 'maxItems: 1'"),
        ('{"deny": "hunter2"}', "deny is not a list"),
        ("{", "line 1"),
    ],
)
def test_a_file_that_is_or_would_be_invalid_is_left_alone(site, text, cause):
    site.write(text)
    schema = {"properties": {"env": {"type": "object"}, "deny": {"maxItems": 1}}}
    with pytest.raises(Refusal, match=cause) as refusal:
        site.deny("A", file=evolve(site.file, schema=schema))
    assert "hunter2" not in str(refusal.value)
    assert (site.path.read_text(), site.ownership.files()) == (text, [])


def test_a_users_symlinked_dotfile_is_followed(site):
    target, link = site.folder / "dotfiles.toml", site.folder / "config.toml"
    target.write_text("a = 1")
    link.symlink_to(target)
    file = SettingsFile(path=link, format="toml")
    site.ownership.apply(file, {"x": [Entry(("t", "x"), 2)]}, host="h", purpose="setup")
    assert load(target, "toml") == {"a": 1, "t": {"x": 2}}
    assert site.ownership.release() == [link]
    assert (link.is_symlink(), target.read_text()) == (True, "a = 1")


def test_a_file_of_ours_that_moved_into_the_dotfiles_stays_valid(site):
    site.ownership.apply(site.file, {"x": [Entry(("x",), 2)]}, host="h", purpose="setup")
    site.path.symlink_to(site.path.rename(site.folder / "dotfiles.json"))
    site.ownership.release()
    assert site.path.read_text() == "{}\n"


def test_release_does_the_rest_and_names_the_file_that_it_cannot_edit(site):
    second, third = (evolve(site.file, path=site.checkout / name) for name in "bc")
    site.deny("A")
    site.deny("A", file=second)
    site.deny("A", file=third, host="another")
    good = site.path.read_text()
    site.write(good + "oops")
    with pytest.raises(Refusal, match=r"settings\.json, line"):
        site.ownership.release("h")
    assert not second.path.exists()
    assert site.ownership.files() == [site.path, third.path]
    site.write(good)
    assert site.ownership.release("h") == [site.path]


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", b"\xff", b'{"version":1,"holdings":[7]}'])
def test_a_damaged_journal_is_set_aside(site, damage):
    site.deny("A")
    (site.root / "ownership.json").write_bytes(damage)
    assert site.owned() == set()
    assert "damaged" in site.ownership.problem()
    with pytest.raises(Refusal, match="damaged-1"):
        site.deny("B")
    assert site.deny("B").added == ("B",)
    assert (site.root / "ownership.json.damaged-1").read_bytes() == damage


def test_a_newer_journal_is_refused_and_kept(site):
    site.root.mkdir()
    (site.root / "ownership.json").write_text('{"version": 99}')
    with pytest.raises(Refusal, match="newer"):
        site.deny("A")
    assert (site.root / "ownership.json").read_text() == '{"version": 99}'


def test_asking_what_is_owned_loads_no_heavy_library(site):
    site.deny("A")
    script = (
        "import sys; from pathlib import Path; from te_core.ownership import Ownership\n"
        "print(*Ownership(Path(sys.argv[1])).owned(Path(sys.argv[2]), 'prune'),"
        " *{'tomlkit', 'jsonschema', 'filelock', 'cattrs'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, site.root, site.path])
    assert output.split() == [b"A"]
