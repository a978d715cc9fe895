import random

import pytest

from te_core import calls
from te_core.calls import Trouble, ended_green, environment_error, read_call
from te_core.model import Call, ToolKind
from te_core.shell import parse

RED = "FAILED t.py::test_a - assert 1 == 2\n=== 1 failed, 2 passed in 0.12s ===\n"
GREEN = "=== 3 passed in 0.12s ===\n"
CRASH = "Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'x'\n"


def run(command, output="", code=0, edited=(), **more):
    more.setdefault("is_error", bool(code))
    call = Call(
        tool="t", kind=ToolKind.SHELL, command=command, output=output, exit_code=code, **more
    )
    return read_call(call, "/repo", edited)


def edit(path, **more):
    return read_call(Call(tool="t", kind=ToolKind.EDIT, paths=(path,), **more), "/repo")


@pytest.mark.parametrize(
    ("command", "output", "code", "failed", "passed"),
    [
        ("pytest", RED, 1, True, False),
        ("cat a; cd b && pytest", CRASH + GREEN, 0, False, True),
        ("pytest | tail", RED, 0, True, False),
        ("pytest || true", RED, 0, True, False),
        ("pytest > log; tail log", RED, 0, True, False),
        ("pytest | tail", CRASH + GREEN, 0, False, True),
        ("pytest | tail", "bash: pytest: command not found", 0, True, False),
        ("pytest | head -1", "collecting", 0, False, None),
        ("pytest | grep FAILED", "", 1, False, None),
        ("set -o pipefail; pytest | tail -0", "", 0, False, True),
        ("pytest && ruff check", GREEN + "Found 1 error.", 1, True, True),
        ("pytest", RED, None, True, False),
        ("pytest", GREEN, None, False, True),
        ("npm run verify | tail", "Tests:  1 failed, 2 total", 0, True, False),
        ("python a.py", CRASH, 0, False, None),
        ("pkill server || true; python a.py", CRASH, 0, False, None),
        ("python a.py | tail", CRASH, 0, True, None),
        ("python a.py", CRASH, None, True, None),
        ("python a.py; cat old.log", CRASH, 0, False, None),
        ("cat old.log", CRASH + RED, None, False, None),
        ("git log | head", "fatal: a commit's subject\nmore", 0, False, None),
        ("cat gone", "cat: gone: No such file or directory", None, True, None),
        ("./tool", "", 3, True, None),
        ("cd a && grep -r x .", "", 1, False, None),
        ("cd a && grep -r x .", "bash: cd: a: No such file or directory", 1, True, None),
        ("grep x gone", "grep: gone: No such file or directory", 2, True, None),
        ("diff a b", "< Error", 1, False, None),
        ("make && grep x out", "a.c:1:1: error: no", 1, True, None),
    ],
)
def test_the_status_decides_where_it_shows_and_the_output_elsewhere(
    command, output, code, failed, passed
):
    reading = run(command, output, code)
    assert (reading.failed, reading.passed) == (failed, passed)
    assert bool(reading.signature) == bool(reading.error_line) == failed


def test_refused_and_running_calls_neither_fail_nor_edit():
    for state in ({"refused": True}, {"running": True}):
        reading = run("sed -i s/a/b/ a.py && pytest", RED, 1, **state)
        assert (reading.failed, reading.check, reading.edits) == (False, False, ())


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("Ran 2 tests in 0.1s\n\nOK", "Ran 2 tests in 0.1s\n\nFAILED (errors=1)"),
        ("Tests:       2 passed, 2 total", "Tests:       1 failed, 1 passed, 2 total"),
        ("      Tests  2 passed (2)", "      Tests  1 failed | 1 passed (2)"),
        ("  2 passing (3ms)", "  1 passing (3ms)\n  1 failing"),
        ("web:test:  2 pass\nweb:test:  0 fail", "web:test:  1 pass\nweb:test:  1 fail"),
        ("# pass 2\n# fail 0", "# pass 1\n# fail 1"),
        ("ok  \ta/b\t0.1s", "--- FAIL: TestA (0.00s)\nFAIL"),
        ("test result: ok. 2 passed; 0 failed", "test result: FAILED. 1 passed; 1 failed"),
        (
            "[INFO] Tests run: 2, Failures: 0, Errors: 0",
            "[ERROR] Tests run: 2, Failures: 0, Errors: 1",
        ),
        ("> Task :app:test\nBUILD SUCCESSFUL", "2 tests completed, 1 failed"),
        ("2 examples, 0 failures", "2 examples, 1 failure"),
        (
            "2 runs, 2 assertions, 0 failures, 0 errors",
            "2 runs, 2 assertions, 0 failures, 1 errors",
        ),
        ("Passed!  - Failed:     0, Passed: 2", "Failed!  - Failed:     1, Passed: 1"),
    ],
)
def test_each_runners_summary_is_understood(good, bad):
    assert calls.summary(good) == calls.Summary(ran=True, passed=True)
    assert calls.summary(bad) == calls.Summary(ran=True, passed=False)


