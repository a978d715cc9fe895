"""Mark our hooks as trusted, under `hooks.state` in the user's `config.toml`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from te_codex import config, paths
from te_codex.hooks import Handler
from te_core import Entry, Environment, Ownership, Refusal, SettingsFile, documents
from te_core.documents import Scaffold
from te_core.logfiles import Row, as_dict

PURPOSE = "trust"
_STATE = ("hooks", "state")
_SET_ASIDE = " (set aside by TokenEconomizer)"


def states(env: Environment) -> dict[str, Row]:
    found = config.lookup(documents.load(paths.user_config(env), "toml"), *_STATE)
    return {key: as_dict(state) for key, state in as_dict(found).items()}


def is_trusted(handler: Handler, known: Mapping[str, Row]) -> bool:
    return bool(known.get(handler.key, {}).get("trusted_hash") == handler.hash)


def grant(env: Environment, ours: Sequence[Handler], ownership: Ownership) -> None:
    """Trust these handlers, and no others."""
    file, known = _file(env), states(env)
    owned = [entry for group in ownership.owned(file.path, PURPOSE).values() for entry in group]
    # Codex never drops the record of a hook that is gone, so one may lie where ours belongs.
    stale = [
        handler.key
        for handler in ours
        if (digest := known.get(handler.key, {}).get("trusted_hash")) not in (None, handler.hash)
        and _entry(handler.key, digest) not in owned
    ]
    _forget(env, [key + _SET_ASIDE for key in stale], known)
    _rename(file.path, {key: key + _SET_ASIDE for key in stale})
    wanted = {handler.key: [_entry(handler.key, handler.hash)] for handler in ours}
    ownership.apply(file, wanted, host=paths.HOST, purpose=PURPOSE)


def revoke(env: Environment, ours: Sequence[Handler], ownership: Ownership) -> None:
    """Take out the records of these handlers, also those that Codex's own review wrote."""
    ownership.apply(_file(env), {}, host=paths.HOST, purpose=PURPOSE)
    known = states(env)
    _forget(env, [handler.key for handler in ours if is_trusted(handler, known)], known)


def put_back(env: Environment) -> None:
    """Restore the records that `grant` set aside."""
    known = states(env)
    aside = {key: key.removesuffix(_SET_ASIDE) for key in known if key.endswith(_SET_ASIDE)}
    _rename(paths.user_config(env), {key: old for key, old in aside.items() if old not in known})


def follow(env: Environment, before: Sequence[Handler], after: Sequence[Handler]) -> None:
    """Move the records of the user's handlers to where those handlers now are."""
    old, new = ([h for h in handlers if not h.is_ours] for handlers in (before, after))
    if [h.hash for h in old] != [h.hash for h in new]:
        return  # the user has changed the file meanwhile
    known, path = states(env), paths.user_config(env)
    moves = {a.key: b.key for a, b in zip(old, new, strict=True) if a.key != b.key}
    _forget(env, [key for key in moves.values() if key not in moves], known)
    _rename(path, {key: target for key, target in moves.items() if key in known})


def _file(env: Environment) -> SettingsFile:
    return SettingsFile(path=paths.user_config(env), format="toml")


def _entry(key: str, digest: object) -> Entry:
    return Entry((*_STATE, key, "trusted_hash"), digest)


def _forget(env: Environment, keys: Sequence[str], known: Mapping[str, Row]) -> None:
    gone = [Entry((*_STATE, key), known[key]) for key in keys if key in known]
    config.remove(_file(env), gone, Scaffold() if len(gone) < len(known) else Scaffold([_STATE]))


def _rename(path: Path, moves: Mapping[str, str]) -> None:
    """Change keys where they stand. Each moves to a free place, or to one freed before it."""
    if not moves:
        return
    content = before = documents.read(path) or b""
    expected = documents.parse(content, "toml", path)
    records = as_dict(config.lookup(expected, *_STATE))
    for old, new in moves.items():
        records[new] = records.pop(old)
        for spell in (lambda key: json.dumps(key, ensure_ascii=False), "'{}'".format):
            content = content.replace(spell(old).encode(), spell(new).encode())
    if documents.parse(content, "toml", path) != expected:
        raise Refusal(f"{path}: hooks.state cannot be edited safely. Review the hooks with /hooks.")
    config.rewrite(path, before, content)
