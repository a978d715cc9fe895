"""Apply, list and release our entries. Writers take turns under a lock; readers take none."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from te_core import documents
from te_core.documents import values
from te_core.model import Entry, Refusal, SettingsFile
from te_core.ownership import checkouts, settings, whole_files
from te_core.ownership.claims import Applied, Goal, decide, recover
from te_core.ownership.journal import Claim, Damaged, Journal, OwnedFile, set_aside
from te_core.safe_files import locked, private_dir

_LOCK_SECONDS = 20


class Ownership:
    """Writes our entries into other programs' files, and takes exactly those out again."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._journal = root / "ownership.json"

    def apply(
        self,
        file: SettingsFile,
        wanted: Mapping[str, Sequence[Entry]],
        *,
        host: str,
        purpose: str,
        checkout: Path | None = None,
    ) -> Applied:
        """Make the entries that `purpose` owns in `file` exactly `wanted`, in one write.

        What the user already has is skipped, entry by entry. With `checkout`, links and tracked
        files are refused, though unwanted entries of ours still leave a tracked file.
        """
        goal = _goal(wanted, host, purpose)
        if not goal.wanted and not self._journal.exists():
            return Applied()
        with self._writing(file.path) as journal:
            if not goal.wanted and not journal.find(file.path):
                return Applied()
            holding = journal.holding(file.path, file.format, checkout)
            return settings.change(journal, holding, file, goal)

    def apply_files(
        self, wanted: Mapping[Path, str], *, host: str, purpose: str, checkout: Path | None
    ) -> None:
        """Make the whole files of this host, purpose and checkout exactly `wanted`."""
        if not wanted and not self._journal.exists():
            return
        claim = Claim(host=host, purpose=purpose, label="", entry=Entry((), None))
        scope = os.path.realpath(checkout) if checkout else None
        with self._writing(next(iter(wanted), self._journal)) as journal:
            for path, text in wanted.items():
                whole_files.check(path, text, checkout)
            written = []
            for path, text in wanted.items():
                written.append(journal.holding(path, "whole", checkout))
                whole_files.write(journal, written[-1], claim, text)
            for holding in journal.contents.holdings:
                unwanted = holding.checkout == scope and holding not in written
                if unwanted and claim in holding.claims:
                    whole_files.give_up(holding, lambda other: other == claim)

    def release(self, host: str | None = None, purpose: str | None = None) -> list[Path]:
        """Take what is ours out of every file, and return the files that held some of it.

        A file that cannot be edited stays in the journal, and is named once the others are done.
        """

        def picks(claim: Claim) -> bool:
            return host in (None, claim.host) and purpose in (None, claim.purpose)

        if not self._journal.exists():
            return []
        released, problems = [], []
        with self._writing(self._journal) as journal:
            for holding in journal.contents.holdings:
                path = Path(holding.path)
                if holding.claims and not any(map(picks, holding.claims)):
                    continue
                held = bool(holding.claims) and os.path.lexists(path)
                try:
                    with _refusing(path):
                        _release(journal, holding, picks)
                except Refusal as problem:
                    problems.append(str(problem))
                else:
                    released += [path] if held else []
        if problems:
            raise Refusal("\n".join(["Our entries could not be taken out everywhere:", *problems]))
        return released

    def owned(self, path: Path, purpose: str) -> dict[str, tuple[Entry, ...]]:
        """What the journal says is ours, by label. The file itself is not read."""
        holding = self._find(path)
        found: dict[str, tuple[Entry, ...]] = {}
        for claim in holding.claims if holding and holding.kind != "whole" else ():
            if claim.purpose == purpose:
                found[claim.label] = (*found.get(claim.label, ()), claim.entry)
        return found

    def present(self, file: SettingsFile, purpose: str) -> set[str]:
        """The owned labels whose entries are all in the file. An invalid file is refused."""
        owned = self.owned(file.path, purpose)
        data = documents.load(file.path, file.format) if owned else {}
        return {
            label
            for label, entries in owned.items()
            if all(values.copies(data, entry) for entry in entries)
        }

    def preview(
        self, file: SettingsFile, wanted: Mapping[str, Sequence[Entry]], *, purpose: str
    ) -> dict[str, Any]:
        """The data that the file would hold after `apply`. Nothing is written."""
        holding = self._find(file.path)
        content = documents.read(file.path) or b""
        data = documents.parse(content, file.format, file.path)
        claims = recover(holding.claims, data, interrupted=False) if holding else []
        plan = decide(claims, _goal(wanted, "", purpose), data, file.path)
        scaffold = holding.scaffold if holding else None
        return documents.edit(
            content, file.format, file.path, add=plan.add, remove=plan.remove, scaffold=scaffold
        ).data

    def files(self, host: str | None = None) -> list[Path]:
        journal = self._reading()
        return [
            Path(holding.path)
            for holding in (journal.contents.holdings if journal else ())
            if any(host in (None, claim.host) for claim in holding.claims)
        ]

    def problem(self) -> str | None:
        """Why the journal cannot be read, for `te doctor`. The other readers take it as empty."""
        try:
            Journal(self._journal)
        except Refusal as refusal:
            return str(refusal)
        return None

    def _reading(self) -> Journal | None:
        try:
            return Journal(self._journal)
        except Refusal:
            return None

    def _find(self, path: Path) -> OwnedFile | None:
        journal = self._reading()
        return journal.find(path) if journal else None

    @contextmanager
    def _writing(self, subject: Path) -> Iterator[Journal]:
        with _refusing(subject), locked(private_dir(self._root) / "ownership.lock", _LOCK_SECONDS):
            try:
                journal = Journal(self._journal)
            except Damaged as damage:
                raise Refusal(
                    f"{damage} It is now {set_aside(self._journal)}. Entries written before count"
                    " as yours from here on, so remove any that you don't want. Then try again."
                ) from None
            try:
                yield journal
            except (Refusal, OSError):
                with suppress(OSError):  # the first error is the one to tell
                    checkouts.sweep(journal)
                raise
            checkouts.sweep(journal)


def _goal(wanted: Mapping[str, Sequence[Entry]], host: str, purpose: str) -> Goal:
    claims = [
        Claim(host=host, purpose=purpose, label=label, entry=_as_journalled(entry))
        for label, entries in wanted.items()
        for entry in entries
    ]
    return Goal(lambda claim: claim.purpose == purpose, claims)


def _as_journalled(entry: Entry) -> Entry:
    """The entry as it will read back, with lists for tuples."""
    if not entry.path:
        raise ValueError("an entry needs a key")
    return Entry(tuple(entry.path), json.loads(json.dumps(entry.value, default=dict)), entry.member)


def _release(journal: Journal, holding: OwnedFile, picks: Callable[[Claim], bool]) -> None:
    if checkouts.is_abandoned(holding):
        holding.claims = []
    elif holding.kind == "whole":
        whole_files.give_up(holding, picks)
    else:
        file = SettingsFile(path=Path(holding.path), format=holding.kind)
        settings.change(journal, holding, file, Goal(picks))


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:  # a lock's time-out is one too
        raise Refusal(f"{path} cannot be changed: {error}.") from error
