import subprocess
from pathlib import Path

import pytest

from support.schemas import validated
from te_core import Refusal, Source
from te_core.mechanisms.repomap import aider, maps


def git(bench, *words):
    who = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    subprocess.run(["git", *who, *words], cwd=bench.repo, env=bench.variables, check=True)


def commit(bench, files):
    for name, content in files.items():
        (bench.repo / name).parent.mkdir(parents=True, exist_ok=True)
        (bench.repo / name).write_text(content)
    git(bench, "add", "-A")
    git(bench, "commit", "-qm", "Work")


@pytest.fixture
def drawn(bench, monkeypatch):
    """In place of aider: a map that lists what it was asked for. An exception here is raised."""
    failures = []

    def draw(ctx, python, files, identifiers, **options):
        if failures:
            raise failures[0]
        return "\n".join([*identifiers, *files])

    monkeypatch.setattr(aider, "interpreter", lambda ctx: "python")
    monkeypatch.setattr(aider, "draw", draw)
    commit(bench, {"app.py": "def run(): ..."})
    bench.te("repomap", "refresh")
    return failures


def test_only_small_tracked_files_of_the_projects_own_are_mapped(bench):
    (bench.repo / "link.py").symlink_to("/etc/hostname")
    big = "x" * (maps.MAX_FILE_BYTES + 1)
    commit(bench, {"src/앱.py": "", "vendor/a.go": "", "web/a.min.js": "", "big.py": big})
    (bench.repo / "untracked.py").touch()
    assert maps.tracked_files(bench.ctx) == ["src/앱.py"]


def test_a_prompts_identifiers_are_its_backticked_snake_and_camel_words():
    prompt = "Fix `parse` in load_config and HttpClient, NOT the README. See getUser."
    assert maps.identifiers_in(prompt) == ["parse", "load_config", "HttpClient", "getUser"]
    assert len(maps.identifiers_in(" ".join(f"name_{n}" for n in range(99)))) == 60


def test_start_gives_the_cached_map_to_new_sessions_and_announces_it_once(bench, drawn):
    assert bench.start().for_model == ""
    bench.set(repomap="start")
    first, second = bench.start(), bench.start()
    assert first.for_model == second.for_model != ""
    assert ("added a map" in first.for_person, second.for_person) == (True, "")
    assert bench.start(bench.session_id, source=Source.RESUME).for_model == ""


def test_on_ranks_toward_the_first_prompt_or_falls_back_to_the_cached_map(bench, drawn):
    bench.set(repomap="on")
    assert bench.start().for_model == ""
    assert "load_config" in bench.prompt("Fix load_config").for_model
    assert bench.prompt("Now other_thing").for_model == ""
    drawn.append(TimeoutError())
    bench.start()
    assert bench.prompt("Fix load_config").for_model.endswith("complete\napp.py")


def test_a_stale_map_is_rebuilt_in_the_background_and_a_failure_keeps_the_old(bench, drawn):
    bench.set(repomap="start")
    commit(bench, {"new.py": ""})
    assert validated("repomap", bench.te_json("repomap"))["stale"]
    drawn.append(Refusal("aider broke"))
    bench.start()
    bench.run_jobs("repomap-build")
    answer = bench.start()
    assert answer.for_model.endswith("app.py")
    assert "aider broke" in answer.for_person
    drawn.clear()
    bench.run_jobs("repomap-build")
    assert bench.start().for_model.endswith("new.py")


def test_without_aider_it_says_how_to_get_it(bench):
    said = bench.te("config", "set", "repomap=on", f"repomap_python={Path('/no/python')}").stdout
    assert "aider-chat" in said
    assert "aider-chat" in bench.te("repomap", "refresh", code=1).stderr
