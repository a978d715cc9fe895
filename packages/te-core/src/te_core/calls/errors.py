"""Find the line that says what went wrong, and a signature that tells failures apart."""

from __future__ import annotations

import re
import zlib

from te_core.calls.output import MAX_LINE, lines_with
from te_core.secrets import mask
from te_core.text import compiled, one_line

MAX_ERROR_LINE = 200
MAX_DETAILS = 24

_NEEDLES = (
    *("rror", "RROR", "ERR", "xception", "ail", "AIL", "panic", "atal", "ssert", "xpect"),
    *(
        "not ",
        "No ",
        "no such",
        "no matches",
        "denied",
        "●",
        "✕",
        "×",
        "✖",
        "CONFLICT",
        "Received",
        "Actual",
        "ctual:",
    ),
    *("left:", "right:", "E  ", ".go:", "rspec ", "got:", "DoesNotExist", "Improperly", "fault"),
)
_LABEL = r"\s*(?!\s)(?:[@\w/.-]{1,60}:[\w:-]{1,40}: +(?=[a-zA-Z(])|\[[a-z:-]{1,30}\] )??"
_SHELL = (
    r"(?:[^\s:]*(?:sh|env|sudo|timeout|make(?:\[\d+\])?|\(eval\)|\.sh)): ?.{0,200}"
    r"(?:not found|Permission denied|No such file or directory|[Ss]yntax error"
    r"|no matches found|no such file or directory|permission denied|parse error)"
    r"|.{0,200} is not recognized as (?:an internal|the name|a name)|\S*python[\d.]*(?:\.exe)?: "
    r"(?:No module named|can't open file)"
)
_EXCEPTION = (
    r"(?:E +|Caused by: |Uncaught |Unhandled exception\. |Exception in thread \S+ )?"
    r"(?:[\w$]+(?:\.|::))*(?:[A-Z]\w*)?(?:Error|Exception|DoesNotExist|ImproperlyConfigured)"
    r"(?: \[\w+\])?(?:: .|$)"
)
_DIAGNOSTIC = (
    r"\S+(?::\d+(?::\d+)?:?|\(\d+,\d+\):)(?: -)? (?:fatal )?error\b|\S+\.go:\d+:\d+: "
    r"|(?:error|fatal|fatal error|panic)(?:\[\w+\]| TS\d+)?: |thread '.*panicked at |CONFLICT \("
    r"|\S+:\d+:in .*\(\S*Error\)$|e: \S+\.kt|\d+:\d+ +error |Segmentation fault"
)
_TEST = (
    r"FAILED \S+(?:::| - )|ERROR \S+\.py|(?:FAIL|ERROR): \w+ \(|--- FAIL: |\(fail\) |not ok \d"
    r"|FAIL +\S.* > |● (?!Console)|[✕×✖] |test \S+ \.\.\. FAILED|rspec \S+:\d|Failed \S+ \["
    r"|\S.* > .* FAILED$|\[ERROR\] +\S+:\d|\S+::\S+ FAILED"
)
_NOT_LOADED = r"ERROR \S+\.py$|ERROR: .*_FailedTest"
# The line after a traceback's frames, since an exception may have any name.
_RAISED = r"\nTraceback \(most recent call last\):(?:\n [^\n]*)+\n([\w.]{1,99}(?:: [^\n]{0,300})?)"
_DETAIL = (
    r"E  +\S|(?:[Ee]xpected|Received|[Aa]ctual|got|left|right|Error|Failure/Error)[\w ]{0,12}: "
    r"|assertion\b|Assert\.\w+\(\) Failure|\S+_test\.go:\d+: "
)
_LOOSE = (
    r".*?(?:\b(?:[Ee]rror|ERROR|ERR!|[Ff]ailed|FAIL\w*|[Ff]atal|[Cc]annot|[Cc]ould not|denied)\b"
    r"|not found|No such|No rule)"
)
# Lines that follow every failure of a tool, whatever the cause.
_BANNER = (
    r"error: (?:could not compile|test failed|aborting due|script \S+ exited|Recipe )"
    r"|Error: (?:Process completed|Command failed|Exit code)|[✖×] (?:\d+ problems?|failing tests)"
    r"|npm (?:ERR!|error) (?:A complete log|code |path |command |Lifecycle|$)|Error: *$"
    r"|.*ELIFECYCLE|g?make(?:\[\d+\])?: \*\*\* \[|FAIL(?:$|\t)|FAILED \(|[=_!-]{3,} (?!FAIL:)"
    r"|.*ERROR +(?:task failed|run failed|command finished)|Exit code \d"
)
_TIERS = {
    "banner": _BANNER,
    "shell": _SHELL,
    "test": _TEST,
    "exception": _EXCEPTION,
    "diagnostic": _DIAGNOSTIC,
    "detail": _DETAIL,
}
_LINE = _LABEL + "(?:{})".format("|".join(f"(?P<{k}>{v})" for k, v in _TIERS.items()))
_CRASH = (
    r"\n(?:Traceback \(most recent call last\):|Node\.js v\d|goroutine \d+ \[running"
    r"|Exception in thread |Unhandled exception\.|npm (?:ERR!|error) |error: script \S+ exited"
    r"|g?make(?:\[\d+\])?: \*\*\* |fatal: |error(?:\[E\d+\]|: could not compile)"
    r"|\s?ELIFECYCLE|Found [1-9]\d* errors?\b|BUILD FAIL|Build FAILED|CONFLICT \("
    r"|ERROR: (?:file or|usage|Could)|curl: \(\d+\) )"
)
_COMPILER = r"\S+(?::\d+(?::\d+)?:?|\(\d+,\d+\):)(?: -)? (?:fatal )?error\b|\S+\.go:\d+:\d+: "

