"""Pick the part of a result to inspect, and read a test runner's summary in it."""

from __future__ import annotations

from attrs import frozen

from te_core.text import compiled, strip_ansi

MAX_OUTPUT = 20_000
MAX_LINE = 400

_SOME = r"[1-9]\d{0,8}"
_COUNTS = r"(?:\d{1,9} [a-z]{1,12}(?: [a-z]{1,8})?, ){0,8}"
# A task runner or a container may put its own label before each line.
_LABEL = r"[ =]*(?![ =])(?:[@\w/.-]{1,60}(?::[\w:-]{1,40}| test): {1,9}|\[[\w:-]{1,20}\] +)?"

_FAILED = (
    rf"{_COUNTS}{_SOME} failed(?:,| in | *$| \()",  # pytest, Playwright
    r"FAILED \((?:failures|unexpected successes)=",  # unittest
    r"FAILED \S+::",
    r"(?:FAIL|ERROR): \w+ \((?!unittest\.loader)",
    rf"Tests:? +[^\n]{{0,60}}?\b{_SOME} failed",  # Jest, Vitest
    rf"{_SOME} (?:failing|fail)$",  # Mocha, Bun
    rf"[#ℹ] fail {_SOME}",  # node --test
    r"\(fail\) |not ok \d+ (?!.*# TODO)",
    r"--- FAIL: |FAIL\t\S+\t\d",  # Go
    rf"DONE \d+ tests?,.* {_SOME} failure",
    r"test result: FAILED|test \S+ \.\.\. FAILED",  # Cargo
    rf"Summary \[.* {_SOME} failed",
    rf"Tests run: \d+, Failures: (?:{_SOME}|0, Errors: {_SOME})",  # Maven
    rf"\d+ tests? completed, {_SOME} failed",  # Gradle
    rf"\d+ (?:examples?|tests?|specs?), {_SOME} failures?",  # RSpec, ExUnit, Jasmine
    rf"\d+ (?:runs|tests), \d+ assertions, (?:{_SOME} failures|0 failures, {_SOME} errors)",
    rf"Failed! +- +Failed: +{_SOME}|Test summary: total: \d+, failed: {_SOME}",  # .NET
    rf"\d+% tests passed, {_SOME} tests? failed|FAILURES!$",  # CTest, PHPUnit
    rf"tests finished: .*\b{_SOME} (?:failed|exceptions)|FAILED \| \d+ passed",
)
_BROKEN = (
    rf"{_COUNTS}{_SOME} errors?(?:, \d+ \w+)* in \d",
    r"FAILED \(errors=|ERROR collecting |!+ Interrupted: ",
    rf"Test (?:Suites:|Files) +{_SOME} failed|{_SOME} errors?$",
    r"FAIL(?:$|\s+\S)",
    r"BUILD FAIL(?:URE|ED)|Build FAILED|Test Run Failed",
    rf"\d+ examples?, 0 failures, {_SOME} errors? occurred",
    r"error: (?:could not compile|test failed)",
)
_PASSED = (
    rf"{_COUNTS}{_SOME} (?:x?passed|xfailed)(?:,| in | *$| \()",
    rf"Ran {_SOME} tests? in |OK(?: \([\w =,]+\))?$",
    rf"Tests:? +[^\n]{{0,60}}?\b{_SOME} passed",
    rf"{_SOME} (?:passing\b|pass$)|[#ℹ] pass {_SOME}",
    r"ok +\t?\S+\s+(?:\d[\d.]*s|\(cached\))(?!.*no tests to run)|--- PASS: ",
    rf"DONE {_SOME} tests?|test result: ok\. {_SOME} passed|Summary \[.* {_SOME} passed",
    rf"Tests run: {_SOME}, Failures: 0|> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$",
    rf"{_SOME} (?:examples?|tests?|specs?|(?:runs|tests), \d+ assertions), 0 failures",
    rf"Passed! +- +Failed: +0|Test summary: total: {_SOME}, failed: 0|Test Run Successful",
    rf"100% tests passed|OK \({_SOME} tests?|tests finished: {_SOME} passed|ok \| {_SOME} passed",
)
_VERDICTS = _LABEL + "(?:(?P<failed>{})|(?P<broken>{})|(?P<passed>{}))".format(
    *map("|".join, (_FAILED, _BROKEN, _PASSED))
)
_NEEDLES = ("ail", "AIL", "ass", "ASS", "rror", "ERROR", "ok ", "OK", " test", ":test", "Run S")


def inspected(output: str) -> str:
    """Both ends of `output`, without colour, and with a line break before and after every line.

    A pattern that opens with `\\n` is searched many times faster than one that opens with `^`.
    """
    if len(output) > MAX_OUTPUT:
        half = MAX_OUTPUT // 2
        head, tail = output[:half], output[-half:]
        # Half a line can look like anything.
        output = (head.rpartition("\n")[0] or head) + "\n" + (tail.partition("\n")[2] or tail)
    return "\n" + strip_ansi(output).replace("\r\n", "\n").replace("\r", "\n") + "\n"


def lines_with(text: str, *needles: str) -> list[str]:
    """The lines of an inspected text that hold one of `needles`, in order, cut to `MAX_LINE`."""
    ends: dict[int, int] = {}
    for needle in needles:
        at = text.find(needle)
        while at >= 0:
            end = ends[text.rfind("\n", 0, at) + 1] = text.index("\n", at)
            at = text.find(needle, end)
    return [text[start : min(ends[start], start + MAX_LINE)] for start in sorted(ends)]


@frozen
class Summary:
    ran: bool = False
    """At least one test ran, whether it passed or failed."""
    passed: bool | None = None
    """None where the runner gives no verdict."""


def summary(output: str) -> Summary:
    return summarise(inspected(output))


def tests_ran(output: str) -> bool:
    """Whether `output` shows tests running. Failing tests count; tests that did not load do not."""
    return summary(output).ran


def summarise(text: str) -> Summary:
    """The summary of an inspected text. Of several runs, one that failed decides."""
    pattern = compiled(_VERDICTS)
    seen = {
        found.lastgroup for line in lines_with(text, *_NEEDLES) if (found := pattern.match(line))
    }
    counted = compiled(r"\nRan (\d{1,9}) tests? in ").findall(text)
    ran = "failed" in seen or "passed" in seen
    if counted and "failed" not in seen:
        # unittest counts a label that it could not load as a test.
        unloaded = len(compiled(r"\nERROR: \S+ \(unittest\.loader\._FailedTest").findall(text))
        ran = sum(map(int, counted)) > unloaded
    if "failed" in seen or "broken" in seen:
        return Summary(ran, False)
    return Summary(ran, True if ran else None)
