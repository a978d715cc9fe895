"""What a new file brings with it, its folders and its `info/exclude` line, and their removal."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from te_core.documents import read
from te_core.model import Refusal
from te_core.ownership import checkouts
from te_core.ownership.journal import Exclusion, Holding, Journal
from te_core.safe_files import remove_leftovers, write_atomic

# A missing checkout may be on a drive that will be back, so it is remembered while there is room.
_ROOM = 500


def prepare(journal: Journal, holding: Holding) -> None:
    """Get ready to create a file. Everything is in the journal before it exists."""
    if is_abandoned(holding):
        raise Refusal(f"{holding.checkout} no longer exists.")
    path = Path(os.path.realpath(holding.path))
    holding.created = str(path)
    _note_folders(journal, path)
    place = checkouts.exclusion_for(path) if holding.checkout else None
    if place:
        with suppress(OSError, Refusal):  # the settings work without it
            _exclude(journal, path, *place)
    journal.save()


def sweep(journal: Journal) -> None:
    """Remove and forget whatever no file of ours needs any longer."""
    contents = journal.contents
    crowded = len(contents.holdings) > _ROOM
    contents.holdings = [
        holding
        for holding in contents.holdings
        if holding.claims and not (crowded and is_abandoned(holding))
    ]
    for exclusion in list(contents.exclusions):
        # A file that the user has since put their own settings in stays out of their commits.
        exclusion.hides = [path for path in exclusion.hides if os.path.lexists(path)]
        if not exclusion.hides:
            with suppress(OSError, Refusal):
                _include(exclusion)
                contents.exclusions.remove(exclusion)
    files = [holding.location for holding in contents.holdings]
    files += [exclusion.file for exclusion in contents.exclusions]
    for folder in sorted(contents.folders, key=len, reverse=True):
        if not any(file.startswith(folder + os.sep) for file in files):
            with suppress(OSError):  # it is gone, or holds something of the user's
                os.rmdir(folder)
            contents.folders.remove(folder)
    journal.save()


def is_abandoned(holding: Holding) -> bool:
    return holding.checkout is not None and not os.path.isdir(holding.checkout)


def _note_folders(journal: Journal, file: Path) -> None:
    known = journal.contents.folders
    known += [str(one) for one in file.parents if not one.exists() and str(one) not in known]


def _exclude(journal: Journal, path: Path, file: Path, pattern: str) -> None:
    content, line = read(file), os.fsencode(pattern)
    listed = line in (content or b"").splitlines()
    neighbours = [one for one in journal.contents.exclusions if one.file == str(file)]
    exclusion = next((one for one in neighbours if one.pattern == pattern), None)
    if exclusion is None:
        if listed:
            return  # the line is the user's
        created = content is None or any(one.created_file for one in neighbours)
        exclusion = Exclusion(file=str(file), pattern=pattern, created_file=created)
        journal.contents.exclusions.append(exclusion)
    if str(path) not in exclusion.hides:
        exclusion.hides.append(str(path))
    if not listed:
        _note_folders(journal, file)
        journal.save()
        remove_leftovers(file)
        mode = 0o644 if content is None else None
        write_atomic(file, checkouts.with_line(content or b"", line), mode)


def _include(exclusion: Exclusion) -> None:
    file = Path(exclusion.file)
    if checkouts.is_linked(file):
        return
    remove_leftovers(file)
    content = read(file)
    if content is None:
        return
    rest = checkouts.without_line(content, os.fsencode(exclusion.pattern))
    if not rest and exclusion.created_file:
        file.unlink()
    elif rest != content:
        write_atomic(file, rest)
