"""Guard files in a checkout against links and git, and clear up what creating one needed.

A new file can bring folders with it, and a line in `info/exclude`.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from te_core.documents import read
from te_core.model import Environment, Refusal
from te_core.ownership.journal import Exclusion, Journal, OwnedFile
from te_core.processes import run_git
from te_core.safe_files import remove_leftovers, write_atomic

_GIT_SECONDS = 10
# A missing checkout may be on a drive that will be back, so it is remembered while there is room.
_ROOM = 500


class Tracked(Refusal):
    """Git may track the file, so nothing may be added. What is ours may still be taken out."""


def refuse_links(path: Path, checkout: Path) -> None:
    if path.is_symlink():
        raise Refusal(f"{path} is a symbolic link, so it is left alone.")
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(checkout)):
        raise Refusal(f"{path} lies outside {checkout}, or behind a symbolic link that leaves it.")


def refuse_tracked(path: Path) -> None:
    folder, name = _nearest_folder(path)
    # On macOS and Windows a name in another case is the same file.
    if _git(folder, "ls-files", "-z", "--", f":(literal,icase){name}"):
        raise Tracked(f"{path} is tracked by git, so a change to it would reach other people.")


def exclusion_for(path: Path) -> tuple[Path, str] | None:
    """The `info/exclude` that can hide `path`, and the line that does."""
    folder, name = _nearest_folder(path)
    lines = _git(folder, "rev-parse", "--git-common-dir", "--show-prefix").split("\n")
    if len(lines) != 3 or "\n" in name:  # no repository, or a name that fits on no line
        return None
    common, prefix, _ = lines
    file = folder / common / "info" / "exclude"
    if is_linked(file):
        return None
    return Path(os.path.realpath(file)), "/" + re.sub(r"[\\*?\[]| $", r"\\\g<0>", prefix + name)


def is_linked(exclude: Path) -> bool:
    """Whether `.git`, `info` or `exclude` is a symlink."""
    return any(part.is_symlink() for part in (exclude, exclude.parent, exclude.parent.parent))


def with_line(content: bytes, line: bytes) -> bytes:
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    if content and not content.endswith(b"\n"):
        return content + newline + line
    return content + line + newline


def without_line(content: bytes, line: bytes) -> bytes:
    lines = content.splitlines(keepends=True)
    for index, found in enumerate(lines):
        if found.rstrip(b"\r\n") == line:
            rest = b"".join(lines[:index] + lines[index + 1 :])
            return rest.removesuffix(b"\n").removesuffix(b"\r") if found == line else rest
    return content


def _nearest_folder(path: Path) -> tuple[Path, str]:
    """The nearest folder that exists. Git is asked there, so a submodule answers for its files."""
    real = Path(os.path.realpath(path))
    folder = next(parent for parent in real.parents if parent.is_dir())
    return folder, real.relative_to(folder).as_posix()


def _git(folder: Path, *arguments: str) -> str:
    """Git's output, which is empty outside a repository and among git's own hooks."""
    if folder.name == ".git" or folder.parts[-2:] == (".git", "hooks"):
        return ""
    if not any(os.path.lexists(parent / ".git") for parent in (folder, *folder.parents)):
        return ""
    # Only the program's place and the user's git configuration come from this process.
    path = os.pathsep.join((os.environ.get("PATH", ""), os.defpath))
    env = Environment({**os.environ, "PATH": path}, folder)
    cannot = f"Cannot tell which files git tracks in {folder}"
    try:
        done = run_git(env, folder, *arguments, timeout=_GIT_SECONDS, errors="surrogateescape")
    except (Refusal, OSError) as error:
        raise Tracked(f"{cannot}: {error}.") from error
    complaint = done.stderr.partition("\n")[0]
    if done.exit_code != 0 and "not a git repository" not in complaint:
        raise Tracked(f"{cannot}: {complaint or 'git failed, or took too long.'}")
    return done.stdout


def prepare(journal: Journal, holding: OwnedFile) -> None:
    """Get ready to create a file. Everything is in the journal before it exists."""
    if is_abandoned(holding):
        raise Refusal(f"{holding.checkout} no longer exists.")
    path = Path(os.path.realpath(holding.path))
    holding.created = str(path)
    _note_folders(journal, path)
    place = exclusion_for(path) if holding.checkout else None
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


def is_abandoned(holding: OwnedFile) -> bool:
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
        write_atomic(file, with_line(content or b"", line), mode)


def _include(exclusion: Exclusion) -> None:
    file = Path(exclusion.file)
    if is_linked(file):
        return
    remove_leftovers(file)
    content = read(file)
    if content is None:
        return
    rest = without_line(content, os.fsencode(exclusion.pattern))
    if not rest and exclusion.created_file:
        file.unlink()
    elif rest != content:
        write_atomic(file, rest)