@pytest.mark.parametrize(
    "output",
    [
        "no tests ran in 0.01s",
        "=== 1 error in 0.1s ===",
        "Ran 0 tests in 0.000s\n\nOK",
        "ERROR: x (unittest.loader._FailedTest.x)\nRan 1 test in 0.000s\nFAILED (errors=1)",
        "ok  \ta/b\t0.1s [no tests to run]",
        "FAIL\ta/b [build failed]",
    ],
)
def test_tests_that_did_not_load_did_not_run(output):
    assert not calls.tests_ran(output)


def test_a_summary_is_found_at_the_end_of_a_huge_output():
    assert run("pytest | cat", "noise\n" * 500_000 + RED).passed is False


@pytest.mark.parametrize(
    ("frame", "one", "other"),
    [
        ("FAILED t.py::test_{} - assert False", "case1", "case2"),
        ("FAILED t.py::test_a - assert {} == 2", "1", "3"),
        ("E   ValueError: {}\nFAILED t.py::test_a - Val...", "empty", "full"),
        ("FAILED t.py::test_a\n{}", "FAILED t.py::test_b", ""),
        ("--- FAIL: TestA (0.00s)\n    a_test.go:9: got {}", "x", "y"),
        ("● adds\n  Expected: 3\n  Received: {}", "4", "5"),
        ("thread 'a' panicked at src/a.rs:1:1:\n{}", "empty", "full"),
        ("Error: Cannot find module './lib/{}'", "a", "b"),
        ("{}\nmake: *** [Makefile:2: all] Error 1", "too wide", "too tall"),
    ],
)
def test_different_errors_have_different_signatures(frame, one, other):
    assert run("x", frame.format(one), 1).signature != run("x", frame.format(other), 1).signature


@pytest.mark.parametrize(
    "frame",
    [
        "src/a.ts({0},{0}): error TS2304: Cannot find name 'x'.",
        "E   assert <A object at 0x7f{0}> is None\n1 failed in 0.{0}s",
        "--- FAIL: TestA (0.{0}s)\n    a_test.go:{0}: no file /tmp/TestA{0}/001/x",
        "2026-01-01T10:00:{0}Z worker {0} could not start",
        "OSError: port 80{0} is busy in /home/u{0}/app",
    ],
)
def test_the_same_error_keeps_its_signature(frame):
    assert run("x", frame.format(11), 1).signature == run("x", frame.format(27), 1).signature


def test_the_error_line_is_the_specific_one_and_holds_no_secret():
    assert run("python a.py", CRASH, 1).error_line == "KeyError: 'x'"
    unusual = CRASH.replace("KeyError", "shop.OutOfStock") + "closing down"
    assert run("python a.py", unusual, 1).error_line == "shop.OutOfStock: 'x'"
    reading = run("x", "fatal: cannot reach https://me:swordfish@host/a", 1)
    assert "swordfish" not in reading.error_line + reading.signature


@pytest.mark.parametrize(
    ("command", "code", "edits"),
    [
        ("cd src && sed -i s/a/b/ a.py && pytest", 1, ("src/a.py",)),
        ("sed -i s/a a.py", 1, ()),
        ("pytest && sed -i s/a/b/ a.py && ls", 1, ()),
        ("cat > /repo/a.py <<EOF\nx\nEOF", 0, ("a.py",)),
        ("pytest > result.json; ./x | tee run.log out.txt; echo > /tmp/a.py", 0, ()),
        ("git restore old.py other.py", 0, ("old.py",)),
        ("git checkout main", 0, ()),
    ],
)
def test_shell_writes_to_source_files_are_edits(command, code, edits):
    assert run(command, code=code, edited={"old.py"}).edits == edits


