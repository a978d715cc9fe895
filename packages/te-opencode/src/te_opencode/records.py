"""Read a session's messages, and those of its subagents, as records."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, repeat
from pathlib import Path
from typing import Any

from attrs import astuple, evolve

from te_core import Bookmark, Log, Purpose, Record, Request, Usage, hookimpl
from te_core.adapting import logged_cost
from te_core.logfiles import seconds
from te_opencode import exports, messages
from te_opencode.logs import LOOK_BACK
from te_opencode.messages import Message, SessionInfo
from te_opencode.store import is_store, opened


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterator[Record]:
    """A cursor holds, for each session, the time of the first message that is still to be read."""
    path, marks = Path(log.path), dict(cursor)
    if is_store(path):
        with opened(path) as store:
            if not (root := store.session(log.session_id)):
                return
            family = store.family(root)
            yield from _steps({s: store.messages(s, _since(s, cursor)) for s in family}, marks)
            for session in (member for member in family if member.totals):
                yield from _without_a_message(session, store.messages(session, 0), not cursor)
    elif export := exports.load(path):
        since = _since(export.session, cursor)
        unread = (message for message in export.messages if not 0 < message.created < since)
        yield from _steps({export.session: unread}, marks)
        yield from _without_a_message(export.session, export.messages, not cursor)
    else:
        return
    yield Bookmark(cursor=marks)


@hookimpl
def te_last_request(log: Log) -> Request | None:
    path = Path(log.path)
    if not is_store(path):
        export = exports.load(path)
        return _last_request(reversed(export.messages)) if export else None
    with opened(path) as store:
        session = store.session(log.session_id)
        return _last_request(store.newest_first(session)) if session else None


def _since(session: SessionInfo, cursor: Mapping[str, Any]) -> int:
    """What is older than its session is a fork's copy, and belongs to the original."""
    return max(session.created, messages.milliseconds(cursor.get(session.id)))


def _agent(session: SessionInfo) -> str:
    """A subagent stays one when its parent is gone: its prompt is not the person's."""
    return session.agent or "subagent" if session.parent else ""


def _steps(
    unread: Mapping[SessionInfo, Iterable[Message]], marks: dict[str, Any]
) -> Iterator[Record]:
    """The steps of several sessions in order of time. `marks` moves on as they are given."""
    streams = (zip(repeat(session), found) for session, found in unread.items())
    for session, message in heapq.merge(*streams, key=lambda item: item[1].created):
        yield from messages.steps(message, _agent(session))
        # Only a response moves the mark, since a prompt may be queued behind an unfinished one.
        if message.kind in ("assistant", "compaction"):
            marks[session.id] = message.created + message.finished


def _without_a_message(
    session: SessionInfo, held: Iterable[Message], first_reading: bool
) -> Iterator[Request]:
    """What only 2.x's sums hold: the request for a title, and those that the person undid."""
    if session.totals is None:
        return
    found = list(filter(None, map(messages.request, held)))
    own = [request for request in found if not 0 < request.at < seconds(session.created)]
    counted = Usage.total(request.usage for request in own)
    rest = Usage(*(a - b for a, b in zip(astuple(session.totals), astuple(counted), strict=True)))
    if not own or not rest.context or min(astuple(rest)) < 0:
        return
    cost = round((session.cost or 0) - sum(request.logged_usd or 0 for request in own), 9)
    request = Request(
        id=f"{session.id}/title",
        at=own[0].at,
        model="",
        usage=rest,
        agent=_agent(session),
        purpose=Purpose.ASIDE,
        logged_usd=logged_cost(cost),
    )
    if rest.context < own[0].usage.context:  # smaller than any request with tools
        yield request
    # An earlier reading saw them before they were undone. And a fork's sums may hold its copies.
    elif first_reading and own == found:
        last = own[-1]
        count = max(round(rest.context / max(r.usage.context or 1 for r in own)), 1)  # an estimate
        undone = evolve(request, id=f"{session.id}/undone", purpose=Purpose.WORK, count=count)
        yield evolve(undone, at=last.at, model=last.model, tier=last.tier)


def _last_request(newest_first: Iterable[Message]) -> Request | None:
    for message in islice(newest_first, LOOK_BACK):
        if message.compacted:
            break
        if not message.summarizes and (found := messages.request(message)):
            return found
    return None
