"""The rules that need no model, through the dispatcher."""

import pytest

from support.bench import edit, shell
from te_core import Call, ToolKind
from te_core.mechanisms.loopguard.mechanism import WATCH

FAILING = shell("pytest -q", "FAILED tests/test_a.py::test_one - KeyError: 'a'\n1 failed in 1s", 1)
ERRORS = ("Key", "Type", "Value", "Index", "Name", "Import", "OS", "Lookup", "Runtime")
TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def acts(bench, calls):
    """What went out, by the number of the call that drew it."""
    answers = enumerate(map(bench.call, calls), 1)
    return {
        number: "redirect" if answer.injections else "notice"
        for number, answer in answers
        if answer.injections or answer.notices
    }


def raising(name):
    return shell("python app.py", f"Traceback (most recent call last):\n  x\n{name}Error: no", 1)


def test_thirteen_equal_failures_draw_one_redirect_and_then_one_notice(live):
    answers = [live.call(FAILING) for _ in range(13)]

    assert [n for n, answer in enumerate(answers, 1) if answer.notices] == [5, 10]
    assert "`pytest -q`) has failed in the same way 5 times" in answers[4].for_model
    assert not answers[9].injections
    assert answers[9].notices[0].urgent
    assert answers[9].for_person == (
        "TokenEconomizer: this turn still looks stuck after a redirect "
        "(exact-loop, 10 tool calls). Press Esc to interrupt it."
    )
    live.stop()
    status = live.te_json("status")
    assert (status["redirects"], status["notices"]) == (1, 1)
    assert (
        "usual turn: not learned yet (from 0 good turns); "
        "1 redirect(s), 1 still-stuck notice(s) over 1 turns"
    ) in live.te("status").stdout


@pytest.mark.parametrize(
    ("mode", "headless", "key"),
    [("auto", True, "Ctrl+C"), ("interactive", True, "Esc"), ("headless", False, "Ctrl+C")],
)
def test_the_stop_hint_fits_the_way_in_which_the_agent_runs(live, mode, headless, key):
    live.set(mode=mode, loopguard__exact_repeats=1)
    live.call(FAILING, headless=headless)

    assert f"Press {key} " in live.call(FAILING).for_person


def test_each_turn_starts_afresh_and_more_redirects_can_be_allowed(live):
    assert acts(live, [FAILING] * 4) == {}
    live.prompt()
    live.set(loopguard_nudges=2)

    assert acts(live, [FAILING] * 21) == {5: "redirect", 10: "redirect", 15: "notice"}


def test_looking_around_between_equal_failures_does_not_hide_the_loop(live):
    assert acts(live, [FAILING, shell("cat app.py", "x = 1")] * 5) == {9: "redirect"}


def test_a_tool_that_keeps_rejecting_the_same_edit_is_a_loop(live):
    assert acts(live, [edit("a.py", is_error=True, output="Text not found")] * 5) == {5: "redirect"}


REFUSED = "curl: (7) Failed to connect to localhost port 8000"
POLL = Call(tool="wait", kind=ToolKind.POLL, output="Error: not ready", is_error=True)
NO_LOOPS = {
    "edits and new errors": [c for name in ERRORS[:7] for c in (edit("app.py"), raising(name))],
    "new errors": [raising(name) for name in ERRORS],
    "edits between": [edit("app.py"), FAILING] * 7,
    "shell edits between": [shell("sed -i s/a/b/ app.py"), FAILING] * 7,
    "scratch edits between": [edit("/tmp/try.py"), raising("Key")] * 7,
    "other commands": [shell(f"pytest -k t{n}", FAILING.output, 1) for n in range(9)],
    "a flaky test": [FAILING, shell("pytest -q", "1 passed in 1s")] * 7,
    "polling": [POLL] * 13,
    "waiting on CI": [shell("gh pr checks 7", "build fail", 1)] * 13,
    "sleep and try": [shell("sleep 5; curl localhost:8000", REFUSED, 7)] * 13,
    "sleep, then try": [shell("sleep 5"), shell("curl localhost:8000", REFUSED, 7)] * 7,
    "reading errors": [shell("cat app.log", raising("Key").output)] * 13,
    "no match": [shell("grep -r Error src", "", 1)] * 13,
    "a subagent": [shell("pytest", FAILING.output, 1, agent="helper")] * 13,
}


@pytest.mark.parametrize("name", NO_LOOPS)
def test_these_are_not_loops(live, name):
    assert acts(live, NO_LOOPS[name]) == {}


@pytest.mark.parametrize(
    "values", [{"loopguard": "off"}, {"loopguard__exact_repeats": 0}, {"shadow": True}]
)
def test_it_can_be_silenced(live, values):
    live.set(**values)

    assert acts(live, [FAILING] * 13) == {}
    assert live.te_json("status")["redirects"] == 0


def test_the_backstop_needs_length_repeats_and_churn_and_no_model(warm):
    answers = [warm.call(call) for call in [edit("app.py"), FAILING] * 14]

    assert [n for n, answer in enumerate(answers, 1) if answer.notices] == [13, 24]
    assert "Of the last 13 tool calls, 6 failed, and 5 of those" in answers[12].for_model
    assert "(cum-backstop, 24 tool calls)" in answers[23].for_person


def test_a_long_turn_with_new_errors_never_meets_the_backstop(warm):
    assert acts(warm, [c for name in ERRORS for c in (edit("app.py"), raising(name))]) == {}


def test_without_an_envelope_the_guard_only_counts(live):
    assert acts(live, [edit("app.py"), FAILING] * 20) == {}
    assert live.jobs == []


def test_what_is_kept_of_a_turn_is_bounded_and_holds_no_secret(live):
    for number in range(130):
        name = "".join(chr(97 + int(digit)) for digit in str(number)).title()
        live.call(edit(f"src/{name}.py"))
        live.call(shell(f"deploy --token {TOKEN}", f"{name}Error: bad {TOKEN}", 1))

    assert live.ctx.load(WATCH).calls == 260
    stored = live.ctx.store.value("SELECT value FROM slots WHERE name = 'loopguard'")
    assert TOKEN[:12] not in stored
    assert len(stored) < 6000
