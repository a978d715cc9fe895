"""Tally many logs, on several cores where that pays."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from attrs import define, field, frozen

from te_core.accounting.meter import CallNote, Meter, Tally, summed
from te_core.accounting.pricing import Prices
from te_core.batches import Batch, read_batches
from te_core.damage import Damage
from te_core.hosts import Host, Plugins
from te_core.model import Call, Capability, CatalogItem, Compaction, Log, Prompt, Refusal, Step

# Less than this is read sooner than a process can be started.
BYTES_A_PROCESS = 4 * 1024 * 1024
MAX_PROCESSES = 4
LAST_LOGS = 4 * MAX_PROCESSES
# A forked process finds its adapter here. Any other has to look for it.
_hosts: dict[str, Host] = {}

J = TypeVar("J", bound="Job")
Progress = Callable[[Sequence[Any]], Iterable[Any]]


class Detail(IntEnum):
    """How much of a log is worked out. Each takes longer than the one before."""

    TOTALS = 0
    REPLAYS = 1
    SOURCES = 2
    """Also where calls got their names from."""


@frozen(kw_only=True, eq=False)
class Job:
    """A log to read, from its start unless an ingest has left a `cursor` and a `meter`."""

    host: Host
    log: Log
    cursor: Mapping[str, Any] = field(factory=dict)
    meter: Meter | None = None
    after: float = -1
    """Steps up to this time have been counted."""


@define
class Read:
    """What one log showed, without any of its text."""

    tally: Tally = field(factory=Tally)
    keys: set[int] = field(factory=set)
    """Those of the steps that count in this log."""
    used: set[str] = field(factory=set)
    items: dict[str, CatalogItem] = field(factory=dict)
    version: str = ""
    """The agent's, if the log shows it."""
    problem: str = ""
    """Why it could not be read."""
    warning: str = ""
    damage: list[Damage] = field(factory=list)


def read_all(
    jobs: Sequence[J],
    prices: Prices,
    detail: Detail,
    progress: Progress = iter,
    counted: Callable[[J, Collection[int]], set[int]] = lambda job, keys: set(),
) -> Iterator[tuple[J, Read]]:
    """In order. A step counts in the first log that holds it, unless it is `counted` already."""
    seen: set[int] = set()

    def taken(job: J, keys: Collection[int]) -> set[int]:
        return seen.intersection(keys) | counted(job, keys)

    with contextlib.closing(_each_alone(jobs, prices, detail)) as alone:
        # The processes are forked before the progress bar starts a thread.
        ahead = chain([next(alone, None)], alone)
        for job in progress(jobs):
            read = next(ahead, None)
            if read is None or taken(job, read.keys):  # a fork repeats its parent
                read = _read(job, prices, detail, partial(taken, job))
            if not read.problem:
                seen |= read.keys
            yield job, read
            read.keys.clear()


