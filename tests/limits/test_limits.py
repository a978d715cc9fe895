"""`te limits` from Codex's logs, with no setup."""

import json
import os
import time
from datetime import datetime, timezone

import pytest

from support.corpus_home import lay_out
from support.home import Home
from support.schemas import validated

pytest.importorskip("te_codex")
NOW = int(time.time())
HOUR = 3600
RESET = NOW + 3 * HOUR


class Log:
    """Times are minutes ago."""

    def __init__(self, home, name, began, **meta):
        self.file = home.path / f".codex/sessions/rollout-{name}.jsonl"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.total = 0
        self.row(began, "session_meta", id=name, cwd=str(home.app), **meta)
        self.row(began, "turn_context", model="gpt-5.4")
        self.row(began, "event_msg", type="user_message", message=f"Work on {name}")

    def row(self, ago, kind, **payload):
        stamp = datetime.fromtimestamp(at := NOW - ago * 60, timezone.utc).isoformat()
        with self.file.open("a") as out:
            print(json.dumps({"timestamp": stamp, "type": kind, "payload": payload}), file=out)
        os.utime(self.file, (at, at))
        return self

    def count(self, ago, limits, tokens=100_000):
        self.total += tokens
        self.row(ago, "response_item", type="reasoning")
        info = {"total_token_usage": {"input_tokens": self.total}}
        return self.row(ago, "event_msg", type="token_count", info=info, rate_limits=limits)

    def used(self, ago, percent, reset=RESET, tokens=100_000, **more):
        window = {"used_percent": percent, "window_minutes": 300, "resets_at": reset}
        return self.count(ago, {"primary": window, **more}, tokens)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def windows(home, *words):
    return validated("limits", json.loads(home.te("limits", *words, "--json").stdout))["windows"]


def rises(window):
    return {session["id"]: session["rose_percent"] for session in window["sessions"]}


def test_a_window_has_its_reset_its_pace_and_the_sessions_during_which_it_rose(home):
    Log(home, "first", 100).used(100, 5).used(95, 15).used(90, 35, RESET + 9)
    Log(home, "second", 20).used(20, 50).used(10, 60)
    [window] = windows(home)
    assert [window[key] for key in ("host", "minutes", "used_percent", "resets_at", "seen_at")] == [
        *("codex", 300, 60, RESET, NOW - 600)
    ]
    assert (rises(window), window["outside_percent"]) == ({"first": 30, "second": 10}, 20)
    reported = {row["name"]: row["cost_usd"] for row in home.report()["by_session"]}
    assert {s["id"]: s["cost_usd"] for s in window["sessions"]} == pytest.approx(reported)
    hours = (time.time() - (RESET - 5 * HOUR)) / HOUR
    assert window["percent_per_hour"] == pytest.approx(60 / hours, rel=0.02)
    assert window["full_at"] == pytest.approx(RESET - 5 * HOUR + hours * HOUR / 0.6, rel=1e-6)
    screen = home.te("limits").stdout
    assert all(text in screen for text in ("60% used", "Work on first", "+30%", "before the reset"))
    assert max(map(len, screen.splitlines())) <= 80


def test_a_reset_begins_a_new_window_and_the_old_one_is_shown_on_request(home):
    old, new = NOW - HOUR, NOW + 4 * HOUR
    Log(home, "one", 70).used(70, 80, old).used(62, 100, old).used(58, 3, new).used(55, 4, new)
    assert [(w["used_percent"], rises(w)) for w in windows(home)] == [(4, {"one": 4})]
    before, after = windows(home, "--all")
    assert (before["has_reset"], before["full_at"], rises(before)) == (True, None, {"one": 20})
    assert before["sessions"][0]["cost_usd"] == pytest.approx(after["sessions"][0]["cost_usd"])
    assert not windows(home, "--until", "2020-01-01")


def test_a_late_reading_counts_nothing_twice_and_a_real_fall_is_named(home):
    one = Log(home, "one", 30).used(30, 10).used(28, 20).used(26, 21)
    Log(home, "two", 30).used(29, 10).used(27, 19).used(25, 25)
    assert rises(windows(home)[0]) == {"one": 11, "two": 4}
    one.used(20, 5).used(19, 8)
    [window] = windows(home)
    assert (window["used_percent"], window["fell_percent"], rises(window)["one"]) == (8, 20, 14)


def test_old_figures_under_a_new_time_are_no_readings(home):
    Log(home, "resumed", 100).used(100, 10).used(11, 10, tokens=0).used(10, 70)
    Log(home, "fork", 5, forked_from_id="resumed").used(5, 10)
    [window] = windows(home)
    assert (window["used_percent"], rises(window)) == (70, {"resumed": 0})


def test_a_models_own_limit_and_the_early_format_are_read(home):
    log = Log(home, "one", 30).used(30, 7, limit_id="codex_x", limit_name="Spark")
    weekly = {"used_percent": 41, "window_minutes": 10079, "resets_in_seconds": 86400}
    log.count(20, {"secondary": weekly})
    assert [(w["name"], w["minutes"], w["resets_at"]) for w in windows(home)] == [
        *(("Spark", 300, RESET), ("", 10080, NOW - 1200 + 86400))
    ]


@pytest.mark.parametrize("used", [None, "7", -1, 1e300, []])
def test_no_limit_is_made_up_from_tokens_or_from_bad_figures(home, used):
    log = Log(home, "one", 30).used(30, used).used(29, 5, reset=None).used(28, 5, reset=9e10)
    log.count(27, None, tokens=90_000_000)
    assert windows(home) == []
    assert "never works one out from tokens" in home.te("limits").stdout


def test_a_repository_where_te_is_off_is_left_out(home):
    home.te("config", "set", "enabled=false")
    Log(home, "one", 30).used(30, 10)
    assert windows(home) == []


def test_every_window_of_the_corpus_adds_up(home, corpus):
    lay_out(corpus, home.path, ["codex"])
    every = windows(home, "--all")
    assert {window["minutes"] for window in every} == {300, 10080}
    for window in every:
        rose = sum(rises(window).values()) + window["outside_percent"] - window["fell_percent"]
        assert rose == pytest.approx(window["used_percent"])
    assert windows(home) == list({window["minutes"]: window for window in every}.values())
