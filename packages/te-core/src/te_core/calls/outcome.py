"""Decide whether a shell command failed, and whether its check passed."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from te_core.calls.errors import has_markers, shell_complains
from te_core.calls.output import MAX_LINE, inspected, summarise
from te_core.model import Call
from te_core.shell import Ecosystem, Intent, Role, SimpleCommand, printed_files, role, written_files
from te_core.text import compiled

_BROKEN_PIPE = 141
_CHECKS_PENDING = 8
_BROAD_SCRIPTS = ("verify", "validate", "check", "ci", "all", "coverage")


@frozen
class Outcome:
    failed: bool
    passed: bool | None = None


def checks_in(call: Call, cmds: Sequence[SimpleCommand]) -> list[int]:
    """The positions of the commands that are checks.

    Whether `npm run verify` or `gradle build` runs tests is the project's choice, and only the
    output tells.
    """
    checks = [at for at, cmd in enumerate(cmds) if cmd.is_check]
    broad = [
        at
        for at, cmd in enumerate(cmds)
        if cmd.subcommand in _BROAD_SCRIPTS or cmd.ecosystem is Ecosystem.JVM
    ]
    if checks or not broad or _shows_stored_text(cmds, [role(cmd) for cmd in cmds]):
        return checks
    return broad if summarise(inspected(call.output)).ran else []


def judge(call: Call, cmds: Sequence[SimpleCommand], checks: Sequence[int]) -> Outcome:
    roles = [role(cmd) for cmd in cmds]
    running = [at for at, kind in enumerate(roles) if kind is Role.RUN]
    bad = call.is_error if call.exit_code is None else call.exit_code != 0
    shown = _status_shown(cmds)
    if call.exit_code == 0 and all(shown[at] for at in running):
        return Outcome(False, True if checks else None)
    if not bad and not running and (call.exit_code == 0 or len(call.output) > MAX_LINE):
        return Outcome(False)
    text = inspected(call.output)
    verdict = summarise(text).passed if checks else None
    stored = _shows_stored_text(cmds, roles)
    if verdict is False and stored and not summarise(text).ran:
        verdict = None  # a bare `FAIL` may well be a line of the file that was read
    if bad and not _is_an_answer(call, cmds, roles, text):
        if not checks:
            return Outcome(True)
        last = checks[-1] == len(cmds) - 1
        # Where something else may have failed, the runner's own word stands.
        if verdict is not None and not last:
            return Outcome(True, verdict)
        hidden = not shown[checks[-1]] and not has_markers(text, compiles=True)
        return Outcome(True, None if hidden else False)
    if call.exit_code == 0 and checks and all(shown[at] for at in checks):
        verdict = True
    if verdict is not None:
        return Outcome(not verdict, verdict)
    if stored:
        # Only a complaint that is all there is can be told from the text that was read.
        return Outcome(call.exit_code is None and _only_a_complaint(cmds, text))
    compiles = any(cmds[at].intent in (Intent.BUILD, Intent.TESTS) for at in running)
    failed = has_markers(text, compiles=compiles) if running else _only_a_complaint(cmds, text)
    return Outcome(failed, False if failed and checks else None)


def _status_shown(cmds: Sequence[SimpleCommand]) -> list[bool]:
    """For each command, whether its failure would be the whole command's."""
    shown = [True] * len(cmds)
    for at in range(len(cmds) - 2, -1, -1):
        cmd, following = cmds[at], cmds[at + 1]
        if following.operator == "&&" or (following.operator == "|" and cmd.pipefail):
            shown[at] = shown[at + 1]
        else:
            shown[at] = following.operator == ";" and cmd.errexit
    return [
        visible and not (cmd.tested or cmd.background or (cmd.looped and not cmd.errexit))
        for visible, cmd in zip(shown, cmds, strict=True)
    ]


def _is_an_answer(
    call: Call, cmds: Sequence[SimpleCommand], roles: Sequence[Role], text: str
) -> bool:
    """Whether a status other than 0 only says "no match", "they differ" or "not yet"."""
    if call.exit_code == _BROKEN_PIPE:
        return any(cmd.program == "head" for cmd in cmds)
    if call.exit_code == _CHECKS_PENDING and any(
        p.words[:3] == ("gh", "pr", "checks") for p in cmds
    ):
        return True
    # `xargs` turns a 1 into 123.
    if call.exit_code not in (None, 1, 123) or _complaint(cmds, text):
        return False
    for cmd, kind in zip(reversed(cmds), reversed(roles), strict=True):
        compares = cmd.program in ("diff", "cmp") or cmd.subcommand == "diff"
        if (kind is Role.SEARCH or compares) and "--check" not in cmd.arguments:
            return _alone_in_question(cmds, roles, cmd, text)
        piped = cmd.operator == "|" and cmd.pipefail
        if kind in (Role.RUN, Role.WRITE) or not (cmd.operator == "&&" or piped):
            break
    return False


def _alone_in_question(
    cmds: Sequence[SimpleCommand], roles: Sequence[Role], search: SimpleCommand, text: str
) -> bool:
    """Whether a failing status can only be the search's.

    In `build && grep x`, the status is the search's only if the build shows no failure.
    """
    shown = _status_shown(cmds)
    rivals = any(kind is Role.RUN and visible for kind, visible in zip(roles, shown, strict=True))
    if not rivals or search.operator not in ("&&", "|"):
        return True
    return not compiled(r"(?i)error|fail").search(text)


def _complaint(cmds: Sequence[SimpleCommand], text: str) -> bool:
    """Whether the shell, or one of the command's programs in its own name, reports an error."""
    own = any(f"\n{p.program}: " in text for p in cmds if p.program not in ("", "which", "type"))
    return own or "\nfatal: " in text or "\ncd:" in text or shell_complains(text)


def _only_a_complaint(cmds: Sequence[SimpleCommand], text: str) -> bool:
    return text.strip().count("\n") == 0 and _complaint(cmds, text)


def _shows_stored_text(cmds: Sequence[SimpleCommand], roles: Sequence[Role]) -> bool:
    """Whether the output may hold text that was read or searched, and not made by this run."""
    logs: set[str] = set()
    for cmd, kind in zip(cmds, roles, strict=True):
        if kind is Role.RUN or cmd.program == "tee":
            logs.update(written_files(cmd))
        elif kind in (Role.READ, Role.SEARCH) and cmd.operator != "|":
            files = printed_files(cmd)
            if not files or not logs.issuperset(files):
                return True
        elif cmd.program in ("echo", "printf") and has_markers(
            inspected(" ".join(cmd.arguments)), compiles=True
        ):
            return True
    return False
