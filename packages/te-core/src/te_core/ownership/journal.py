"""Record which entries are ours, in a plain file, so that uninstalling needs no database."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Literal

import msgspec
from attrs import Factory, asdict, define, evolve, frozen

from te_core.documents import Scaffold, read
from te_core.model import Entry, Refusal
from te_core.safe_files import remove_leftovers, write_atomic

VERSION = 1
Kind = Literal["json", "jsonc", "toml", "whole"]


class Damaged(Refusal):
    """The journal's file exists, but cannot be understood."""


@frozen(kw_only=True)
class Claim:
    """One entry of ours, with the host and purpose that it was written for."""

    host: str
    purpose: str
    label: str
    entry: Entry
    arriving: bool = False
    """It is about to be added. Seen by a later call, it means that the writer was killed."""
    leaving: int = 0
    """It is about to be removed from a file that has this many copies, the user's among them."""


@define(kw_only=True)
class OwnedFile:
    """One file with something of ours in it."""

    path: str
    location: str
    """The same with its folder resolved, so that two spellings of a path are one file."""
    kind: Kind
    checkout: str | None = None
    created: str | None = None
    """The real path of the file, if we created it."""
    claims: list[Claim] = Factory(list)
    scaffold: Scaffold = Factory(Scaffold)
    stamp: int | None = None
    """When the file had last changed, as its checkout's receipt was written. None without one."""
    is_early: bool = True
    """A release that wrote no receipts began this record, so a copied checkout may lack one."""


@define(kw_only=True)
class Exclusion:
    """A line of ours in a repository's `info/exclude`, which its worktrees share."""

    file: str
    pattern: str
    created_file: bool
    hides: list[str] = Factory(list)


@define(kw_only=True)
class Contents:
    version: int
    holdings: list[OwnedFile]
    folders: list[str] = Factory(list)
    """Those that we created. Several of our files may lie in one."""
    exclusions: list[Exclusion] = Factory(list)
    lost: dict[str, Contents] = Factory(dict)
    """By checkout: early records that could not be released, since it was gone. It may turn up."""


def _location(path: Path) -> str:
    return os.path.join(os.path.realpath(path.parent), path.name)


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.contents = decode(read(path), path)

    def find(self, path: Path) -> OwnedFile | None:
        name, location = str(path.absolute()), _location(path)
        holdings = self.contents.holdings
        return next((one for one in holdings if one.path == name or one.location == location), None)

    def holding(self, path: Path, kind: Kind, checkout: Path | None) -> OwnedFile:
        """The file's record, which is begun if it has none."""
        found = self.find(path)
        if found is None:
            name, location = str(path.absolute()), _location(path)
            found = OwnedFile(path=name, location=location, kind=kind, is_early=False)
            self.contents.holdings.append(found)
        found.kind = kind
        if checkout:
            found.checkout = os.path.realpath(checkout)
        return found

    def take_in(self, other: Contents) -> None:
        """Add the records of another journal. Of a file that both hold claims on, ours stands."""
        own = self.contents
        for holding in other.holdings:
            known = self.find(Path(holding.path))
            if known is None:
                own.holdings.append(holding)
            elif not known.claims:
                own.holdings[own.holdings.index(known)] = evolve(holding, is_early=known.is_early)
        own.folders += [folder for folder in other.folders if folder not in own.folders]
        for new in other.exclusions:
            alike = (x for x in own.exclusions if (x.file, x.pattern) == (new.file, new.pattern))
            if old := next(alike, None):
                old.hides += [path for path in new.hides if path not in old.hides]
            else:
                own.exclusions.append(new)

    def save(self) -> None:
        content = encode(self.contents)
        remove_leftovers(self.path)
        if content != read(self.path):
            write_atomic(self.path, content)


def encode(contents: Contents) -> bytes:
    return json.dumps(asdict(contents), separators=(",", ":")).encode()


def decode(content: bytes | None, path: Path) -> Contents:
    if content is None:
        return Contents(version=VERSION, holdings=[])
    try:
        data = json.loads(content)
        if data["version"] > VERSION:
            raise Refusal(f"{path} was written by a newer TokenEconomizer. Upgrade it.")
        return msgspec.convert(data, Contents)
    except (ValueError, TypeError, KeyError, RecursionError, msgspec.MsgspecError):
        raise Damaged(f"{path}, the record of our settings entries, is damaged.") from None


def set_aside(path: Path) -> Path:
    """Move a damaged journal to a name that is not yet taken."""
    number = 1
    while (aside := path.with_name(f"{path.name}.damaged-{number}")).exists():
        number += 1
    return path.rename(aside)