def test_an_edit_tool_edits_only_if_it_works():
    assert edit("/repo/src/../a.py").edits == ("a.py",)
    assert (edit("/tmp/a.py").edits, edit("/tmp/a.py").changed) == ((), True)
    one, other = (edit(path, is_error=True, output="No match") for path in ("a.py", "b.py"))
    assert (one.failed, one.edits) == (True, ())
    assert one.signature != other.signature


def test_a_turn_is_green_unless_a_failed_check_follows_its_last_edit():
    red, green = run("pytest", RED, 1), run("pytest", GREEN)
    assert ended_green([run("ls")])
    assert ended_green([red, green])
    assert ended_green([red, edit("a.py")])
    assert ended_green([run("pytest; sed -i s/a/b/ a.py", RED)])
    assert not ended_green([])
    assert not ended_green([edit("a.py"), red, run("ls")])
    assert not ended_green([run("sed -i s/a/b/ a.py && pytest", RED, 1)])


@pytest.mark.parametrize(
    ("command", "output", "kind", "blamed"),
    [
        (
            "pytest; make",
            "bash: line 1: pytest: command not found",
            Trouble.MISSING_COMMAND,
            "pytest",
        ),
        ("tsc | head", "zsh:1: command not found: tsc", Trouble.MISSING_COMMAND, "tsc"),
        ("npm test", "sh: 1: jest: not found", Trouble.MISSING_COMMAND, "npm test"),
        (
            "pytest",
            "pytest: The term 'pytest' is not recognized as a name",
            Trouble.MISSING_COMMAND,
            "pytest",
        ),
        (
            "python -m pytest; make",
            "/bin/python: No module named pytest",
            Trouble.MISSING_MODULE,
            "python -m pytest",
        ),
        (
            "pytest | tail",
            "E   ModuleNotFoundError: No module named 'app'",
            Trouble.MISSING_MODULE,
            "pytest",
        ),
        ("rspec", "cannot load such file -- x (LoadError)", Trouble.MISSING_MODULE, "rspec"),
        ("npm test", 'npm error Missing script: "test"', Trouble.MISSING_SCRIPT, "npm test"),
        (
            "make test",
            "make: *** No rule to make target 'test'.  Stop.",
            Trouble.MISSING_SCRIPT,
            "make test",
        ),
        (
            "./gradlew test",
            "bash: ./gradlew: Permission denied",
            Trouble.PERMISSION,
            "./gradlew test",
        ),
        ("./runtests.py", "usage: runtests.py SETTINGS", Trouble.USAGE, "./runtests.py"),
        (
            "curl a.test; ls",
            "curl: (6) Could not resolve host: a.test",
            Trouble.UNRESOLVABLE,
            "curl",
        ),
    ],
)
def test_an_environment_error_blames_a_piece(command, output, kind, blamed):
    error = environment_error(parse(command), output)
    assert (error.kind, error.cmd.form) == (kind, blamed)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cd a; pytest", "bash: cd: a: No such file or directory\nbash: pytest: command not found"),
        (
            "pytest --wrong",
            "usage: pytest [options]\npytest: error: unrecognized arguments: --wrong",
        ),
        ("python -m unittest tests.tpyo", "ModuleNotFoundError: No module named 'tests.tpyo'"),
        ("pytest", "E   ModuleNotFoundError: No module named 'x'\n" + RED),
        ("pytest", "ConnectionError: Connection refused"),
        ("cat notes", "bash: pytest: command not found"),
    ],
)
def test_mistakes_and_failing_tests_are_no_environment_errors(command, output):
    assert environment_error(parse(command), output) is None


def test_no_mixture_of_commands_and_outputs_raises():
    rng = random.Random(5)
    words = ["pytest", "grep x", "cat a", "cd", "&&", "|", ";", "> a.py", "'", "git restore ."]
    lines = [RED, GREEN, CRASH, "\r", "\x1b[", "\ud800", "error: ", "not found", "\n", " " * 500]
    for _ in range(1500):
        command = " ".join(rng.choices(words, k=rng.randrange(6)))
        output = "".join(rng.choices(lines, k=rng.randrange(6)))
        reading = run(command, output, rng.choice([0, 1, 2, None]))
        assert bool(reading.signature) == reading.failed
        assert reading.check or reading.passed is None
        environment_error(reading.pieces, output)
