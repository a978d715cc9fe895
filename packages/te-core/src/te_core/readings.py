"""How large a session's context is, from its events or from the end of its log."""

from __future__ import annotations

from contextlib import suppress

from attrs import evolve, frozen

from te_core.context import Context
from te_core.model import Event, EventKind, Log, Refusal, Request, Source
from te_core.store import Scope, StoredValue

FIVE_MINUTES, AN_HOUR = 300, 3600
USUAL_PREFIX = 20_000


@frozen(kw_only=True)
class Reading:
    used: int = 0
    """The last finished request and its response."""
    at: float = 0
    model: str = ""
    compacted: bool = False
    """The conversation has been compacted since, so its size is unknown."""
    cache_seconds: int = 0
    """`AN_HOUR` after a write to the one-hour cache, and `FIVE_MINUTES` after any other write."""
    tier: str = ""
    region: str = ""
    first: int | None = None
    """The first reading: 0 before it, and None if the session began without us."""
    log_path: str = ""
    """Kept because finding a log can cost far more than reading its end."""

    @property
    def size(self) -> int:
        """0 if unknown."""
        return 0 if self.compacted else self.used

    @property
    def prefix(self) -> int:
        return self.first or min(USUAL_PREFIX, self.used)

    def has_expired(self, now: float, usual_seconds: int) -> bool:
        """Whether its cache is gone, given how long its model keeps one by default."""
        # A provider that logs no write and promises no more has hardly ever kept one for an hour.
        is_known = self.cache_seconds or usual_seconds > FIVE_MINUTES
        life = max(self.cache_seconds, usual_seconds) if is_known else AN_HOUR
        return bool(self.at) and now - self.at > life


READING = StoredValue("context.reading", Reading, Scope.SESSION)


def follow(ctx: Context, event: Event) -> Reading:
    """The session's reading after `event`. It is written only if it has changed."""
    reading = stored = ctx.load(READING)
    if event.kind is EventKind.START and event.source in (Source.NEW, Source.CLEAR):
        reading = Reading(first=0)
    else:
        # After a break the request's time and kind of cache matter, and only the log has those.
        returning = event.kind in (EventKind.START, EventKind.PROMPT)
        request = None
        if returning or not event.context_tokens:
            request, reading = _logged(ctx, event, reading)
        if request:
            reading = _with_request(reading, request, ctx.now)
        elif event.context_tokens:
            reading = _with_size(reading, event.context_tokens, ctx.now)
        if event.model and event.model != reading.model and not (request and request.model):
            reading = evolve(reading, model=event.model)
        if event.kind is EventKind.START and event.source is Source.COMPACT:
            reading = evolve(reading, compacted=True)
    if reading != stored:
        ctx.save(READING, reading)
    return reading


def current(ctx: Context, session_id: str) -> int:
    """For a command: the size now, or 0. What hooks saw stands in for a log out of reach."""
    stored = ctx.load(READING) if ctx.session else Reading()
    with suppress(Refusal, OSError):
        if log := ctx.host.locate(ctx.env, session_id, ctx.session.log_path if ctx.session else ""):
            request = ctx.host.last_request(log)
            return _with_request(stored, request, ctx.now).size if request else 0
    return stored.size


def _logged(ctx: Context, event: Event, reading: Reading) -> tuple[Request | None, Reading]:
    with suppress(Refusal, OSError):
        if reading.log_path:
            known = Log(session_id=event.session_id, path=reading.log_path)
            if request := ctx.host.last_request(known):
                return request, reading
    with suppress(Refusal, OSError):
        path = ctx.session.log_path if ctx.session else event.log_path
        if log := ctx.host.locate(ctx.env, event.session_id, path):
            return ctx.host.last_request(log), evolve(reading, log_path=log.path)
    return None, reading


def _with_size(reading: Reading, used: int, now: float) -> Reading:
    # The same size is the same request, which a log may still end with just after a compaction.
    if used == reading.used or not used:
        return reading
    first = used if reading.first == 0 else reading.first
    return evolve(reading, used=used, at=now, compacted=False, first=first)


def _with_request(reading: Reading, request: Request, now: float) -> Reading:
    usage = request.usage
    reading = _with_size(reading, usage.context + usage.output, now)
    written_for = AN_HOUR if usage.cache_write_1h else FIVE_MINUTES if usage.cache_write else 0
    return evolve(
        reading,
        at=request.at or reading.at,
        model=request.model or reading.model,
        cache_seconds=written_for or reading.cache_seconds,
        tier=request.tier,
        region=request.region,
    )
