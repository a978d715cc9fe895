"""Write and remove files that are wholly ours, such as a skill."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from te_core import safe_files
from te_core.documents import read
from te_core.model import Refusal
from te_core.ownership import checkouts
from te_core.ownership.journal import Claim, Journal, OwnedFile


def check(path: Path, text: str, checkout: Path | None) -> None:
    """Refuse now what `write` could not do, so that a set of files is not left half written."""
    if checkout:
        checkouts.refuse_links(path, checkout)
    content = read(path)
    safe_files.check_own_file(path, text, content)
    if checkout and content != text.encode():
        checkouts.refuse_tracked(path)


def write(journal: Journal, holding: OwnedFile, claim: Claim, text: str) -> None:
    path = Path(holding.path)
    if claim not in holding.claims:
        holding.claims.append(claim)
    if not path.exists():
        checkouts.prepare(journal, holding)
    journal.save()
    safe_files.remove_leftovers(path)
    safe_files.write_own_file(path, text, 0o755 if text.startswith("#!") else 0o644)


def give_up(holding: OwnedFile, picks: Callable[[Claim], bool]) -> None:
    """Drop claims, and the file with the last of them, unless it has become somebody else's."""
    path = Path(holding.path)
    staying = [claim for claim in holding.claims if not picks(claim)]
    if not staying and _is_in_reach(holding):
        safe_files.remove_leftovers(path)
        safe_files.remove_own_file(path)
    holding.claims = staying


def _is_in_reach(holding: OwnedFile) -> bool:
    try:
        if holding.checkout:
            checkouts.refuse_links(Path(holding.path), Path(holding.checkout))
    except Refusal:
        return False
    return True
