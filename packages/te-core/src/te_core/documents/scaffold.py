"""Remember what was added around our entries, so that removing them restores the file."""

from __future__ import annotations

from attrs import Factory, define

Keys = tuple[str, ...]


@define
class Scaffold:
    """The containers and white space that our edits added or replaced, and nothing else."""

    containers: list[Keys] = Factory(list)
    """Objects, lists and table headers that were added to hold entries."""
    gaps: list[tuple[Keys, str]] = Factory(list)
    """The white space that an empty container had before its closing bracket."""
    blank: str | None = None
    """The white space that ended a JSON file which had no object in it."""

    def copy(self) -> Scaffold:
        return Scaffold(list(self.containers), list(self.gaps), self.blank)

    def union(self, newer: Scaffold) -> Scaffold:
        """Combine two scaffolds into one that serves both before and after an edit."""
        return Scaffold(
            list(dict.fromkeys(self.containers + newer.containers)),
            list(dict(self.gaps + newer.gaps).items()),
            self.blank if newer.blank is None else newer.blank,
        )

    def note_container(self, path: Keys) -> None:
        if path not in self.containers:
            self.containers.append(path)

    def note_gap(self, path: Keys, gap: str) -> None:
        self.take_gap(path)
        if gap:
            self.gaps.append((path, gap))

    def take_gap(self, path: Keys) -> str:
        gaps = dict(self.gaps)
        gap = gaps.pop(path, "")
        self.gaps = list(gaps.items())
        return gap
