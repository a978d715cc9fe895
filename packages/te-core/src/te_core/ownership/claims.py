"""Decide whose each entry is, and what to add and remove. No I/O."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from te_core.documents import values
from te_core.model import Entry, Refusal
from te_core.ownership.journal import Claim

# A string this long, such as a hook's command, tells one object in a list from the others.
_DISTINCTIVE_LENGTH = 20


@frozen
class Applied:
    """The labels that a write added, removed or skipped."""

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    users_own: tuple[str, ...] = ()
    """Skipped, since the user has each of their entries or has set its key. Never owned."""


@frozen
class Goal:
    """A wanted change: the claims that `replaces` picks are to give way to `wanted`."""

    replaces: Callable[[Claim], bool]
    wanted: Sequence[Claim] = ()


@frozen(kw_only=True)
class Change:
    add: list[Entry]
    remove: list[Entry]
    during: list[Claim]
    """What is ours while it is unknown whether the file has been replaced."""
    after: list[Claim]
    applied: Applied


def recover(claims: Sequence[Claim], data: dict[str, Any], *, interrupted: bool) -> list[Claim]:
    """Resolve a change that a killed writer left open. `interrupted`: it never reached the file."""
    return [
        evolve(claim, arriving=False, leaving=0)
        for claim in claims
        if not (claim.arriving and interrupted)
        and values.copies(data, claim.entry) >= claim.leaving
    ]


def decide(claims: Sequence[Claim], goal: Goal, data: dict[str, Any], path: Path) -> Change:
    others = [claim for claim in claims if not goal.replaces(claim)]
    mine = [claim for claim in claims if goal.replaces(claim)]
    ours = _unique([claim.entry for claim in claims if values.copies(data, claim.entry)])
    needed = [claim.entry for claim in (*others, *goal.wanted)]
    remove = [entry for entry in ours if not _among(entry, needed)]

    users = deepcopy(data)
    for entry in ours:
        values.take(users, entry)
    result = deepcopy(data)
    for entry in remove:
        values.take(result, entry)

    add: list[Entry] = []
    granted: list[Claim] = []
    for claim in goal.wanted:
        if not _among(claim.entry, ours + add):
            if _is_taken(claim.entry, users, result, path):
                continue
            add.append(claim.entry)
            values.put(result, deepcopy(claim.entry))
        granted.append(claim)

    during = others + [
        evolve(claim, leaving=values.copies(data, claim.entry))
        if _among(claim.entry, remove)
        else claim
        for claim in mine
        if _among(claim.entry, ours)
    ]
    during += [evolve(claim, arriving=True) for claim in granted if _among(claim.entry, add)]
    applied = _summary(mine, goal.wanted, granted, add)
    return Change(add=add, remove=remove, during=during, after=others + granted, applied=applied)


def _summary(
    before: list[Claim], wanted: Sequence[Claim], granted: list[Claim], add: list[Entry]
) -> Applied:
    had, asked, has = (_labels(claims) for claims in (before, wanted, granted))
    written = {claim.label for claim in granted if _among(claim.entry, add)}
    return Applied(
        added=tuple(label for label in has if label in written or label not in had),
        removed=tuple(label for label in had if label not in asked),
        users_own=tuple(label for label in asked if label not in has),
    )


def _is_taken(entry: Entry, users: dict[str, Any], result: dict[str, Any], path: Path) -> bool:
    """Whether the user has this entry, in their own version or ours, or has set its key."""
    if obstacle := values.obstacle(result, entry):
        if obstacle == entry.path and entry.member:
            raise Refusal(f"{path}: {'.'.join(obstacle)} is not a list.")
        if obstacle != entry.path and isinstance(values.lookup(result, obstacle), list):
            raise Refusal(f"{path}: {'.'.join(obstacle)} is a list where keys are expected.")
        return True  # such as `feature = true`, where we would set `feature.option`
    items = values.lookup(users, entry.path)
    return isinstance(items, list) and any(_is_version_of(item, entry.value) for item in items)


def _is_version_of(item: Any, value: Any) -> bool:
    """Whether `item` is `value`, perhaps as the user has edited it.

    A hook whose time-out the user has changed is still that hook, and must not run twice.
    """
    if isinstance(item, dict) and isinstance(value, dict):
        longest = max(_strings(value), key=len, default="")
        if len(longest) >= _DISTINCTIVE_LENGTH and longest in _strings(item):
            return True
    return values.same(item, value)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _labels(claims: Sequence[Claim]) -> dict[str, None]:
    return dict.fromkeys(claim.label for claim in claims)


def _among(entry: Entry, entries: Sequence[Entry]) -> bool:
    return any(values.same_entry(entry, other) for other in entries)


def _unique(entries: list[Entry]) -> list[Entry]:
    return [entry for index, entry in enumerate(entries) if not _among(entry, entries[:index])]
