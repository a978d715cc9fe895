"""What the person has kept out: sessions run with `te` off, and repositories that were forgotten.

The records name nothing, and outlive a lost database. In `opted-out/`, under a digest:

- an empty file is a session that is off now. `te-hook` writes these too, under `TE_DISABLE`;
- a `.json` file lists the past times in which a session, or a settings file, had `te` off;
- a folder is a checkout, with the `enabled=false` of each repository that it has been.
"""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve, field, frozen

from te_core import config
from te_core.context import Context
from te_core.model import Environment, Event, Log, Source
from te_core.repos import Repository
from te_core.safe_files import write_atomic
from te_core.state_root import StateRoot
from te_core.store import Scope, SessionRecord, Store, StoredValue, sessions
from te_core.store.stored_values import owner_of

Span = tuple[float, float]
_MACHINE = owner_of(Scope.MACHINE, "", "", "", None)


@frozen
class _Erased:
    at: dict[str, float] = field(factory=dict)
    """By the hash of a repository's key, and of each checkout's path, since a key can change."""


_ERASED = StoredValue("erased", _Erased, Scope.MACHINE, lasting=True)


class Screen:
    """Decides how much of a log of `ctx`'s repository may be read."""

    def __init__(self, ctx: Context, *, with_forgotten: bool = False) -> None:
        self._ctx = ctx
        self._erased = [] if with_forgotten or not (at := erased_at(ctx)) else [(0.0, at)]
        everywhere, *own = ctx.root.config_layers(ctx.repo)
        files = own if _enabled_in(own[-1]) else [everywhere, *own]
        spans = (span for file in files for span in _spans(_record_of(ctx.root, file)))
        self._switched_off = [span for span in spans if span[1] < math.inf]

    def readable(self, host: str, log: Log, session: SessionRecord | None) -> Log | None:
        """`log` with the times to leave out of it, or None if none of it may be read."""
        mark = _mark_of(self._ctx.root, host, log.session_id)
        if not self._ctx.settings.enabled or mark.exists():
            return None
        # From their first event on, hooks have recorded exactly when this session was off.
        seen_from = session.started if session and session.live else math.inf
        spans = [(start, min(end, seen_from)) for start, end in self._switched_off] + self._erased
        began = log.started or log.modified
        if session is None and any(start <= began <= end for start, end in spans):
            return None
        return evolve(log, left_out=(*spans, *_spans(mark)))


def keep_out(ctx: Context, event: Event) -> None:
    """An event has found `te` off."""
    _copy_opt_out(ctx.root, ctx.repo, ctx.now)
    if event.session_id:
        ctx.root.folder(ctx.root.opted_out)
        _mark_of(ctx.root, ctx.host.name, event.session_id).touch(0o600)


def let_in(ctx: Context, event: Event, earlier: SessionRecord | None) -> None:
    """An event has found `te` on. `earlier` is its session as it stood before."""
    mark = _mark_of(ctx.root, ctx.host.name, event.session_id)
    if mark.exists():
        _save(ctx.root, mark, [*_spans(mark), (earlier.last_active if earlier else 0, ctx.now)])
        mark.unlink(missing_ok=True)
    elif event.source is Source.FORK and not earlier and _may_copy_what_is_out(ctx, event):
        _save(ctx.root, mark, [(0, ctx.now)])


def _may_copy_what_is_out(ctx: Context, fork: Event) -> bool:
    if erased_at(ctx):
        return True
    if not sessions.find(ctx.store, ctx.host.name, fork.parent_id):
        return ctx.root.opted_out.is_dir()
    parent = _mark_of(ctx.root, ctx.host.name, fork.parent_id)
    return parent.exists() or bool(_spans(parent))


def note_settings(root: StateRoot, file: Path, at: float) -> None:
    """Record since or until when `file` has had `te` off, for sessions that no hook sees."""
    spans = _spans(record := _record_of(root, file))
    was_off = bool(spans) and spans[-1][1] == math.inf
    if was_off != (_enabled_in(file) is False):
        span = (spans.pop()[0], at) if was_off else (at, math.inf)
        _save(root, record, [*spans, span])


def note_checkout(root: StateRoot, repo: Repository, at: float) -> None:
    """Keep `te` off in this checkout if the repository's own settings say so, and else do not."""
    if not _copy_opt_out(root, repo, at):
        for copy in list(root.checkout_config(repo).parent.glob("*.json")):
            _write_copy(root, copy, {}, at)


def _copy_opt_out(root: StateRoot, repo: Repository, at: float) -> bool:
    """Returns whether the repository's own settings have `te` off."""
    is_off = _enabled_in(root.repo_config(repo.key)) is False
    if is_off and _enabled_in(copy := root.checkout_config(repo)) is not False:
        _write_copy(root, copy, {"enabled": False}, at)
    return is_off


def _write_copy(root: StateRoot, copy: Path, settings: dict[str, bool], at: float) -> None:
    root.folder(copy.parent)
    write_atomic(copy, json.dumps(settings), 0o600)
    note_settings(root, copy, at)


def erased_at(ctx: Context) -> float:
    """When the person last had this repository forgotten, or 0."""
    erased = ctx.load(_ERASED).at
    return max(erased.get(_digest(name, 16), 0) for name in (ctx.repo.key, str(ctx.repo.checkout)))


def note_erased(store: Store, names: Iterable[str], at: float) -> None:
    erased = _ERASED.load(store, _MACHINE).at | {_digest(name, 16): at for name in names}
    _ERASED.save(store, _MACHINE, _Erased(erased))


def _enabled_in(file: Path) -> bool | None:
    settings = config.load([file], Environment({}, file.parent))
    return settings.enabled if "enabled" in settings.explicit else None


def _digest(text: str, length: int = 24) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def _mark_of(root: StateRoot, host: str, session_id: str) -> Path:
    return root.opted_out / _digest(f"{host} {session_id}")


def _record_of(root: StateRoot, file: Path) -> Path:
    return root.opted_out / _digest(file.relative_to(root.path).as_posix())


def _spans(record: Path) -> list[Span]:
    try:
        spans = json.loads(record.with_suffix(".json").read_bytes())
        return [(float(start), float(end)) for start, end in spans]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (ValueError, TypeError):  # damaged: all until it was written may have been off
        return [(0, record.with_suffix(".json").stat().st_mtime)]


def _save(root: StateRoot, record: Path, spans: list[Span]) -> None:
    root.folder(root.opted_out)
    write_atomic(record.with_suffix(".json"), json.dumps(spans), 0o600)
