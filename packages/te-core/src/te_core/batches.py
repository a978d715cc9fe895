"""Turning an adapter's stream of records into sessions, with every step counted once."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from attrs import evolve, frozen

from te_core.damage import Damage, collecting
from te_core.hosts import Host
from te_core.model import Bookmark, Call, Catalog, CatalogItem, Log, Prompt, Request, Session, Step
from te_core.text import both_ends

CLIP_CHARS = 20_000
# A batch ends at the first bookmark past this weight, which bounds memory and time under the lock.
BATCH_CHARS = 8_000_000
_STEP_CHARS = 2000


@frozen
class Batch:
    session: Session
    cursor: Mapping[str, Any]
    """Where to read on from, once this batch is stored."""
    keyed: Mapping[int, Step]
    """The session's steps, by their `step_key`."""
    last: bool = False
    """The log has no more, for now."""
    damage: Sequence[Damage] = ()
    """In the last batch: all that could not be read."""


def step_key(host: str, log: Log, step: Step) -> int:
    """A number that is the same for every copy of a step."""
    identity = step.id or f"{log.session_id}:{step!r}"
    text = f"{host}:{type(step).__name__}:{identity}".encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "big", signed=True)


def read_batches(
    host: Host, log: Log, cursor: Mapping[str, Any], *, only_requests: bool = False
) -> Iterator[Batch]:
    """The log from `cursor` on, in batches of bounded size. There is always at least one."""
    steps: dict[int, Step] = {}
    catalog: Catalog | None = None
    sent: set[str] = set()
    weight, at = 0, 0.0
    damage: list[Damage] = []
    is_quick = only_requests and not cursor and host.implements("te_read_requests")
    read = partial(host.read_requests, log) if is_quick else partial(host.read_log, log, cursor)
    for record in collecting(read, damage):
        if isinstance(record, Catalog):
            catalog = _joined(catalog, record)
            sent.update(item.name for item in record.items if record.sent)
        elif isinstance(record, Bookmark):
            cursor = record.cursor
        elif log.left_out and log.is_left_out(at := record.at or at):
            continue
        elif not only_requests or isinstance(record, Request):
            key = step_key(host.name, log, record)
            known = steps.get(key)
            if known is None:
                steps[key] = step = _clipped(record)
                weight += _weight(step)
            elif isinstance(record, Request) and isinstance(known, Request):
                steps[key] = _fuller(known, record)
        if weight > BATCH_CHARS and (isinstance(record, Bookmark) or weight > 3 * BATCH_CHARS):
            yield Batch(_session(host, log, steps.values(), catalog, sent), cursor, steps)
            steps, catalog, sent, weight = {}, None, set(), 0
    yield Batch(_session(host, log, steps.values(), catalog, sent), cursor, steps, True, damage)


def read_sessions(host: Host, logs: Iterable[Log]) -> Iterator[Session]:
    """Whole sessions, oldest first, without the store. A fork gets only what is new in it."""
    seen: set[int] = set()
    for log in oldest_first(logs):
        steps: list[Step] = []
        catalog = None
        for batch in read_batches(host, log, {}):
            if batch.session.catalog:
                catalog = _joined(catalog, batch.session.catalog)
            for key, step in batch.keyed.items():
                if key not in seen:
                    seen.add(key)
                    steps.append(step)
        yield _session(host, log, steps, catalog)


def oldest_first(logs: Iterable[Log]) -> list[Log]:
    return sorted(logs, key=lambda log: (log.started or log.modified, log.modified, log.path))


def _session(
    host: Host, log: Log, steps: Iterable[Step], catalog: Catalog | None, sent: Iterable[str] = ()
) -> Session:
    return Session(
        host=host.name, log=log, steps=tuple(steps), catalog=catalog, sent=frozenset(sent)
    )


def _fuller(known: Request, repeat: Request) -> Request:
    """A response is logged while it streams, so its first rows can have too little output."""
    return evolve(repeat, at=known.at) if repeat.usage.output >= known.usage.output else known


def _joined(old: Catalog | None, new: Catalog) -> Catalog:
    if old is None:
        return new
    items: dict[str, CatalogItem] = {item.name: item for item in old.items}
    items |= {item.name: item for item in new.items if item.tokens or item.name not in items}
    version, tokens = new.version or old.version, old.tokens or new.tokens
    return Catalog(items=tuple(items.values()), version=version, tokens=tokens)


def _clipped(step: Step) -> Step:
    if not isinstance(step, Call):
        return step
    if len(step.output) <= CLIP_CHARS and len(step.arguments) <= CLIP_CHARS:
        return step
    output, arguments = (both_ends(text, CLIP_CHARS) for text in (step.output, step.arguments))
    return evolve(step, output=output, arguments=arguments)


def _weight(step: Step) -> int:
    if isinstance(step, Call):
        return _STEP_CHARS + len(step.output) + len(step.arguments) + len(step.command)
    return _STEP_CHARS + (len(step.text) if isinstance(step, Prompt) else 0)
