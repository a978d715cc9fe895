"""Change one settings file, in an order that survives a kill at any step.

1. The journal names the file, and the folders and the exclude line that it will need.
2. The new content goes to a temporary file.
3. The journal marks the entries that are arriving and leaving.
4. If the file is still as it was read, the temporary file replaces it.
5. The journal drops the marks.

A temporary file that is still there tells the next call that step 4 never happened.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from te_core import documents
from te_core.documents import Format, Scaffold
from te_core.model import Refusal, SettingsFile
from te_core.ownership import checkouts
from te_core.ownership.claims import Applied, Change, Goal, decide, recover
from te_core.ownership.journal import Journal, OwnedFile
from te_core.safe_files import leftovers, remove_leftovers, write_atomic

_ATTEMPTS = 8
_PAUSE_SECONDS = 0.02


class _Rewritten(Exception):
    """Another program has written the file since it was read."""


def change(journal: Journal, holding: OwnedFile, file: SettingsFile, goal: Goal) -> Applied:
    if holding.checkout:
        checkouts.refuse_links(file.path, Path(holding.checkout))
    for attempt in range(_ATTEMPTS):
        time.sleep(_PAUSE_SECONDS * attempt)
        try:
            return _attempt(journal, holding, file, goal)
        except _Rewritten:
            continue
    raise Refusal(f"{file.path} keeps being rewritten by another program. Try again.")


def _attempt(journal: Journal, holding: OwnedFile, file: SettingsFile, goal: Goal) -> Applied:
    content, data = _read(file.path, file.format)
    holding.claims = recover(holding.claims, data, interrupted=bool(leftovers(file.path)))
    journal.save()
    remove_leftovers(file.path)
    if content is None:
        holding.scaffold = Scaffold()

    plan = decide(holding.claims, goal, data, file.path)
    try:
        if plan.add and holding.checkout:
            checkouts.refuse_tracked(file.path)
    except checkouts.Tracked:
        staying = [claim for claim in goal.wanted if claim.entry not in plan.add]
        plan = decide(holding.claims, evolve(goal, wanted=staying), data, file.path)
        _carry_out(journal, holding, file, plan, content)
        raise
    if plan.add:  # taking out what is ours is right whatever else the file holds
        _validate(data, file.schema, f"{file.path} is not as its agent expects it")
    _carry_out(journal, holding, file, plan, content)
    return plan.applied


def _read(path: Path, format: Format) -> tuple[bytes | None, dict[str, Any]]:
    """Read and parse a file, with a second look if its agent may just now be writing it."""
    content = documents.read(path)
    try:
        data = documents.parse(content, format, path)
    except Refusal:
        time.sleep(_PAUSE_SECONDS)
        _expect(path, content)
        raise
    if content == b"":
        time.sleep(_PAUSE_SECONDS)
        _expect(path, content)
    return content, data


def _expect(path: Path, content: bytes | None) -> None:
    if documents.read(path) != content:
        raise _Rewritten


def _carry_out(
    journal: Journal, holding: OwnedFile, file: SettingsFile, plan: Change, content: bytes | None
) -> None:
    path = file.path
    is_ours = holding.created == os.path.realpath(path)
    scaffold = holding.scaffold
    if holding.created and not is_ours:
        # The user has moved it behind a link. It stays, and so must remain a valid document.
        scaffold = evolve(scaffold, blank=None)
    edited = documents.edit(
        content or b"", file.format, path, add=plan.add, remove=plan.remove, scaffold=scaffold
    )
    if plan.add:
        _validate(edited.data, file.schema, f"{path} would not be as its agent expects it")
    claims_before = holding.claims

    def last_look() -> None:
        holding.claims = plan.during
        holding.scaffold = holding.scaffold.union(edited.scaffold)
        journal.save()
        _expect(path, content)

    try:
        if content is not None and is_ours and not edited.content.strip():
            last_look()
            os.unlink(os.path.realpath(path))
        elif edited.content != (content or b""):
            if content is None:
                checkouts.prepare(journal, holding)
            elif not os.access(path, os.W_OK):
                raise Refusal(f"{path} is read-only, so it is left alone.")
            write_atomic(path, edited.content, check=last_look)
        else:
            _expect(path, content)
    except (_Rewritten, OSError, Refusal):
        holding.claims, holding.scaffold = claims_before, scaffold
        if content is None:
            holding.created = None
        raise
    holding.claims, holding.scaffold = plan.after, edited.scaffold


def _validate(data: dict[str, Any], schema: Mapping[str, Any], complaint: str) -> None:
    if not schema:
        return
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for

    rules = dict(schema)
    if error := best_match(validator_for(rules)(rules).iter_errors(data)):
        # The library's own message quotes the value, which could be a secret.
        where = ".".join(map(str, error.absolute_path)) or "the top level"
        rule = f"{error.validator}: {error.validator_value!s:.80}"
        raise Refusal(f"{complaint}: {where} breaks the rule '{rule}'.")