_ASSERTION = r"(?i)assert|expect|received|actual|\b(?:got|want|left|right)\b|[!=]=|^E  |_test\.go"
_PATH = r"(?<![\w.~@:/\\-])(?:[A-Za-z]:|\w{1,10}:/)?[\w.~@+-]*(?:[/\\]+[\w.~@+-]+)+"
_PLACE = r"(?<![\w./\\@-])[\w./\\@-]+\.[A-Za-z]\w{0,5}(?::\d+(?::\d+)?|\(\d+,\d+\))"
_VOLATILE = (
    r"\b(?:0x[0-9a-fA-F]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-f]*\d)[0-9a-f]{7,}\b"
    r"|\d{4}-\d\d-\d\d(?:[T ][\d:.,_]+Z?)?|\d\d?:\d\d:\d\d[.,\d]*|\d+(?:\.\d+){3}(?::\d+)?"
    r"|\d+(?:\.\d+)? ?(?:[mµnu]?s|sec|seconds?)\b|line \d+|\d{5,}|tmp\w{6,})"
)


def has_markers(text: str, *, compiles: bool) -> bool:
    """Whether an inspected text shows beyond doubt that a program failed."""
    if compiled(_CRASH).search(text) or shell_complains(text):
        return True
    return compiles and any(map(compiled(_COMPILER).match, lines_with(text, "error", ".go:")))


def shell_complains(text: str) -> bool:
    needles = (" found", "denied", "o such", " error", "recognized", "No module", "can't open")
    return any(map(compiled(_SHELL).match, lines_with(text, *needles)))


def describe(text: str, fallback: str) -> tuple[str, str]:
    """The error line and the signature of a failure. `fallback` serves if nothing was printed.

    The signature is that line without what varies, and a digest of the other specific lines: a run
    in which other tests fail, or the same test for another reason, is another failure.
    """
    candidates = lines_with(text, *_NEEDLES)
    pattern = compiled(_LINE)
    tiers: dict[str, list[str]] = {tier: [] for tier in (*_TIERS, "other")}
    for line in dict.fromkeys(candidates):
        found = pattern.match(line)
        tiers[(found and found.lastgroup) or "other"].append(line)
    # A traceback's last exception is the one that ended the program; a compiler's first error
    # is the cause of the rest.
    specific = [line for line in tiers["test"] if not compiled(_NOT_LOADED).match(line)]
    if "Traceback (" in text:
        specific += reversed(compiled(_RAISED).findall(text))
    specific += [*reversed(tiers["exception"]), *tiers["diagnostic"], *tiers["shell"]]
    if "-->" in text:
        specific += compiled(r"\n([A-Z]{1,5}\d{1,5} [^\n]{1,400})\n *--> ").findall(text)
    specific = list(dict.fromkeys(specific + tiers["test"] + tiers["detail"]))
    if "panicked at" in text:
        specific += compiled(r"panicked at [^\n]*:\n([^\n]{1,400})").findall(text)
    if not specific:
        # No known shape, so all that was said must agree.
        said = [line[:MAX_LINE] for line in text.split("\n") if line.strip()]
        banners = set(tiers["banner"])
        said = [line for line in said if line not in banners] or said or [fallback]
        loose = next(filter(compiled(_LOOSE).match, tiers["other"]), None)
        loose = loose or next(filter(compiled(_PLACE).match, said), said[-1])
        specific = [loose, *said]
    return identify(specific)


def identify(lines: list[str]) -> tuple[str, str]:
    """The error line and the signature of a failure that `lines` describe, the chief one first."""
    # Of very many lines, the number and both ends stand for all.
    number = len(lines) if len(lines) > MAX_DETAILS else 0
    if number:
        lines = lines[: MAX_DETAILS // 2] + lines[-MAX_DETAILS // 2 :]
    chief = one_line(mask(lines[0]), MAX_ERROR_LINE)
    others = sorted({_steady(line) for line in lines})
    digest = zlib.crc32("\n".join(others).encode("utf-8", "replace"), number)
    return chief, f"{_steady(chief)[:120]} #{digest:08x}"


def _steady(line: str) -> str:
    """`line` without what changes between two runs that fail in the same way."""
    compares = compiled(_ASSERTION).search(line)
    line = compiled(_PLACE).sub("", line)
    if "/" in line or "\\" in line:
        line = compiled(_PATH).sub(_last_part, line)
    line = compiled(_VOLATILE).sub("N", line)
    if not compares:  # in an assertion the values are the error
        line = compiled(r"(?<![\w\[])\d+(?:\.\d+)*").sub("N", line)
    return " ".join(line.split()).lstrip(": ")


def _last_part(path: re.Match[str]) -> str:
    """Reduce a path to its file's name, which tells errors apart where its folder does not."""
    parts = path[0].replace("\\", "/").split("/")
    scratch = not {"tmp", "Temp", "folders"}.isdisjoint(parts[:-1])
    return "" if scratch and any(c.isdigit() for c in parts[-1]) else parts[-1]
