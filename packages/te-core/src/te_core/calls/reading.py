"""Read one call: what it edited, whether it ran a check, and how it ended."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from attrs import frozen

from te_core.calls.environment import cd_failed
from te_core.calls.errors import MAX_DETAILS, describe, identify
from te_core.calls.outcome import checks_in, judge
from te_core.calls.output import MAX_LINE, inspected, summarise
from te_core.model import Call, ToolKind
from te_core.shell import (
    UNNAMED,
    Intent,
    SimpleCommand,
    is_absolute,
    parse,
    polls,
    relative_path,
    restored_files,
    written_files,
)
from te_core.text import compiled

_LOG = r"\.(?:log|out|err|tmp|temp|bak|orig|rej|pid|swp|prof|cov|stdout|stderr)(?:\.\d+)?$"
_OUTSIDE = r"(?i)/(?:tmp|temp|var/folders|dev)/|^[$%]\{?(?:env:)?(?:tmp|temp)|^\$\(mktemp"
_INSIDE = r"(?:^|/)(?:\.?tmp|node_modules|__pycache__|\.git)/"
_CAPTURE = (
    r"(?i)(?:^|[/_.-])(?:out|output|log|results?|report|errors?|tmp|temp)\d*(?:[_-]\w+)?\.txt$"
)
_SOURCE = r"(?:\.[A-Za-z][\w-]*|(?:^|/)(?:[A-Z]\w*file|LICENSE|README)|(?:^|/)(?:bin|scripts)/\w+)$"


@frozen(kw_only=True)
class Reading:
    """What one finished call did, and how it ended."""

    edits: tuple[str, ...] = ()
    """The files that it did change, relative to the top. Logs and temporary files are left out."""
    changed: bool = False
    """It edited something, if only a temporary script or files that it does not name."""
    check: bool = False
    """It ran tests, or tried to."""
    passed: bool | None = None
    """The check's result. None without a check, or where nothing shows how it went."""
    edited_after_check: bool = False
    """The order was `test; edit`, so that the check says nothing about the files as they are."""
    failed: bool = False
    error_line: str = ""
    """The most specific line of a failure: one line of at most 200 characters, secrets masked."""
    signature: str = ""
    """Equal for failures that are the same, and empty unless it failed. It holds no secret."""
    polling: bool = False
    """It waits for something or asks how that is getting on, so repeating it is no loop."""
    pieces: tuple[SimpleCommand, ...] = ()
    """The simple commands of a shell call."""
    """A shell call's command. Nothing in these is masked."""


def read_call(call: Call, top: str = "", edited: Collection[str] = ()) -> Reading:
    """Read a call made in the checkout at `top`, in a turn that has so far edited `edited`."""
    if call.kind is ToolKind.SHELL or (call.kind is ToolKind.POLL and call.command):
        return _shell(call, top, edited)
    if call.refused or call.running:
        return Reading(polling=call.kind is ToolKind.POLL)
    if call.kind is ToolKind.POLL:
        return _finished_process(call)
    paths = tuple(dict.fromkeys(relative_path(path, top, call.cwd) for path in call.paths))
    if call.is_error:
        return _tool_error(call, paths)
    if call.kind is ToolKind.EDIT:
        return Reading(edits=tuple(path for path in paths if not is_scratch(path)), changed=True)
    return Reading()


def ended_green(readings: Iterable[Reading]) -> bool:
    """Whether a turn made a call, and its last check, if later than its last edit, did not fail.

    That the turn stopped by itself and drew no notice is for the caller to know.
    """
    called = red = False
    for reading in readings:
        called = True
        if reading.check and not reading.edited_after_check:
            red = reading.passed is False
        elif reading.edits:
            red = False
    return called and not red


