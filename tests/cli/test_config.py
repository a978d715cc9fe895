import pytest

from support.schemas import validated
from te_core.config import Settings, with_values
from te_core.config.keys import PROFILES, Key, all_keys
from te_core.runtime import installed


def test_the_environment_beats_the_repository_which_beats_the_global_file(bench):
    bench.te(
        "config", "set", "toolprune_evidence=1", "toolprune_sessions=1", "mode=headless", "--global"
    )
    bench.te("config", "set", "toolprune_evidence=2", "toolprune_sessions=2")
    bench.variables |= {"TE_TOOLPRUNE_EVIDENCE": "3", "TE_MODE": ""}
    settings = bench.ctx.settings
    assert (settings.toolprune_evidence, settings.toolprune_sessions, settings.mode) == (
        3,
        2,
        "headless",
    )


def test_a_profile_changes_defaults_and_a_key_that_was_set_wins(bench):
    bench.set(profile="lean", compact="off")
    settings = bench.ctx.settings
    assert (settings.microskills, settings.gauge, settings.compact) == ("envfacts", "advise", "off")


def test_switches_take_any_usual_spelling_and_the_file_is_printed_sorted(bench):
    said = bench.te("config", "set", "toolprune=Enabled", "shadow=NO", "microskills=on").stdout
    assert '{"microskills": "envfacts+distiller", "shadow": false, "toolprune": "auto"}' in said


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ("toolprune_sessions=1.5", "whole number"),
        ("holdout=nan", "from 0 to 1"),
        ("repomap_timeout=inf", "at least 1"),
        ("context_budget=lots", "off, auto or"),
        ("toolprun=off", "did you mean toolprune?"),
        ("loopguard.stagnation=2", "from 0 to 1"),
        ("toolprune", "KEY=VALUE"),
    ],
)
def test_one_bad_pair_is_named_and_nothing_is_written(bench, pair, cause):
    assert cause in bench.te("config", "set", "shadow=on", pair, code=2).stderr
    assert not bench.root.repo_config(bench.ctx.repo.key).exists()


def test_a_bad_value_in_a_layer_warns_and_the_next_layer_applies(bench):
    bench.root.config.write_bytes(b'\xef\xbb\xbf{"toolprune_sessions": 7, "colour": 1}\r\n')
    bench.variables |= {
        "TE_TOOLPRUNE_SESSIONS": "few",
        "TE_LOOPGUARD_THRESHOLDS": '{"min_turns": 9}',
    }
    shown = validated("config", bench.te_json("config", "show"))
    assert shown["toolprune"]["toolprune_sessions"] == 7
    assert (shown["loopguard"]["pinned"], shown["loopguard"]["thresholds"]["min_turns"]) == (
        ["min_turns"],
        9,
    )
    assert len(shown["warnings"]) == 2
    assert "colour" in bench.te("status").stdout


def test_a_file_that_cannot_be_parsed_is_not_overwritten(bench):
    bench.root.config.write_text("{oops")
    assert "line 1" in bench.te("config", "set", "--global", "shadow=on", code=1).stderr
    assert bench.root.config.read_text() == "{oops"


def test_stop_is_taken_as_nudge_with_a_warning(bench):
    assert "never stopped" in bench.te("config", "set", "loopguard=stop").stderr
    assert bench.ctx.settings.loopguard == "nudge"


def test_frugal_has_all_of_lean_and_only_it_has_its_own_defaults():
    for key in all_keys().values():
        assert key.default("frugal") == (key.frugal or key.default("lean"))
    key = Key("model", str, standard="off", frugal="auto")
    assert [key.default(profile) for profile in PROFILES] == ["off", "off", "auto"]
    assert with_values(Settings(), {"profile": "frugal"}).compact == "on"


def test_a_change_says_that_it_waits_for_setup(bench):
    said = bench.te("config", "set", "shadow=true").stdout
    assert "from the next hook call" in said
    assert "facts" not in said
    installed.mark(bench.root, bench.host.name, installed=False)
    assert "once `te setup` has been run" in bench.te("config", "set", "shadow=false").stdout
