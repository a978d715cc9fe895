"""Offer playbooks in a session: the index and news at its start, and one for a prompt."""

from __future__ import annotations

import os.path

from attrs import evolve, frozen

from te_core.context import Context
from te_core.mechanisms.playbooks import messages, prompts
from te_core.mechanisms.playbooks.library import Library
from te_core.mechanisms.playbooks.records import Playbook, State
from te_core.mechanisms.playbooks.track_record import missing
from te_core.model import NOTHING, Answer, Event, Injection, Notice, Source
from te_core.store import Scope, StoredValue, sessions

_MAX_GIVEN = 50
_MAX_NAMES = 12


@frozen
class Given:
    """The ids of the playbooks that a session was sent."""

    ever: tuple[str, ...] = ()
    in_context: tuple[str, ...] = ()


GIVEN = StoredValue("playbooks.given", Given, Scope.SESSION)


def library_of(ctx: Context) -> Library:
    return Library(ctx.store, ctx.repo.key)


def as_here(playbook: Playbook, ctx: Context) -> Playbook:
    """Drop a playbook's exported script if this checkout does not have it yet."""
    if playbook.script and not os.path.isfile(ctx.repo.checkout / playbook.script):
        return evolve(playbook, script="")
    return playbook


def suspend(ctx: Context, playbook: Playbook, reason: str) -> None:
    suspended = evolve(playbook, state=State.SUSPENDED, reason=reason, since=ctx.now)
    library_of(ctx).save(suspended, news=True)


def on_start(ctx: Context, event: Event) -> Answer:
    if event.source is Source.FORK:
        if parent := sessions.find(ctx.store, ctx.host.name, event.parent_id):
            ctx.save(GIVEN, evolve(ctx, session=parent).load(GIVEN))
    elif event.begins_context and (given := ctx.load(GIVEN)).in_context:
        ctx.save(GIVEN, evolve(given, in_context=()))
    text = _index(ctx) if event.begins_context else ""
    injections = (Injection("index", text, standing=True),) if text else ()
    return Answer(injections=injections, notices=_news(ctx))


def on_prompt(ctx: Context, event: Event) -> Answer:
    library = library_of(ctx)
    id = library.best_match(prompts.keywords(prompts.gist(event.prompt)).keys())
    if id is None or id in (given := ctx.load(GIVEN)).in_context:
        return NOTHING
    if (playbook := library.by_id(id)) is None:
        return NOTHING
    if reason := missing(playbook, ctx.repo.checkout):
        suspend(ctx, playbook, reason)
        return Answer(notices=_news(ctx))
    ever = tuple(dict.fromkeys((*given.ever, id)))
    ctx.save(GIVEN, Given(ever[-_MAX_GIVEN:], (*given.in_context, id)[-_MAX_GIVEN:]))
    text = messages.for_model(as_here(playbook, ctx))
    return Answer(injections=(Injection("playbook", text, this_turn=True),))


def _index(ctx: Context) -> str:
    library = library_of(ctx)
    sql = (
        "SELECT 1 FROM sessions JOIN archive ON archive.session = sessions.id "
        "WHERE repo = ? AND body != '' AND stored >= ? LIMIT 1"
    )
    archive = ctx.store.value(sql, ctx.repo.key, kept_since(ctx.now, ctx.settings.archive_days))
    names = library.latest_names(_MAX_NAMES)
    total = library.counts()[State.APPROVED.value] if names else 0
    return messages.index(names, total, bool(archive), ctx.command)


def kept_since(now: float, days: int) -> float:
    return now - days * 86400


def _news(ctx: Context) -> tuple[Notice, ...]:
    news = library_of(ctx).take_news() if ctx.treated else []
    notices = []
    if names := [playbook.name for playbook in news if playbook.state is State.PROPOSED]:
        notices.append(Notice("playbook-proposed", messages.proposed(names)))
    if stopped := [playbook for playbook in news if playbook.state is State.SUSPENDED]:
        notices.append(Notice("playbook-suspended", messages.suspended(stopped)))
    return tuple(notices)