def _shell(call: Call, top: str, edited: Collection[str]) -> Reading:
    cmds = parse(call.command, top, call.cwd)
    polling = call.kind is ToolKind.POLL or polls(cmds)
    if call.refused or call.running:
        return Reading(polling=polling, pieces=cmds)
    checks = checks_in(call, cmds)
    last_check = max(checks, default=-1)
    outcome = judge(call, cmds, checks)
    done = cmds
    if call.kind is ToolKind.POLL or (outcome.failed and cd_failed(call.output)):
        done = ()
    elif outcome.failed and last_check < len(cmds) - 1 and (call.exit_code or call.is_error):
        done = cmds[:-1]  # the last command failed, or never ran
    edits: list[str] = []
    changed = after_check = False
    for at, cmd in enumerate(done):
        if at > last_check >= 0 and outcome.passed is False and cmd.operator == "&&":
            break
        files, changes = edits_of(cmd, top, (*edited, *edits) if cmd.program == "git" else ())
        edits += files
        changed = changed or changes
        after_check = after_check or (bool(files) and at > last_check >= 0)
    line = signature = ""
    if outcome.failed:
        status = "failed" if call.exit_code is None else f"exit status {call.exit_code}"
        line, signature = describe(inspected(call.output), f"{status}: {call.command[:MAX_LINE]}")
    return Reading(
        edits=tuple(dict.fromkeys(edits)),
        changed=changed,
        check=last_check >= 0,
        passed=outcome.passed,
        edited_after_check=after_check,
        failed=outcome.failed,
        error_line=line,
        signature=signature,
        polling=polling,
        pieces=cmds,
    )


def _finished_process(call: Call) -> Reading:
    """Read a poll that does not say what was run. With an exit status, a summary shows a check."""
    text = inspected(call.output)
    verdict = None if call.exit_code is None else summarise(text).passed
    failed = call.is_error or bool(call.exit_code) or verdict is False
    line, signature = describe(text, f"{call.tool} failed") if failed else ("", "")
    return Reading(
        check=verdict is not None,
        passed=None if verdict is None else not failed,
        failed=failed,
        error_line=line,
        signature=signature,
        polling=True,
    )


def _tool_error(call: Call, paths: tuple[str, ...]) -> Reading:
    text = compiled(r"</?\w*error>").sub("", inspected(call.output))
    lines = [line[:MAX_LINE] for line in text.split("\n") if line.strip()][:MAX_DETAILS]
    lines = lines or [f"{call.tool} failed"]
    if call.kind is ToolKind.SEARCH and compiled(r"(?i)\s*no (?:match|files|results)").match(
        lines[0]
    ):
        return Reading()
    if len(lines) > 1 and lines[0].rstrip().endswith(":"):
        lines[:2] = [f"{lines[0]} {lines[1]}"]
    # A tool words its errors alike for every file, so the file is part of the error.
    line, signature = identify([*lines, *paths])
    return Reading(failed=True, error_line=line, signature=signature)


def is_scratch(path: str) -> bool:
    """Whether a path from `relative_path` is a log or a temporary file."""
    folders = _OUTSIDE if is_absolute(path) else _INSIDE
    return bool(compiled(_LOG).search(path) or compiled(folders).search(path))


def edits_of(cmd: SimpleCommand, top: str, edited: Collection[str]) -> tuple[list[str], bool]:
    """The files that a command edits, and whether it changes anything that a later run reads."""
    files = []
    changes = False
    captures = cmd.intent in (Intent.TESTS, Intent.BUILD, Intent.PACKAGE)
    redirected = cmd.program == "tee" or any(redirect.writes for redirect in cmd.redirects)
    for path in () if captures else written_files(cmd, top):
        path = path[-500:]
        if compiled(_LOG).search(path) or (redirected and compiled(_CAPTURE).search(path)):
            continue
        changes = True
        named = path != UNNAMED and "$" not in path and path != "{}"
        if named and not is_scratch(path) and (not redirected or compiled(_SOURCE).search(path)):
            files.append(path)
    for path in restored_files(cmd, top):
        files += [f for f in edited if not path or f == path or f.startswith(path + "/")]
    return files, changes or bool(files)
