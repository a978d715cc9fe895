"""`.tokeneconomizer.toml` is untrusted."""

import os

import pytest

from te_core import config
from te_core.config import team


def commit(bench, text, encoding="utf-8"):
    (bench.repo / team.NAME).write_bytes(text.encode(encoding))
    return bench.ctx.settings


def test_it_ranks_above_the_defaults_and_below_all_that_the_person_sets(bench):
    settings = commit(bench, "context_budget = 90_000\nalert_day_usd = 5\nclear_when_cold = true")
    assert (settings.value("context_budget"), settings.alert_day_usd) == (90_000, 5)
    assert settings.value("clear_when_cold") == "on"

    bench.set(context_budget="off", masking="off")
    bench.variables["TE_ALERT_DAY_USD"] = "7"

    settings = bench.ctx.settings
    assert (settings.value("context_budget"), settings.alert_day_usd) == ("off", 7)
    assert settings.value("clear_when_cold") == "off"
    assert not settings.warnings


@pytest.mark.parametrize(
    "line",
    [
        'fake_cli = "./evil"',
        'claude_cli = "off"',
        'pi_extensions = "./evil.js"',
        'repomap_python = "./evil"',
        'paid_model = "dear"',
        'research_model = "dear"',
        'microskills = "distiller"',
        'loopguard_aggr = "aggressive"',
        '"loopguard.min_turns" = 1',
        'executor_model = "auto"',
        'subagent_model = "haiku"',
        "keep_warm = true",
        "playbooks = true",
        "compact = true",
        "archive_days = 9999",
        "context_budget = 1000",
        "[loopguard]\nmin_turns = 1",
    ],
)
def test_it_names_no_program_or_model_calls_no_model_and_stores_no_text(bench, line):
    settings = commit(bench, f"gauge = false\n{line}")

    assert settings.explicit == {"gauge": "off"}
    (warning,) = settings.warnings
    assert team.NAME in warning
    assert warning in bench.te_json("config", "show")["warnings"]


@pytest.mark.parametrize("profile", ["lean", "frugal"])
def test_its_profile_turns_on_only_what_it_could_set_itself(bench, profile):
    standard, settings = bench.ctx.settings, commit(bench, f'profile = "{profile}"')

    moved = {key for key in config.all_keys() if settings.value(key) != standard.value(key)}
    assert "context_budget" in moved
    assert moved <= team.ANY_VALUE
    assert (settings.profile, bool(settings.warnings)) == ("lean", profile == "frugal")
    bench.set(profile="lean")
    assert bench.ctx.settings.playbooks == "on"


def test_it_may_turn_off_what_it_may_not_turn_on(bench):
    assert commit(bench, "loopguard = false").loopguard == "off"


def test_it_cannot_undo_an_opt_out(bench):
    bench.set(enabled=False)
    assert not commit(bench, "enabled = true").enabled


def test_a_file_from_windows_reads_the_same_or_says_why_not(bench):
    assert commit(bench, "gauge = false\r\n", "utf-8-sig").gauge == "off"
    assert "UTF-8" in commit(bench, "gauge = false", "utf-16").warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("gauge = ", "line 1"), ("#" * 20_000, "larger"), ('"\\u001b[2J" = 1', "unknown setting")],
)
def test_a_bad_file_changes_nothing_and_its_cause_is_named(bench, text, cause):
    settings = commit(bench, text)

    assert not settings.explicit
    assert cause in settings.warnings[0]
    assert "\x1b" not in settings.warnings[0]


def test_a_link_or_a_pipe_is_not_read(bench):
    file, other = bench.repo / team.NAME, bench.home / "other.toml"
    other.write_text("gauge = false")
    file.symlink_to(other)
    assert "link" in bench.ctx.settings.warnings[0]
    file.unlink()
    os.mkfifo(file)
    assert "regular file" in bench.ctx.settings.warnings[0]
