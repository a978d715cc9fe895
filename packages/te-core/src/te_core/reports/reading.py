"""Tallying many logs, on several cores where that pays."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Generator, Iterator, Sequence, Set
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from attrs import define, field, fields

from te_core.accounting.meter import Tally
from te_core.accounting.notes import guarded, note_call
from te_core.accounting.pricing import Prices
from te_core.accounting.sources import Shortened, Tracker, with_sources
from te_core.batches import read_batches
from te_core.damage import Damage
from te_core.hosts import Host, Plugins
from te_core.model import Call, Catalog, CatalogItem, Compaction, Log, Prompt, Refusal

# Less than this is read sooner than a process can be started.
BYTES_A_PROCESS = 4 * 1024 * 1024
MAX_PROCESSES = 4
LAST_LOGS = 4 * MAX_PROCESSES
# A forked process finds its adapter here. Any other has to look for it.
_hosts: dict[str, Host] = {}


@define
class Read:
    """What one log showed, without any of its text."""

    log: Log
    tally: Tally = field(factory=Tally)
    keys: set[int] = field(factory=set)
    used: set[str] = field(factory=set)
    items: dict[str, CatalogItem] = field(factory=dict)
    version: str = ""
    """The agent's, if the log shows it."""
    problem: str = ""
    """Why it could not be read."""
    warning: str = ""
    damage: list[Damage] = field(factory=list)


class _Extras(NamedTuple):
    """The slow work on results' text that is wanted."""

    shortening: bool
    sources: bool


def read_all(
    host: Host, logs: Sequence[Log], prices: Prices, shortening: bool, sources: bool = False
) -> Iterator[Read]:
    """One for each of `logs`, in order. A step counts in the first log that holds it."""
    seen: set[int] = set()
    extras = _Extras(shortening, sources)
    with contextlib.closing(_each_alone(host, logs, prices, extras)) as ahead:
        for log in logs:
            read = next(ahead, None)
            if read is None or not seen.isdisjoint(read.keys):  # a fork repeats its parent
                read = _read(host, prices, extras, seen, log)
            if not read.problem:
                seen |= read.keys
            read.keys.clear()
            yield read


def _each_alone(
    host: Host, logs: Sequence[Log], prices: Prices, extras: _Extras
) -> Generator[Read, None, None]:
    """Each log as if there were no other. It stops early if processes do not pay or work."""
    size = sum(log.size for log in logs)
    processes = min(size // BYTES_A_PROCESS, os.cpu_count() or 1, MAX_PROCESSES, len(logs))
    if processes < 2:
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    _hosts[host.name] = host
    # A sandbox may allow no processes or semaphores, and a path may be no valid Unicode.
    with contextlib.suppress(OSError, NotImplementedError, BrokenExecutor, UnicodeError):
        pool = ProcessPoolExecutor(processes)
        try:
            read = partial(_read_alone, host.name, prices, extras)
            # The last go largest first, so that the processes finish together.
            queue = list(range(len(logs)))
            queue[-LAST_LOGS:] = sorted(queue[-LAST_LOGS:], key=lambda at: -logs[at].size)
            pending = {at: pool.submit(read, logs[at]) for at in queue}
            for at in range(len(logs)):
                yield unpacked(pending.pop(at).result())
        finally:
            pool.shutdown(cancel_futures=True)


def _read_alone(name: str, prices: Prices, extras: _Extras, log: Log) -> bytes:
    """Packed, since pickling these records takes three times as long."""
    host = _hosts.get(name) or _hosts.setdefault(name, Plugins().host(name))
    return msgspec.msgpack.encode(_read(host, prices, extras, frozenset(), log))


def _read(host: Host, prices: Prices, extras: _Extras, seen: Set[int], log: Log) -> Read:
    """A batch at a time, so that no log's text has to fit in memory."""
    read = Read(log)

    def warn(error: Exception) -> None:
        read.warning = f"shortening could not be estimated for every result: {error!r}"

    saved_chars = None
    shown: Shortened | None = None
    if extras.shortening:
        from te_core.mechanisms.shortening import estimate

        saved_chars = guarded(estimate.saved_chars, warn)
        shown = partial(estimate.shown, checkout=Path(log.cwd))
    tracker = Tracker()
    sources: list[str | None] = []
    note = partial(note_call, checkout=Path(log.cwd), saved_chars=saved_chars)
    try:
        for batch in read_batches(host, log, {}):
            keyed = batch.keyed
            read.damage += batch.damage
            steps = [s for key, s in keyed.items() if key not in seen and key not in read.keys]
            read.keys.update(keyed)
            # Which files were read tells only what is read again after a compaction.
            compacts = any(isinstance(step, Compaction) for step in steps)
            files = compacts or not batch.last or bool(read.tally.meter.forgotten)
            read.tally.add(steps, prices, partial(note, files=files))
            sources += tracker.follow(steps, shown) if extras.sources else ()
            read.used.update(n for s in steps if isinstance(s, (Call, Prompt)) for n in s.uses)
            catalog = batch.session.catalog or Catalog(items=())
            read.version = catalog.version or read.version
            for item in catalog.items:
                if item.tokens or item.name not in read.items:
                    read.items[item.name] = item
        if extras.sources:
            read.tally.charges = with_sources(read.tally.charges, sources)
    except Refusal as refusal:
        read.problem = str(refusal)
    return read
