"""Record what a session runs under at each of its starts, because no log shows that."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from te_core.context import Context
from te_core.model import Capability, Event, EventKind, Source
from te_core.store import Store


@frozen
class Start:
    at: float
    resumed: bool
    values: Mapping[str, Any]
    """By the name of a line in `te savings`."""


def of_session(store: Store, session: int) -> list[Start]:
    rows = store.rows(
        "SELECT at, resumed, terms FROM starts WHERE session = ? ORDER BY at", session
    )
    return [Start(at, bool(resumed), json.loads(terms)) for at, resumed, terms in rows]


def is_start(ctx: Context, event: Event) -> bool:
    """Whether settings are read anew here. A bridge's plan stays with a resumed session."""
    if event.kind is not EventKind.START or event.source is Source.COMPACT or not ctx.session:
        return False
    if event.source is Source.RESUME and ctx.host.can(Capability.PRUNE_BY_PLAN):
        return all(start.at == ctx.now for start in of_session(ctx.store, ctx.session.id))
    return True


def note(ctx: Context, event: Event, values: Mapping[str, Any]) -> None:
    """Add to what is known of the start at hand."""
    assert ctx.session is not None
    terms = json.dumps({name: value for name, value in values.items() if value})
    ctx.store.execute(
        "INSERT INTO starts VALUES (?, ?, ?, ?) "
        "ON CONFLICT (session, at) DO UPDATE SET terms = json_patch(terms, excluded.terms)",
        *(ctx.session.id, ctx.now, event.source is Source.RESUME, terms),
    )


def correct(ctx: Context, name: str, value: object) -> None:
    """The session's log shows that it ran under another value than was noted."""
    assert ctx.session is not None
    sql = "UPDATE starts SET terms = json_patch(terms, ?) WHERE session = ?"
    ctx.store.execute(sql, json.dumps({name: value}), ctx.session.id)
