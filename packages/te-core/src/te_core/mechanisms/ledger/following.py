"""Carry a running session's `Tracker` from one ingest to the next."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Sequence

import msgspec
from attrs import evolve

from te_core.accounting.sources import Shortened, Tracker
from te_core.context import Context
from te_core.model import Call, Prompt, Step
from te_core.safe_files import write_atomic
from te_core.secrets import mask

FOLDER = "sources"
KEEP_SECONDS = 3 * 86400


def follow(ctx: Context, steps: Sequence[Step], shortened: Shortened | None) -> list[str | None]:
    if ctx.session is None or not ctx.session.live:
        return Tracker().follow(steps, shortened)
    name = hashlib.sha256(ctx.session.session_id.encode(errors="replace")).hexdigest()[:16]
    file, tracker = ctx.root.folder(ctx.root.repo(ctx.repo.key) / FOLDER) / name, Tracker()
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        tracker = msgspec.msgpack.decode(file.read_bytes(), type=Tracker)
    found = tracker.follow(map(_masked, steps), shortened)
    write_atomic(file, msgspec.msgpack.encode(tracker), 0o600)
    os.utime(file, (ctx.now, ctx.now))
    return found


def tidy(ctx: Context) -> None:
    for file in ctx.root.repo("any").parent.glob(f"*/{FOLDER}/*"):
        with contextlib.suppress(FileNotFoundError):
            if ctx.now - file.stat().st_mtime > KEEP_SECONDS:
                file.unlink()


def _masked(step: Step) -> Step:
    """Not even a checksum of a secret is stored."""
    if isinstance(step, Call):
        command, arguments, output = map(mask, (step.command, step.arguments, step.output))
        return evolve(step, command=command, arguments=arguments, output=output)
    return evolve(step, text=mask(step.text)) if isinstance(step, Prompt) else step
