"""What a session runs under. It is noted at each start, because no log shows it."""

from __future__ import annotations

from attrs import astuple, fields, frozen

from te_core.context import PRUNED, Context
from te_core.model import Capability, Event, EventKind, Plan, Research, Source
from te_core.store import Store
from te_core.text import tokens

# What an agent puts around a listed name and description, and a tool without parameters.
_LISTING_TOKENS = 15
_GAUGE_TOOL_TOKENS = 80


@frozen(kw_only=True)
class Terms:
    at: float = 0
    resumed: bool = False
    pruned: int = 0
    """The tokens left out of each request."""
    budget: int = 0
    masking: bool = False
    research: int = 0
    gauge: int = 0
    """These two are the tokens that our own items add to each request."""


_COLUMNS = ", ".join(field.name for field in fields(Terms))


def of_session(store: Store, session: int) -> list[Terms]:
    rows = store.rows(f"SELECT {_COLUMNS} FROM terms WHERE session = ? ORDER BY at", session)
    return [Terms(**row) for row in rows]


def note_start(ctx: Context, session: int, source: Source, governed: Plan) -> None:
    resumed = source is Source.RESUME
    if resumed and ctx.host.can(Capability.PRUNE_BY_PLAN) and of_session(ctx.store, session):
        return  # a plan stays with its session
    terms = Terms(
        at=ctx.now,
        resumed=resumed,
        pruned=ctx.load(PRUNED).tokens,
        budget=governed.budget,
        masking=governed.masking,
        research=_listed(governed.research) if governed.research else 0,
        gauge=_GAUGE_TOOL_TOKENS if governed.gauge_tool else 0,
    )
    ctx.store.execute(
        "REPLACE INTO terms VALUES (?, ?, ?, ?, ?, ?, ?, ?)", session, *astuple(terms)
    )


def note_draw(ctx: Context, event: Event) -> None:
    """Only a conversation that begins at its draw is wholly in one arm."""
    session, chance = ctx.session, ctx.settings.holdout
    if session is None or not 0 < chance < 1:
        return
    is_first = session.started == ctx.now
    if event.kind is EventKind.START and event.source in (Source.RESUME, Source.FORK):
        if is_first or not of_session(ctx.store, session.id):  # a start can follow the prompt
            ctx.store.execute("DELETE FROM draws WHERE session = ?", session.id)
    elif is_first and not session.shadow and event.kind in (EventKind.START, EventKind.PROMPT):
        ctx.store.execute("INSERT OR IGNORE INTO draws VALUES (?, ?)", session.id, chance)


def _listed(research: Research) -> int:
    skill = tokens(research.skill_name + research.skill_description) + _LISTING_TOKENS
    agent = tokens(research.agent_name + research.agent_description) + _LISTING_TOKENS
    return skill + (agent if research.agent_name else 0)
