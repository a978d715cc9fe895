"""Find the repository of a logged session, also once its folder has been deleted."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from attrs import evolve

from te_core import repos
from te_core.model import Environment, Log
from te_core.repos import Basis, Repository

NO_FOLDER = "/unknown"
# Worktrees in the main checkout or beside it: `app/.claude/worktrees/x`, `app.worktrees/x`.
_BY_PLACE = re.compile(
    r"(?P<main>.*[^/])(?:/\.claude/worktrees|/\.worktrees|(?:\.|__|-)worktrees)/[^/]+"
)
# Tools that keep every repository's worktrees in one folder, under the repository's name.
_BY_NAME = re.compile(
    r".*/(?:conductor/workspaces|\.cursor/worktrees|\.claude-worktrees|\.codex/worktrees/[^/]+)"
    r"/(?P<name>[^/]+)"
)


class Repositories:
    """A folder that exists speaks for itself. For the others, all of `logs` are the clues."""

    def __init__(
        self, logs: Iterable[Log], env: Environment, known: Mapping[str, Repository] | None = None
    ) -> None:
        """`known` has the repositories that folders had when they were last seen."""
        self._identify = cache(lambda folder: repos.identify(Path(folder), env))
        self._on_disk = cache(self._if_on_disk)
        self._of_folder = cache(self._guess)
        self._folders: set[str] = set(known or ())
        self._known: dict[str, Repository] = {}
        self._had: dict[str, set[str]] = defaultdict(set)
        for log in sorted(logs, key=lambda log: log.started):  # a remote can be renamed
            self._folders.add(folder := folder_of(log))
            if remote := repos.of_remote(log.remote, Path(folder)):
                self._known[folder] = self._known[_main_checkout(folder)] = remote
                self._had[remote.key].add(folder)
        self._known |= known or {}

    def of(self, log: Log) -> Repository:
        folder = folder_of(log)
        if found := self._on_disk(folder):
            return found
        found, own = self._of_folder(folder), repos.of_remote(log.remote, Path(folder))
        # One folder may have held several repositories in turn.
        return own if own and _name(own) != _name(found) else found

    def _if_on_disk(self, folder: str) -> Repository | None:
        found = self._identify(folder)
        return found if found.basis is not Basis.DIRECTORY or os.path.isdir(folder) else None

    def _guess(self, folder: str) -> Repository:
        found = self._known.get(folder) or self._by_layout(folder)
        return evolve(self._renamed(found), checkout=Path(folder))

    def _renamed(self, repo: Repository) -> Repository:
        """What another folder with this remote came to have, unless one still has the old."""
        folders = sorted(self._had.get(repo.key, ()))
        if any((now := self._on_disk(folder)) and now.key == repo.key for folder in folders):
            return repo
        later = (self._on_disk(folder) or self._known[folder] for folder in folders)
        moved = (now for now in later if now.basis is Basis.REMOTE and now.key != repo.key)
        return next((now for now in moved if _name(now) == _name(repo)), repo)

    def _by_layout(self, folder: str) -> Repository:
        if kept := _BY_NAME.match(folder.replace("\\", "/")):
            return self._only_one_called(kept["name"].lower()) or self._identify(kept[0])
        main = _main_checkout(folder)
        return self._on_disk(main) or self._known.get(main) or self._identify(main)

    def _only_one_called(self, name: str) -> Repository | None:
        found: dict[str, Repository] = {}
        for folder in self._folders:
            repo = self._on_disk(folder) or self._known.get(folder)
            if repo is None and not _BY_NAME.match(folder.replace("\\", "/")):
                repo = self._of_folder(folder)
            if repo and name in (_name(repo), repo.checkout.name.lower()):
                found[repo.key] = repo
        return found.popitem()[1] if len(found) == 1 else None


def folder_of(log: Log) -> str:
    return log.cwd if log.cwd and "\0" not in log.cwd else NO_FOLDER


def _main_checkout(folder: str) -> str:
    path = folder.replace("\\", "/")
    placed = None if _BY_NAME.match(path) else _BY_PLACE.match(path)
    return folder[: placed.end("main")] if placed else folder


def _name(repo: Repository) -> str:
    return repo.label.rpartition("/")[2].lower()
