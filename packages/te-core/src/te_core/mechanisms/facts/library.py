"""Keep a repository's facts: add a session's evidence, render them again, or forget one."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import evolve, field, frozen

from te_core.batches import read_batches
from te_core.context import Context
from te_core.mechanisms.facts import lifecycle, observing, rendering, tables
from te_core.mechanisms.facts.lifecycle import Knowledge
from te_core.mechanisms.facts.proposals import Proposals
from te_core.mechanisms.facts.records import Evidence
from te_core.mechanisms.facts.rendered import BLOCK, GIVEN, LISTING, Listed
from te_core.model import Refusal, Session
from te_core.safe_files import locked
from te_core.store import Scope, SessionRecord, StoredValue, sessions
from te_core.store.stored_values import owner_of
from te_core.text import one_line

KEPT_SESSIONS = 50
FORGET_DAYS = 30
CATCH_UP_SESSIONS = 20
_CATCH_UP_SECONDS = 10
_LOCK_SECONDS = 60
_MAX_FORGOTTEN = 200


@frozen(kw_only=True)
class Forgotten:
    until: Mapping[str, float] = field(factory=dict)
    """By id, and for a proposed fact also by its line."""


ARCHIVE = StoredValue("facts.archive", Knowledge, Scope.REPO)
PROPOSALS = StoredValue("facts.proposals", Proposals, Scope.REPO)
FORGOTTEN = StoredValue("facts.forgotten", Forgotten, Scope.REPO, lasting=True)


@contextlib.contextmanager
def exclusive(ctx: Context) -> Iterator[None]:
    """Lock the repository's facts, which the ingests of all hosts share."""
    folder = ctx.root.folder(ctx.root.repo(ctx.repo.key))
    with locked(folder / "facts.lock", _LOCK_SECONDS):
        yield


def study(ctx: Context, batch: Session) -> Evidence:
    # A log from another machine ran in a folder that is not this checkout.
    here = not batch.log.cwd or Path(batch.log.cwd).is_relative_to(ctx.repo.checkout)
    return observing.observe(batch, str(ctx.repo.checkout) if here else batch.log.cwd)


def add(ctx: Context, evidence: Evidence) -> bool:
    """Join `evidence` to that of `ctx.session`. Returns whether it is the session's first."""
    assert ctx.session
    earlier = tables.load(ctx.store, ctx.session.id)
    evidence = evolve(evidence, given=ctx.load(GIVEN).ids)
    tables.save(ctx.store, ctx.session.id, observing.joined(earlier or Evidence(), evidence))
    return earlier is None


def start_over(ctx: Context) -> None:
    """Empty `ctx.session`'s evidence before its log is read again. What it was given stays."""
    assert ctx.session
    if earlier := tables.load(ctx.store, ctx.session.id):
        tables.save(ctx.store, ctx.session.id, Evidence(given=earlier.given))


def catch_up(ctx: Context) -> None:
    """Read this host's latest sessions again, if they were ingested while micro-skills was off."""
    latest = "SELECT id FROM sessions WHERE repo = ? AND host = ? AND folded_at > 0"
    where = (
        f"id IN ({latest} ORDER BY started DESC LIMIT ?) "
        "AND id NOT IN (SELECT session FROM fact_evidence) ORDER BY started DESC"
    )
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    for session in sessions.select(
        ctx.store, where, ctx.repo.key, ctx.host.name, CATCH_UP_SESSIONS
    ):
        if time.monotonic() > deadline:
            return
        own = evolve(ctx, session=session, repo=evolve(ctx.repo, checkout=Path(session.checkout)))
        evidence = None
        with contextlib.suppress(Refusal, OSError):
            evidence = _read_again(own, session)
        tables.save(ctx.store, session.id, evidence)


def knowledge(ctx: Context) -> Knowledge:
    """Work out the facts from all sessions, archiving old ones. The caller holds the lock."""
    proposed, barred = ctx.load(PROPOSALS).facts, ctx.load(FORGOTTEN).until
    known, recent = ctx.load(ARCHIVE), tables.recent(ctx.store, ctx.repo.key)
    if old := list(recent)[:-KEPT_SESSIONS]:
        known = lifecycle.replay(known, [recent.pop(session) for session in old], proposed, barred)
        with ctx.store.transaction():
            ctx.save(ARCHIVE, known)
            tables.archive(ctx.store, old)
    return lifecycle.replay(known, recent.values(), proposed, barred)


def refresh(ctx: Context) -> None:
    with exclusive(ctx):
        known, settings = knowledge(ctx), ctx.settings
        limits = settings.microskills_max_facts, settings.microskills_max_tokens
        with ctx.store.transaction():
            ctx.save(BLOCK, rendering.render(known, *limits))
            ctx.save(LISTING, rendering.listing(known))


def forget(ctx: Context, id: str) -> Listed:
    """Drop a fact with its evidence. Sessions of the next `FORGET_DAYS` cannot teach it again."""
    with exclusive(ctx), ctx.store.transaction():
        fact = next((fact for fact in ctx.load(LISTING).facts if fact.id == id), None)
        if fact is None:
            raise Refusal(
                f"no fact has the id {one_line(id, 60)!r} here; `te microskills` lists the ids"
            )
        held = ctx.load(PROPOSALS)
        others = tuple(proposal for proposal in held.facts if proposal.id != id)
        keys = (id,) if others == held.facts else (id, fact.text)
        until = {**ctx.load(FORGOTTEN).until, **dict.fromkeys(keys, ctx.now + FORGET_DAYS * 86400)}
        ctx.save(FORGOTTEN, Forgotten(until=dict(list(until.items())[-_MAX_FORGOTTEN:])))
        ctx.save(PROPOSALS, evolve(held, facts=others))
    refresh(ctx)
    return fact


def inherit(ctx: Context, old_repo: str) -> None:
    """Take over from `old_repo` what no session's row carries."""
    old = owner_of(Scope.REPO, old_repo, ctx.host.name, "", None)
    if ctx.load(ARCHIVE) == Knowledge() and (archive := ARCHIVE.load(ctx.store, old)).scores:
        ctx.save(ARCHIVE, archive)
    if not ctx.load(PROPOSALS).facts and (held := PROPOSALS.load(ctx.store, old)).facts:
        ctx.save(PROPOSALS, held)
    if until := FORGOTTEN.load(ctx.store, old).until:
        ctx.save(FORGOTTEN, Forgotten(until={**until, **ctx.load(FORGOTTEN).until}))


def _read_again(ctx: Context, session: SessionRecord) -> Evidence | None:
    log = ctx.host.locate(ctx.env, session.session_id, session.log_path)
    if log is None:
        return None
    # Only the steps that were counted for it: a fork's log repeats its parent's.
    own = {row[0] for row in ctx.store.rows("SELECT key FROM seen WHERE session = ?", session.id)}
    evidence = None
    for batch in read_batches(ctx.host, log, {}):
        if steps := tuple(step for key, step in batch.keyed.items() if key in own):
            more = study(ctx, evolve(batch.session, steps=steps))
            evidence = observing.joined(evidence or Evidence(), more)
    return evidence
