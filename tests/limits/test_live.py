"""Limits while an agent runs: the alert and the status line."""

import json
import time
from contextlib import closing

import pytest

from support.schemas import validated
from te_core import EventKind, LimitReading
from te_core.hosts import Plugins
from te_core.store import Store

KEY = "alert_limit_percent"


def report(bench, percent, reset, minutes=300):
    """The alerts of a turn in which the agent reports a limit."""
    reading = LimitReading(minutes=minutes, used_percent=percent, resets_at=reset)
    answers = [bench.prompt()]
    answers += [bench.send(EventKind.LIMITS, limits=(reading,), channels=frozenset()), bench.stop()]
    assert not any(answer.injections for answer in answers)
    return [notice.text for answer in answers for notice in answer.notices if notice.kind == KEY]


def test_each_window_gives_one_notice_in_all_sessions_together(bench):
    bench.set(alert_limit_percent=80)
    reset = bench.now + 3600
    bench.start()
    assert not report(bench, 79, reset)
    [text] = report(bench, 80.5, reset)
    assert "80.5% of the 5-hour limit is used" in text
    bench.start()
    assert not report(bench, 95, reset + 12)
    assert "weekly limit" in report(bench, 90, reset + 86400, 10080)[0]
    bench.now += 7200
    assert not report(bench, 95, reset)
    assert report(bench, 85, reset + 18_000)


def test_it_is_off_by_default_and_a_held_out_session_does_not_use_it_up(bench):
    bench.start()
    assert not report(bench, 100, reset := bench.now + 3600)
    bench.set(alert_limit_percent=80, holdout=1)
    bench.start()
    assert not report(bench, 100, reset)
    bench.set(holdout=0)
    bench.start()
    assert report(bench, 100, reset)
    assert "100" in bench.te("config", "set", f"{KEY}=101", code=2).output


def test_the_status_line_shows_the_windows_that_are_open(bench):
    bench.plugins = Plugins({"claude": pytest.importorskip("te_claude.plugin")})
    now = time.time()
    limits = {
        "five_hour": {"used_percentage": 99.6, "resets_at": now + 600},
        "seven_day": {"used_percentage": 41, "resets_at": now + 86400},
        "seven_day_opus": {"used_percentage": 12, "resets_at": now - 1},
        "other": 3,
    }
    shown = bench.te("statusline", "--json", stdin=json.dumps({"rate_limits": limits})).stdout
    _, short, week = validated("statusline", json.loads(shown))["line"].split(" · ")
    assert short.startswith("5-hour 99% until ")
    assert short.endswith(time.strftime("%H:%M", time.localtime(now + 600)))
    assert week == "weekly 41%"


def headers(percent, reset):
    found = {}
    for claude, codex, minutes, used in (
        ("5h", "primary", 300, percent),
        ("7d", "secondary", 10080, 41),
    ):
        found |= {
            f"anthropic-ratelimit-unified-{claude}-utilization": str(used / 100),
            f"anthropic-ratelimit-unified-{claude}-reset": str(reset),
            f"x-codex-{codex}-used-percent": str(used),
            f"x-codex-{codex}-window-minutes": str(minutes),
            f"x-codex-{codex}-reset-at": str(reset),
        }
    return found


@pytest.mark.agent("claude", "codex")
def test_a_real_agents_limits_are_shown_and_its_turn_goes_on_past_the_alert(agent):
    box, reset, served = agent.box, int(time.time()) + 3600, iter([20, 50, 85, 90])
    if agent.name == "claude":
        box.env["CLAUDE_CODE_OAUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
    box.te("--host", agent.name, "setup", "--yes")
    box.te("config", "set", f"{KEY}=80")
    play = agent.script(*(agent.shell(f"echo step{n}") for n in range(3)), "Done.")

    def policy(request):
        if request.tools:
            agent.model.headers = headers(next(served), reset)
        return play(request)

    run = agent.session("Count", policy=policy)

    assert "step2" in run.last.tail
    assert not any(KEY in request.text for request in run.requests)
    with closing(Store.read_only(box.state / "te.db")) as store:
        told = store.rows("SELECT audience FROM messages WHERE kind = ?", KEY)
    assert [row[0] for row in told] == ["person"]
    short, week = validated("limits", box.te_json("limits"))["windows"]
    assert (short["minutes"], short["used_percent"], short["resets_at"]) == (300, 90, reset)
    assert (week["minutes"], week["used_percent"]) == (10080, 41)
    assert [(s["title"], s["rose_percent"]) for s in short["sessions"]] == [("Count", 70)]
