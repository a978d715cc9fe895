"""Keep each checkout's part of the journal in the checkout too, where it follows a move or a copy.

This receipt lies in the git folder, which no clone carries. Its paths are relative. Where it and
the journal differ it is right, since another state root may have been at work in between.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

from attrs import evolve

from te_core import documents, repos, safe_files
from te_core.documents import values
from te_core.model import Refusal
from te_core.ownership import checkouts
from te_core.ownership.journal import VERSION, Contents, Journal, OwnedFile, decode, encode

NAME = ".tokeneconomizer-entries.json"
# Nobody types this many of our entries by chance, with none missing.
_TELLING_ENTRIES = 3


class ReceiptedJournal(Journal):
    """A journal that takes in the receipts of the checkouts that it visits, and rewrites them."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._visited: set[Path] = set()

    def visit(self, folder: Path | str) -> None:
        checkout = Path(os.path.realpath(folder))
        if checkout in self._visited or not os.path.isdir(checkout):
            return
        self._visited.add(checkout)
        receipt = _read(checkout)
        for holding in self._holdings(checkout):
            # Without a receipt it is another checkout by now, or has been cleared, or lost `.git`.
            is_untouched = holding.kind == "whole" or holding.stamp == _stamp(holding)
            if holding.stamp is not None and (receipt or not is_untouched):
                holding.claims, holding.stamp = [], None
        found = receipt or self._recognised(checkout)
        arrived = [one.claims for one in found.holdings if not self.find(Path(one.path))]
        for holding in self.contents.holdings:
            if holding.claims in arrived and checkouts.is_abandoned(holding):
                holding.claims = []  # this is where it went
        self.take_in(found)

    def visit_all(self) -> None:
        for checkout in {one.checkout for one in self.contents.holdings if one.checkout}:
            self.visit(checkout)
        early = self._early_parts()
        self.contents.lost = {
            origin: early[origin] for origin in early if not os.path.isdir(origin)
        }

    def save(self) -> None:
        """Whenever the writer is killed, the journal names each checkout that has a receipt."""
        parts = {checkout: _part(self.contents, checkout) for checkout in self._visited}
        for checkout, part in sorted(parts.items(), key=lambda pair: bool(pair[1].holdings)):
            if part.holdings:
                super().save()
            is_written = _write(checkout, part)
            for holding in self._holdings(checkout):
                holding.stamp = _stamp(holding) if is_written and holding.claims else None
        super().save()

    def _holdings(self, checkout: Path) -> list[OwnedFile]:
        return [one for one in self.contents.holdings if one.checkout == str(checkout)]

    def _early_parts(self) -> dict[str, Contents]:
        early = [one for one in self.contents.holdings if one.is_early and one.claims]
        contents = evolve(self.contents, holdings=early)
        origins = sorted({one.checkout for one in early if one.checkout})
        return {origin: _part(contents, Path(origin)) for origin in origins} | self.contents.lost

    def _recognised(self, checkout: Path) -> Contents:
        """What was written before there were receipts, in a place that this checkout came from."""
        for origin, part in self._early_parts().items():
            found = _placed(part, checkout)
            found.holdings = [one for one in found.holdings if _came(one, Path(origin), found)]
            if found.holdings and (origin != str(checkout) or origin in self.contents.lost):
                self.contents.lost.pop(origin, None)
                return found
        return Contents(version=VERSION, holdings=[])


def _came(holding: OwnedFile, origin: Path, found: Contents) -> bool:
    """Whether a file holds all of our entries, with two more signs that it is the one we wrote."""
    path = Path(holding.path)
    try:
        if holding.kind == "whole":
            is_whole = is_telling = safe_files.is_ours(documents.read(path) or b"")
        else:
            data = documents.load(path, holding.kind)
            is_whole = all(values.copies(data, claim.entry) for claim in holding.claims)
            is_telling = len(holding.claims) >= _TELLING_ENTRIES
        is_hidden = any(
            os.fsencode(one.pattern) in (documents.read(Path(one.file)) or b"").splitlines()
            for one in found.exclusions
            if holding.path in one.hides
        )
    except (Refusal, OSError):
        return False
    return is_whole and is_telling + is_hidden + (not os.path.isdir(origin)) >= 2


def _stamp(holding: OwnedFile) -> int:
    try:
        return os.stat(holding.path).st_mtime_ns
    except OSError:
        return 0


def _places(checkout: Path) -> list[Path]:
    """Where its receipt belongs, and where one from before `git init` would be."""
    folders = (repos.git_folder(checkout), checkout)
    return [path for folder in folders if folder and not (path := folder / NAME).is_symlink()]


def _read(checkout: Path) -> Contents | None:
    for path in _places(checkout):
        with suppress(Refusal, OSError):
            if (content := documents.read(path)) is not None:
                if path.parent == checkout:
                    # Anybody can commit one that calls the user's deny rules ours.
                    checkouts.refuse_tracked(path)
                return _placed(decode(content, path), checkout)
    return None


def _write(checkout: Path, part: Contents) -> bool:
    """Returns False if there can be no receipt. One that is out of date is never left standing."""
    places = _places(checkout)
    if not places or not os.path.isdir(checkout):
        return False
    path, content = places[0], encode(part) if part.holdings else None
    safe_files.remove_leftovers(path)
    try:
        if content is None:
            _remove(path, checkout)
        elif content != documents.read(path):
            safe_files.write_atomic(path, content)
    except (OSError, Refusal):
        if os.path.lexists(path):
            raise
        return False
    for former in places[1:]:
        _remove(former, checkout)
    return True


def _remove(path: Path, checkout: Path) -> None:
    with suppress(checkouts.Tracked):
        if path.exists():
            if path.parent == checkout:
                checkouts.refuse_tracked(path)
            path.unlink()


def _part(contents: Contents, checkout: Path) -> Contents:
    """What concerns one checkout, with relative paths."""

    def relative(path: str) -> str | None:
        is_inside = Path(path).is_relative_to(checkout)
        return Path(path).relative_to(checkout).as_posix() if is_inside else None

    held = [one for one in contents.holdings if one.checkout == str(checkout) and one.claims]
    return _converted(evolve(contents, holdings=held), relative, None, "")


def _placed(part: Contents, checkout: Path) -> Contents:
    """The reverse. No path that it returns leads out of the checkout, but that of `exclude`."""

    def absolute(name: str) -> str | None:
        path = os.path.normpath(checkout / name)
        return path if checkout in Path(path).parents else None

    shared = repos.shared_git_folder(checkout)
    if shared is None:
        part = evolve(part, exclusions=[])
    return _converted(part, absolute, str(checkout), str(shared and shared / "info" / "exclude"))


def _converted(
    contents: Contents, convert: Callable[[str], str | None], checkout: str | None, exclude: str
) -> Contents:
    def each(paths: list[str]) -> list[str]:
        return [new for path in paths if (new := convert(path))]

    holdings = [
        evolve(
            deepcopy(one),
            path=path,
            location=path,
            checkout=checkout,
            created=path if one.created == one.location else None,
            stamp=None,
            is_early=False,
        )
        for one in contents.holdings
        if (path := convert(one.location))
    ]
    exclusions = [
        evolve(one, file=exclude, hides=hides)
        for one in contents.exclusions
        if (hides := each(one.hides))
    ]
    folders = each(contents.folders)
    return Contents(version=VERSION, holdings=holdings, folders=folders, exclusions=exclusions)
