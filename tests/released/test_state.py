"""A state root that the first release wrote opens whole. `record.py` made the fixture."""

import json

import pytest

from released.home import COMMANDS, ITEMS, NOW, OWN_SETTINGS, Agent, fixture_text, restore, run
from support.bench import Bench, shell
from te_core import Source

# Shares, dollars and weighted tokens follow the prices and the accounting, which may be corrected.
PRICED = {"effective", "cost_usd", "usd", "share", "net", "cost", "saved", "added", "model_calls"}
PRICED |= {"causes", "prefix_items", "results_by_tool", "overlapping", "notes"}
# `te savings` has a test of its own, and advice is worked out anew each time.
COMPARED = [words for words in COMMANDS if words != "savings"]
ADVICE = {"suggestions", "lean"}


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path.resolve(), Agent())
    bench.now, bench.items = NOW, ITEMS
    restore(bench.home)
    yield bench
    bench.runtime.close()
    assert not bench.root.last_errors(20)


@pytest.fixture(params=["as found", "after a command that writes"])
def home(request, bench):
    if request.param != "as found":
        run(bench.home, "sync")
    return bench.home


def released(home, words):
    return json.loads(fixture_text("printed.json", home))[words]


def today(home, words):
    return json.loads(run(home, f"{words} --json"))


def plain_values(value, path=""):
    """Each plain value of a document by its path, without those that may be corrected."""
    if isinstance(value, list):
        named = all(isinstance(item, dict) and "name" in item for item in value)
        items = {item["name"] if named else n: item for n, item in enumerate(value)}
        value = items | {"length": len(value)}
    if not isinstance(value, dict):
        return {path: value}
    kept = (key for key in value if key not in PRICED | ADVICE)
    return {p: v for key in kept for p, v in plain_values(value[key], f"{path}/{key}").items()}


def settings_file(bench):
    return json.loads((bench.repo / ".fake/settings.json").read_text())


@pytest.mark.parametrize("words", COMPARED)
def test_a_command_shows_what_the_release_showed(home, words):
    then, now = plain_values(released(home, words)), plain_values(today(home, words))
    assert {path: now.get(path, "missing") for path in then} == then


def test_the_savings_are_still_there(home):
    then, now = released(home, "savings"), today(home, "savings")
    assert now["sessions"] == then["sessions"] == 16
    assert now["bill"]["effective"] == pytest.approx(then["bill"]["effective"], rel=0.01)
    lines = {line["name"]: line for line in now["mechanisms"]}
    assert set(lines) >= {line["name"] for line in then["mechanisms"]}
    for name in ("budget", "pruning", "shortening"):
        assert lines[name]["saved"]["effective"] > 0
    assert lines["loopguard"]["model_calls"]["effective"] > 0


def test_a_shortened_result_can_still_be_expanded(home):
    (original,) = home.glob(".tokeneconomizer/repos/*/originals/*")
    assert run(home, f"expand {original.name}").strip() == original.read_text()


def test_syncing_leaves_the_checkouts_file_as_it_was(bench):
    before = settings_file(bench)
    run(bench.home, "sync")
    assert settings_file(bench) == before


def test_entries_that_the_release_wrote_follow_their_settings(bench):
    run(bench.home, "config set --global context_budget=90000 tool_output_limit=0")
    run(bench.home, "toolprune restore")
    assert settings_file(bench) == json.loads(OWN_SETTINGS) | {"compactAt": 90000}


def test_a_new_session_gets_what_was_learned_and_adds_to_the_totals(bench):
    assert released(bench.home, "microskills")["block"] in bench.start("new").for_model
    assert "./scripts/bump.sh" in bench.prompt("Release 3.0.0").for_model
    bench.call(shell("ls"))
    bench.stop()
    bench.end()
    then, now = released(bench.home, "status"), today(bench.home, "status")
    assert now["sessions"] == now["savings"]["sessions"] == then["sessions"] + 1
    assert now["totals"]["requests"] == then["totals"]["requests"] + 1
    assert now["pruned"] == then["pruned"]


def test_a_stored_session_can_be_resumed(bench):
    bench.start("long", source=Source.RESUME)
    bench.prompt()
    bench.call(shell("ls"), context=46_000)
    bench.stop()
    bench.end()
    then, now = released(bench.home, "status"), today(bench.home, "status")
    assert now["sessions"] == now["savings"]["sessions"] == then["sessions"]
    assert now["totals"]["requests"] == then["totals"]["requests"] + 1
    assert now["savings"]["net"] > 0


def test_the_persons_choices_outlive_the_database(bench):
    bench.root.database.unlink()
    bench.session(shell("ls"))
    assert today(bench.home, "playbooks show release")["state"] == "approved"
    assert "Web" in settings_file(bench)["deny"]


def test_uninstalling_restores_the_checkouts_file(home):
    run(home, "uninstall --yes")
    assert (home / "sample-app/.fake/settings.json").read_text() == OWN_SETTINGS
