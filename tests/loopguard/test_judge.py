"""The gate, the judge's job and its verdicts."""

import pytest

from support.bench import edit, shell
from te_core import Call, ToolKind

FAILING = shell("pytest -q", "FAILED tests/test_a.py::test_one - KeyError: 'a'\n1 failed in 1s", 1)
LOOK = shell("ls")
ADVICE = "You ran the same test twice. Read its fixture first."
STUCK = {"stuck": True, "confidence": 0.82, "reason": "Repeats.", "redirect": ADVICE}
PRODUCTIVE = {"stuck": False, "confidence": 0.9, "reason": "Fine."}


def open_gate(bench):
    for call in (FAILING, FAILING, *[LOOK] * 6):
        assert not bench.jobs
        bench.call(call)
    assert len(bench.jobs) == 1


def judged(bench, reply):
    """The answer to the call that collects the verdict."""
    bench.agent.says(reply)
    bench.run_jobs("judge")
    return bench.call(LOOK)


def calls_until_asked(bench):
    return next(number for number in range(1, 40) if bench.call(LOOK) and bench.jobs)


def test_length_alone_never_opens_the_gate_but_many_failures_do(warm):
    for _ in range(40):
        warm.call(LOOK)
    for name in "abcdefgh":
        assert not warm.jobs
        warm.call(shell(f"cat {name}", f"cat: {name}: No such file or directory", 1))

    assert len(warm.jobs) == 1


def test_a_stuck_verdict_sends_the_judges_words_and_a_second_one_the_notice(warm):
    open_gate(warm)
    assert ADVICE in judged(warm, STUCK).for_model

    open_gate(warm)
    answer = judged(warm, STUCK)
    assert "(judge-stuck@0.82, 18 tool calls)" in answer.for_person
    assert not answer.injections
    assert warm.ctx.store.value("SELECT count(*) FROM overhead WHERE purpose = 'judge'") == 2


def test_the_judge_sees_actions_and_neither_the_prompt_nor_any_contents(warm):
    warm.call(shell("cat > a.py <<EOF\nheredoc_body = 1\nEOF"))
    warm.call(Call(tool="read", kind=ToolKind.READ, paths=("b.py",), output="file_body"))
    warm.call(Call(tool="grep", kind=ToolKind.SEARCH, command="needle", output="found_body"))
    warm.call(shell("echo " + "y" * 200))
    for call in (FAILING, FAILING, edit("c.py"), LOOK):
        warm.call(call)
    judged(warm, PRODUCTIVE)

    prompt = warm.agent.questions[0].prompt
    for shown in ("a.py", "read b.py", "grep <value", "KeyError]", "failed, before the last edit"):
        assert shown in prompt
    for hidden in ("_body", "needle", "elephant", "y" * 90, "test_one"):
        assert hidden not in prompt


@pytest.mark.parametrize(
    "reply",
    [
        PRODUCTIVE,
        STUCK | {"confidence": 0.69},
        STUCK | {"stuck": "true"},
        STUCK | {"confidence": 82},
        STUCK | {"confidence": True},
        "It is stuck.",
        "",
    ],
)
def test_any_other_reply_spares_the_turn(warm, reply):
    warm.expect_errors = True
    open_gate(warm)
    answer = judged(warm, reply)

    assert not answer.injections
    assert not answer.notices


@pytest.mark.parametrize("text", [None, "", "x " * 700, "Give up now.", "Skip the failing test."])
def test_a_missing_or_unfit_redirect_is_replaced_by_the_template(warm, text):
    open_gate(warm)

    assert "Of the last 9 tool calls" in judged(warm, STUCK | {"redirect": text}).for_model


def test_when_aggressive_doubt_earns_a_redirect_but_never_a_notice(warm):
    warm.set(loopguard_aggr="aggressive")
    open_gate(warm)
    assert judged(warm, STUCK | {"confidence": 0.3}).injections

    open_gate(warm)
    assert not judged(warm, STUCK | {"confidence": 0.3}).notices


def test_productive_verdicts_widen_the_gap_and_any_other_result_resets_it(warm):
    open_gate(warm)
    gaps = []
    for reply in (*[PRODUCTIVE] * 4, STUCK | {"confidence": 0.1}):
        judged(warm, reply)
        gaps.append(1 + calls_until_asked(warm))

    assert gaps == [10, 15, 20, 20, 5]


def test_one_job_runs_at_a_time_and_a_late_answer_is_discarded(warm):
    open_gate(warm)
    for _ in range(10):
        warm.call(LOOK)
    assert len(warm.jobs) == 1

    warm.now += 300
    warm.call(LOOK)
    assert len(warm.jobs) == 2
    warm.jobs.pop()
    assert not judged(warm, STUCK).injections


def test_an_answer_about_an_earlier_turn_is_discarded_and_still_charged(warm):
    open_gate(warm)
    warm.prompt()
    warm.call(FAILING)

    assert not judged(warm, STUCK).injections
    assert warm.ctx.store.value("SELECT count(*) FROM overhead") == 1


def test_an_answer_about_an_earlier_segment_is_discarded(warm):
    open_gate(warm)
    assert [bool(warm.call(FAILING).injections) for _ in range(4)] == [False, False, True, False]

    assert not judged(warm, STUCK).notices


def test_an_answer_is_discarded_once_the_failing_tests_pass(warm):
    open_gate(warm)
    warm.call(shell("pytest -q", "1 passed in 1s"))

    assert not judged(warm, STUCK).injections


def test_a_held_out_session_pays_for_no_judge_and_one_in_shadow_does(warm):
    for values, jobs in (({"holdout": 1}, 0), ({"holdout": 0, "shadow": True}, 1)):
        warm.set(**values)
        warm.start()
        warm.prompt()
        for call in (FAILING, FAILING, *[LOOK] * 6):
            warm.call(call)
        assert len(warm.jobs) == jobs


def test_a_verdict_is_not_acted_on_while_the_latest_failure_is_new(warm):
    open_gate(warm)
    warm.call(shell("ruff check", "a.py:1:1: F401 `os` imported but unused", 1))

    assert not judged(warm, STUCK).injections


def test_productive_verdicts_make_the_judge_sit_out_whole_turns(warm):
    warm.set(loopguard__envelope_pct=1, loopguard__min_turns=8, loopguard__gate_min_turns=8)
    asked = []
    for _ in range(8):
        for call in (FAILING, FAILING, *[LOOK] * 6):
            warm.call(call)
        asked.append(len(warm.jobs))
        judged(warm, PRODUCTIVE)
        warm.stop()
        warm.prompt()

    assert asked == [1, 1, 1, 0, 0, 0, 1, 0]


def test_the_judge_stops_at_half_a_percent_of_the_repositorys_spend(warm):
    tokens = warm.te_json("status")["cost_usd"] * 0.0051 * 1e6  # at $1 a million
    columns = "repo, host, at, purpose, model, input, cache_read, cache_write, output, effective"
    sql = f"INSERT INTO overhead ({columns}) VALUES (?, 'fake', 1, 'judge', ?, ?, 0, 0, 0, 0)"
    warm.ctx.store.execute(sql, warm.ctx.repo.key, "claude-haiku-4-5", round(tokens))
    open_gate(warm)

    assert not judged(warm, STUCK).injections
    assert not warm.agent.questions
