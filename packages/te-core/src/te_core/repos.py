"""Identify the repository that a folder belongs to, by reading files only: hooks call this."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Mapping
from enum import Enum
from pathlib import Path

from attrs import frozen

from te_core.model import Environment
from te_core.secrets import mask

_SECTION = re.compile(r'\[\s*remote\s+"(.*)"\s*\]', re.IGNORECASE)
_URL_KEY = re.compile(r'url\s*=\s*(?:"([^"]*)"|([^#;]*))', re.IGNORECASE)


class Basis(str, Enum):
    REMOTE = "remote"
    VARIABLE = "variable"
    GIT_PATH = "path"
    DIRECTORY = "directory"


@frozen
class Repository:
    key: str
    label: str
    identity: str
    basis: Basis
    checkout: Path
    """The working copy at hand. Others of the same repository share the key."""

    @property
    def how(self) -> str:
        return {
            Basis.REMOTE: f"its remote {self.identity}",
            Basis.VARIABLE: f"TOKENECONOMIZER_REPO ({self.identity})",
            Basis.GIT_PATH: "its path (a git repository with no remote)",
            Basis.DIRECTORY: "its path (a plain directory, not a git repository)",
        }[self.basis]


def identify(directory: Path, env: Environment) -> Repository:
    directory = Path(os.path.realpath(directory))
    checkout, common = _find_checkout(directory, env) or (directory, None)
    for basis, url in (
        (Basis.REMOTE, _remote_url(common) if common else ""),
        (Basis.VARIABLE, env.get("TOKENECONOMIZER_REPO")),
    ):
        if found := of_remote(url, checkout, basis):
            return found
    main = checkout if common is None else common.parent if common.name == ".git" else common
    basis = Basis.GIT_PATH if common else Basis.DIRECTORY
    return Repository(_key(main.as_posix()), main.name or str(main), str(main), basis, checkout)


def of_remote(url: str, checkout: Path, basis: Basis = Basis.REMOTE) -> Repository | None:
    if not (identity := url and normalise_url(url)):
        return None
    return Repository(_key(identity), "/".join(identity.split("/")[-2:]), identity, basis, checkout)


def told_apart(labels: Mapping[str, str]) -> dict[str, str]:
    """Labels by key. Repositories that share a label go by their keys."""
    uses = Counter(labels.values())
    return {key: label if uses[label] == 1 else key for key, label in labels.items()}


def main_checkout(checkout: Path) -> Path:
    """The working copy that `checkout` is a linked worktree of, or else `checkout` itself."""
    git_dir = git_folder(checkout)
    shared = _read(git_dir / "commondir").strip() if git_dir else ""
    common = Path(os.path.realpath(git_dir / shared)) if git_dir and shared else None
    return common.parent if common and common.name == ".git" else checkout


def linked_worktrees(checkout: Path) -> list[Path]:
    """Those of `checkout`'s repository that still exist, and point back at it."""
    main = main_checkout(checkout)
    pointers = sorted(main.glob(".git/worktrees/*/gitdir"))
    folders = (Path(os.path.realpath(p.parent / _read(p).strip())).parent for p in pointers)
    return [folder for folder in folders if folder != main and main_checkout(folder) == main]


def normalise_url(url: str) -> str:
    """One spelling for a remote, whichever protocol, port or login it is reached by."""
    url = url.strip()
    _, has_scheme, rest = url.partition("://")
    if has_scheme:
        rest = re.sub(r"^[^/@:\[]*:(?!\d*/)[^@]*@", "", rest)  # a password can hold a slash
        authority, _, path = rest.partition("#")[0].partition("/")
        url = re.sub(r":\d*$", "", authority.rpartition("@")[2]) + "/" + path.partition("?")[0]
    elif scp := re.fullmatch(r"(?:[^/]*@)?([^/:@]{2,}):/?(.*)", url):
        url = "/".join(scp.groups())
    url = "/".join(part if mask(part) == part else digest(part) for part in url.split("/"))
    return url.lower().rstrip("/").removesuffix(".git").rstrip("/")


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:10]


def _key(identity: str) -> str:
    slug = re.sub(r"[^a-z0-9]+", "-", identity.rpartition("/")[2].lower()).strip("-")[:40]
    return f"{slug or 'repo'}-{digest(identity)}"


def _find_checkout(directory: Path, env: Environment) -> tuple[Path, Path] | None:
    """The working copy's top, and the git folder that its worktrees share."""
    ceilings = [*env.get("GIT_CEILING_DIRECTORIES").split(os.pathsep), str(env.home)]
    stops = {Path(os.path.realpath(entry)) for entry in ceilings if os.path.isabs(entry)}
    for folder in (directory, *directory.parents):
        if folder != directory and folder in stops:
            break
        if common := shared_git_folder(folder):
            return folder, common
    return None


def shared_git_folder(checkout: Path) -> Path | None:
    """The git folder that all worktrees of a repository share."""
    own = git_folder(checkout)
    return own and Path(os.path.realpath(own / _read(own / "commondir").strip()))


def git_folder(folder: Path) -> Path | None:
    """That of the working copy whose top is `folder`."""
    marker = folder / ".git"
    if os.path.isfile(marker / "HEAD"):
        return marker
    pointer = _read(marker).strip()
    target = folder / pointer.removeprefix("gitdir:").strip()
    return target if pointer.startswith("gitdir:") and os.path.isdir(target) else None


def _remote_url(git_dir: Path) -> str:
    remotes: dict[str, str] = {}
    name = None
    for line in map(str.strip, _read(git_dir / "config").splitlines()):
        if line.startswith("["):
            name = section[1] if (section := _SECTION.match(line)) else None
        elif name is not None and (found := _URL_KEY.match(line)):
            remotes.setdefault(name, (found[1] or found[2] or "").strip())
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    # A relative path names a different place from each repository.
    return os.path.realpath(git_dir.parent / url) if url.startswith(".") else url


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    except OSError:
        return ""