def _each_alone(jobs: Sequence[Job], prices: Prices, detail: Detail) -> Generator[Read, None, None]:
    """Each log as if there were no other. It stops early if processes do not pay or work."""
    sizes = [0 if job.cursor else job.log.size for job in jobs]
    processes = min(sum(sizes) // BYTES_A_PROCESS, os.cpu_count() or 1, MAX_PROCESSES, len(jobs))
    if processes < 2:
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    _hosts.update({job.host.name: job.host for job in jobs})
    # A sandbox may allow no processes or semaphores, and a path may be no valid Unicode.
    with contextlib.suppress(OSError, NotImplementedError, BrokenExecutor, UnicodeError):
        pool = ProcessPoolExecutor(processes, initializer=_start, initargs=(prices, detail))
        try:
            # The last go largest first, so that the processes finish together.
            queue = list(enumerate(jobs))
            queue[-LAST_LOGS:] = sorted(queue[-LAST_LOGS:], key=lambda one: -sizes[one[0]])
            pending = {
                at: pool.submit(_read_alone, j.host.name, j.log, j.cursor, j.meter, j.after)
                for at, j in queue
            }
            for at in range(len(jobs)):
                yield unpacked(pending.pop(at).result())
        finally:
            pool.shutdown(cancel_futures=True)


_asked: tuple[Prices, Detail]


def _start(prices: Prices, detail: Detail) -> None:
    global _asked
    _asked = prices, detail


def _read_alone(
    name: str, log: Log, cursor: Mapping[str, Any], meter: Meter | None, after: float
) -> bytes:
    host = _hosts.get(name) or _hosts.setdefault(name, Plugins().host(name))
    return packed(Job(host=host, log=log, cursor=cursor, meter=meter, after=after), *_asked)


def packed(job: Job, prices: Prices, detail: Detail) -> bytes:
    """Read a log for another process. Pickling these records would take three times as long."""
    return msgspec.msgpack.encode(_read(job, prices, detail, lambda keys: set()))


def unpacked(read: bytes) -> Read:
    return msgspec.msgpack.decode(read, type=Read)


def _read(
    job: Job, prices: Prices, detail: Detail, taken: Callable[[Collection[int]], set[int]]
) -> Read:
    """A batch at a time, so that no log's text has to fit in memory."""
    read, log = Read(Tally(job.meter or Meter())), job.log
    note = _note_taker(job, read) if detail else None
    follow = _source_finder(job) if detail is Detail.SOURCES else None
    sources: list[str | None] = []
    batches = read_batches(job.host, log, job.cursor, only_requests=not detail)
    while batch := _next(batches, read, log):
        read.damage += batch.damage
        new = batch.keyed.keys() - read.keys - taken(batch.keyed)
        steps = [step for key, step in batch.keyed.items() if key in new and step.at > job.after]
        read.keys |= new
        if note is None:
            read.tally.spending += summed(steps, log.branch)
            continue
        # Which files were read tells only what is read again after a compaction.
        compacts = any(isinstance(step, Compaction) for step in steps)
        files = compacts or not batch.last or bool(read.tally.meter.forgotten)
        read.tally.add(steps, prices, partial(note, files=files), log.branch)
        sources += follow(steps) if follow else ()
        read.used.update(n for s in steps if isinstance(s, (Call, Prompt)) for n in s.uses)
        if catalog := batch.session.catalog:
            read.version = catalog.version or read.version
            read.items |= {i.name: i for i in catalog.items if i.tokens or i.name not in read.items}
    if follow and not read.problem:
        from te_core.accounting.sources import with_sources

        read.tally.charges = with_sources(read.tally.charges, sources)
    return read


def _source_finder(job: Job) -> Callable[[Sequence[Step]], Iterable[str | None]]:
    from te_core.accounting.sources import Tracker
    from te_core.mechanisms.shortening import estimate

    shortens, tracker = job.host.can(Capability.REPLACE_RESULTS), Tracker()
    shown = partial(estimate.shown, checkout=Path(job.log.cwd)) if shortens else None
    return lambda steps: tracker.follow(steps, shown)


def _next(batches: Iterator[Batch], read: Read, log: Log) -> Batch | None:
    try:
        return next(batches, None)
    except Refusal as refusal:
        read.problem = str(refusal)
    except Exception as error:  # one log that trips its reader must not hide the rest
        read.problem = f"cannot read {log.path}: {type(error).__name__}"
    return None


def _note_taker(job: Job, read: Read) -> Callable[..., CallNote]:
    from te_core.accounting.notes import guarded, note_call, with_marks

    def warn(error: Exception) -> None:
        read.warning = f"shortening could not be estimated for every result: {error!r}"

    saved_chars = None
    if job.host.can(Capability.REPLACE_RESULTS):
        from te_core.mechanisms.shortening import estimate

        saved_chars = guarded(estimate.saved_chars, warn)
    note = partial(note_call, checkout=Path(job.log.cwd), saved_chars=saved_chars)
    if job.host.info.has_lever("executor_model"):
        return partial(with_marks, note, Path(job.log.cwd))
    return note
