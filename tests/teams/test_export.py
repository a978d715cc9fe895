"""Each request of `Home.log` costs 50 cents."""

import json

import pytest

from reports.test_no_setup import SECRET_WORDS, Home
from support.schemas import validated


@pytest.fixture
def team(tmp_path):
    alice, bob = Home(tmp_path / "alice"), Home(tmp_path / "bob")
    alice.log("a1", 1, 2, 3)
    (diary := alice.path / "private-diary").mkdir()
    alice.log("a2", 4, cwd=diary, at="2026-04-02T12:00")
    bob.log("b1", 5, 6)
    alice.te("export", tmp_path / "alice.json", "--all")
    bob.te("export", tmp_path / "bob.json")
    return alice, bob


def by_person(home, *words):
    return {row["name"]: row["cost_usd"] for row in home.report(*words)["by_person"]}


def test_files_add_up_by_person_to_their_own_reports(team, tmp_path):
    alice, bob = team
    files = tmp_path / "alice.json", tmp_path / "bob.json"

    assert by_person(bob, *files) == by_person(bob, tmp_path) == {"alice": 2, "bob": 1}
    assert by_person(bob, *files, "--until", "2026-03-31") == {"alice": 1.5, "bob": 1}
    assert bob.cut("repository", *files)["team/app"] == 5
    own, exported = alice.report("--all"), bob.report(files[0])
    validated("report", exported)
    for key in ("totals", "cost_usd", "causes", "by_day", "by_block", "by_branch", "by_model"):
        assert exported[key] == own[key]
    assert "By person" in bob.te("report", *files).stdout
    assert "By person" not in bob.te("report").stdout
    assert "`alice`" in bob.te("report", *files, "--markdown").stdout
    bob.te("report", *files, "--html", tmp_path / "team.html")
    assert "alice" in (tmp_path / "team.html").read_text()
    assert by_person(bob, files[0], bob.path / ".claude") == {"alice": 2, "(you)": 1}


def test_it_holds_no_prompt_path_command_or_session_id(team, tmp_path):
    text = (tmp_path / "alice.json").read_text()

    assert not [w for w in (SECRET_WORDS, "diary", str(tmp_path), "make", '"a1"') if w in text]


def test_overlapping_exports_count_once(team, tmp_path):
    alice, _ = team
    alice.log("a1", 7)
    done = alice.te("export", tmp_path / "later.json", "--json")

    assert validated("export", json.loads(done.stdout))["cost_usd"] == 2
    assert by_person(alice, tmp_path / "alice.json", tmp_path / "later.json") == {"alice": 2.5}


def test_a_name_stays_text(team, tmp_path):
    _, bob = team
    bob.te("export", tmp_path / "bob.json", "--person", "=cmd()")

    assert "\n'=cmd()," in bob.te("report", tmp_path / "bob.json", "--by=person", "--csv").stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_reads_the_same(team, tmp_path, encoding):
    file = tmp_path / "bob.json"
    text = json.dumps(json.loads(file.read_text()), indent=2, sort_keys=True)
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))

    assert by_person(team[0], file) == {"bob": 1}


@pytest.mark.parametrize(
    ("old", "new"), [("}]}]}", ""), ("export/1", "export/2"), ('"requests":2', '"requests":-2')]
)
def test_a_damaged_file_is_refused_by_name(team, tmp_path, old, new):
    file = tmp_path / "bob.json"
    file.write_text(file.read_text().replace(old, new))

    assert "bob.json is damaged" in team[0].te("report", file, code=1).output


def test_no_other_file_is_overwritten(team, tmp_path):
    (notes := tmp_path / "notes.json").write_text("{}")

    assert "no earlier export" in team[0].te("export", notes, code=1).output
    assert notes.read_text() == "{}"
