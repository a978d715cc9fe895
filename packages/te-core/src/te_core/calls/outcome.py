"""Deciding whether a shell command failed, and whether its check passed."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from te_core.calls.errors import has_markers, shell_complains
from te_core.calls.output import MAX_LINE, compiled, inspected
from te_core.calls.summaries import summarise
from te_core.model import Call
from te_core.shell import Ecosystem, Intent, Piece, Role, printed_files, role, written_files

_BROKEN_PIPE = 141
_CHECKS_PENDING = 8
_BROAD_SCRIPTS = ("verify", "validate", "check", "ci", "all", "coverage")


@frozen
class Outcome:
    failed: bool
    passed: bool | None = None


def checks_in(call: Call, pieces: Sequence[Piece]) -> list[int]:
    """The positions of the pieces that are checks.

    Whether `npm run verify` or `gradle build` runs tests is the project's choice, and only the
    output tells.
    """
    checks = [at for at, piece in enumerate(pieces) if piece.is_check]
    broad = [
        at
        for at, piece in enumerate(pieces)
        if piece.subcommand in _BROAD_SCRIPTS or piece.ecosystem is Ecosystem.JVM
    ]
    if checks or not broad or _shows_stored_text(pieces, [role(piece) for piece in pieces]):
        return checks
    return broad if summarise(inspected(call.output)).ran else []


def judge(call: Call, pieces: Sequence[Piece], checks: Sequence[int]) -> Outcome:
    roles = [role(piece) for piece in pieces]
    running = [at for at, kind in enumerate(roles) if kind is Role.RUN]
    bad = call.is_error if call.exit_code is None else call.exit_code != 0
    shown = _status_shown(pieces)
    if call.exit_code == 0 and all(shown[at] for at in running):
        return Outcome(False, True if checks else None)
    if not bad and not running and (call.exit_code == 0 or len(call.output) > MAX_LINE):
        return Outcome(False)
    text = inspected(call.output)
    verdict = summarise(text).passed if checks else None
    stored = _shows_stored_text(pieces, roles)
    if verdict is False and stored and not summarise(text).ran:
        verdict = None  # a bare `FAIL` may well be a line of the file that was read
    if bad and not _is_an_answer(call, pieces, roles, text):
        if not checks:
            return Outcome(True)
        last = checks[-1] == len(pieces) - 1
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
        return Outcome(call.exit_code is None and _only_a_complaint(pieces, text))
    compiles = any(pieces[at].intent in (Intent.BUILD, Intent.TESTS) for at in running)
    failed = has_markers(text, compiles=compiles) if running else _only_a_complaint(pieces, text)
    return Outcome(failed, False if failed and checks else None)


def _status_shown(pieces: Sequence[Piece]) -> list[bool]:
    """For each piece, whether its failure would be the whole command's."""
    shown = [True] * len(pieces)
    for at in range(len(pieces) - 2, -1, -1):
        piece, following = pieces[at], pieces[at + 1]
        if following.operator == "&&" or (following.operator == "|" and piece.pipefail):
            shown[at] = shown[at + 1]
        else:
            shown[at] = following.operator == ";" and piece.errexit
    return [
        visible and not (piece.tested or piece.background or (piece.looped and not piece.errexit))
        for visible, piece in zip(shown, pieces, strict=True)
    ]


def _is_an_answer(call: Call, pieces: Sequence[Piece], roles: Sequence[Role], text: str) -> bool:
    """Whether a status other than 0 only says "no match", "they differ" or "not yet"."""
    if call.exit_code == _BROKEN_PIPE:
        return any(piece.program == "head" for piece in pieces)
    if call.exit_code == _CHECKS_PENDING and any(
        p.words[:3] == ("gh", "pr", "checks") for p in pieces
    ):
        return True
    # `xargs` turns a 1 into 123.
    if call.exit_code not in (None, 1, 123) or _complaint(pieces, text):
        return False
    for piece, kind in zip(reversed(pieces), reversed(roles), strict=True):
        compares = piece.program in ("diff", "cmp") or piece.subcommand == "diff"
        if (kind is Role.SEARCH or compares) and "--check" not in piece.arguments:
            return _alone_in_question(pieces, roles, piece, text)
        piped = piece.operator == "|" and piece.pipefail
        if kind in (Role.RUN, Role.WRITE) or not (piece.operator == "&&" or piped):
            break
    return False


def _alone_in_question(
    pieces: Sequence[Piece], roles: Sequence[Role], search: Piece, text: str
) -> bool:
    """In `build && grep x`, the status is the search's only if the build shows no failure."""
    shown = _status_shown(pieces)
    rivals = any(kind is Role.RUN and visible for kind, visible in zip(roles, shown, strict=True))
    if not rivals or search.operator not in ("&&", "|"):
        return True
    return not compiled(r"(?i)error|fail").search(text)


def _complaint(pieces: Sequence[Piece], text: str) -> bool:
    """Whether the shell, or one of the command's programs in its own name, reports an error."""
    own = any(f"\n{p.program}: " in text for p in pieces if p.program not in ("", "which", "type"))
    return own or "\nfatal: " in text or "\ncd:" in text or shell_complains(text)


def _only_a_complaint(pieces: Sequence[Piece], text: str) -> bool:
    return text.strip().count("\n") == 0 and _complaint(pieces, text)


def _shows_stored_text(pieces: Sequence[Piece], roles: Sequence[Role]) -> bool:
    """Whether the output may hold text that was read or searched, and not made by this run."""
    logs: set[str] = set()
    for piece, kind in zip(pieces, roles, strict=True):
        if kind is Role.RUN or piece.program == "tee":
            logs.update(written_files(piece))
        elif kind in (Role.READ, Role.SEARCH) and piece.operator != "|":
            files = printed_files(piece)
            if not files or not logs.issuperset(files):
                return True
        elif piece.program in ("echo", "printf") and has_markers(
            inspected(" ".join(piece.arguments)), compiles=True
        ):
            return True
    return False
