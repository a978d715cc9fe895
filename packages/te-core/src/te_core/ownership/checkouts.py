"""The care that a file inside a checkout takes: links, git's index and `info/exclude`."""

from __future__ import annotations

import os
import re
from pathlib import Path

from te_core.model import Environment, Refusal
from te_core.processes import run_git

_GIT_SECONDS = 10


class Tracked(Refusal):
    """Nothing may be added to the file. What is ours may still be taken out."""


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
    """Git is asked from there, so that a submodule answers for its own files."""
    real = Path(os.path.realpath(path))
    folder = next(parent for parent in real.parents if parent.is_dir())
    return folder, real.relative_to(folder).as_posix()


def _git(folder: Path, *arguments: str) -> str:
    """Git's output, which is empty outside a repository."""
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
