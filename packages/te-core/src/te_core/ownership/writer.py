"""Apply, list and release our entries. Writers take turns under a lock; readers take none."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from attrs import evolve

from te_core import documents, repos
from te_core.documents import Scaffold, values
from te_core.model import Entry, Refusal, SettingsFile
from te_core.ownership import checkouts, settings, whole_files
from te_core.ownership.claims import Applied, Goal, decide, recover
from te_core.ownership.journal import Claim, Damaged, Journal, OwnedFile, set_aside
from te_core.ownership.receipts import ReceiptedJournal
from te_core.safe_files import locked, private_dir

_LOCK_SECONDS = 20


class Ownership:
    """Writes our entries into other programs' files, and takes exactly those out again."""

    def __init__(self, root: Path, checkout: Path | None = None) -> None:
        """What `checkout` itself says is ours counts too, wherever and by whom it was written."""
        self._root = root
        self._checkout = checkout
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
        if not goal.wanted and self._is_blank():
            return Applied()
        with self._writing(file.path, checkout) as journal:
            if not goal.wanted and not journal.find(file.path):
                return Applied()
            holding = journal.holding(file.path, file.format, checkout)
            return settings.change(journal, holding, file, goal)

    def apply_files(
        self, wanted: Mapping[Path, str], *, host: str, purpose: str, checkout: Path | None
    ) -> None:
        """Make the whole files of this host, purpose and checkout exactly `wanted`."""
        if not wanted and self._is_blank():
            return
        claim = Claim(host=host, purpose=purpose, label="", entry=Entry((), None))
        scope = os.path.realpath(checkout) if checkout else None
        with self._writing(next(iter(wanted), self._journal), checkout) as journal:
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

        if self._is_blank():
            return []
        released, problems = [], []
        with self._writing(self._journal) as journal:
            journal.visit_all()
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

    def adopt(self) -> None:
        """Record what the checkout says is ours, so that it can be released from anywhere."""
        if not (self.problem() or self._is_blank()):
            with self._writing(self._journal):
                pass

    def recognise(self, file: SettingsFile, entry: Entry, *, host: str, purpose: str) -> None:
        """Record an entry that shows by itself that it is ours, if the journal has lost it."""
        with self._writing(file.path) as journal:
            holding = journal.holding(file.path, file.format, None)
            if all(claim.entry != entry for claim in holding.claims):
                holding.claims.append(Claim(host=host, purpose=purpose, label=purpose, entry=entry))
                around = [entry.path[:end] for end in range(1, len(entry.path))]
                holding.scaffold = holding.scaffold.union(Scaffold(around))

    def take_over(self, other: Ownership, host: str) -> None:
        """Move the records of one host here from the journal of another state root."""
        with self._writing(self._journal) as journal, other._writing(other._journal) as old:
            held = old.contents.holdings
            moving = [one for one in held if any(claim.host == host for claim in one.claims)]
            journal.take_in(evolve(deepcopy(old.contents), holdings=moving))
            journal.save()
            old.contents.holdings = [one for one in held if one not in moving]

    def missing_checkouts(self) -> list[Path]:
        """Those that hold something of ours, and have been moved or deleted."""
        journal = self._reading()
        gone = filter(checkouts.is_abandoned, journal.contents.holdings if journal else ())
        return sorted(
            {Path(holding.checkout) for holding in gone if holding.checkout and holding.claims}
        )

    def claims(self, path: Path) -> list[Claim]:
        holding = self._find(path)
        return holding.claims if holding and holding.kind != "whole" else []

    def owned(self, path: Path, purpose: str) -> dict[str, tuple[Entry, ...]]:
        """What the journal says is ours, by label. The file itself is not read."""
        found: dict[str, tuple[Entry, ...]] = {}
        for claim in self.claims(path):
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
            return self._opened()
        except Refusal:
            return None

    def _opened(self, checkout: Path | None = None) -> ReceiptedJournal:
        journal = ReceiptedJournal(self._journal)
        for folder in filter(None, (self._checkout, checkout)):
            journal.visit(folder)
            journal.visit(repos.main_checkout(folder))
        return journal

    def _is_blank(self) -> bool:
        return not self._journal.exists() and not self._opened().contents.holdings

    def _find(self, path: Path) -> OwnedFile | None:
        journal = self._reading()
        return journal.find(path) if journal else None

    @contextmanager
    def _writing(self, subject: Path, checkout: Path | None = None) -> Iterator[ReceiptedJournal]:
        with _refusing(subject), locked(private_dir(self._root) / "ownership.lock", _LOCK_SECONDS):
            try:
                journal = self._opened(checkout)
            except Damaged as damage:
                raise Refusal(
                    f"{damage} It is now {set_aside(self._journal)}. Each checkout still knows"
                    " its own entries, but `te uninstall` finds them only from there. Try again."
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
