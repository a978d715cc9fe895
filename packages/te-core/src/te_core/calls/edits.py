"""Which of the files that a call wrote count as edits."""

from __future__ import annotations

from collections.abc import Collection

from te_core.calls.output import compiled
from te_core.shell import UNNAMED, Intent, Piece, is_absolute, restored_files, written_files

_LOG = r"\.(?:log|out|err|tmp|temp|bak|orig|rej|pid|swp|prof|cov|stdout|stderr)(?:\.\d+)?$"
_OUTSIDE = r"(?i)/(?:tmp|temp|var/folders|dev)/|^[$%]\{?(?:env:)?(?:tmp|temp)|^\$\(mktemp"
_INSIDE = r"(?:^|/)(?:\.?tmp|node_modules|__pycache__|\.git)/"
_CAPTURE = (
    r"(?i)(?:^|[/_.-])(?:out|output|log|results?|report|errors?|tmp|temp)\d*(?:[_-]\w+)?\.txt$"
)
_SOURCE = r"(?:\.[A-Za-z][\w-]*|(?:^|/)(?:[A-Z]\w*file|LICENSE|README)|(?:^|/)(?:bin|scripts)/\w+)$"


def is_scratch(path: str) -> bool:
    """Whether a path from `relative_path` is a log or a temporary file."""
    folders = _OUTSIDE if is_absolute(path) else _INSIDE
    return bool(compiled(_LOG).search(path) or compiled(folders).search(path))


def edits_of(piece: Piece, top: str, edited: Collection[str]) -> tuple[list[str], bool]:
    """The files that a piece edits, and whether it changes anything that a later run could read."""
    files = []
    changes = False
    captures = piece.intent in (Intent.TESTS, Intent.BUILD, Intent.PACKAGE)
    redirected = piece.program == "tee" or any(redirect.writes for redirect in piece.redirects)
    for path in () if captures else written_files(piece, top):
        path = path[-500:]
        if compiled(_LOG).search(path) or (redirected and compiled(_CAPTURE).search(path)):
            continue
        changes = True
        named = path != UNNAMED and "$" not in path and path != "{}"
        if named and not is_scratch(path) and (not redirected or compiled(_SOURCE).search(path)):
            files.append(path)
    for path in restored_files(piece, top):
        files += [f for f in edited if not path or f == path or f.startswith(path + "/")]
    return files, changes or bool(files)
