"""Have the agent try the facts and playbooks that are most worth checking, in a scratch clone."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from te_core.context import Context
from te_core.experiments import clones
from te_core.experiments.tasks import Task
from te_core.mechanisms.facts import library, tables
from te_core.mechanisms.facts.lifecycle import Tracked
from te_core.mechanisms.facts.rendered import LISTING
from te_core.mechanisms.playbooks import learning, track_record
from te_core.mechanisms.playbooks.library import Library
from te_core.mechanisms.playbooks.records import NOT_RUN, Playbook, State
from te_core.model import Session
from te_core.runtime.unattended import run_agent
from te_core.store import Scope, StoredValue, sessions

DAY = 86400
OLD_DAYS = 90
KEPT_OUTCOMES = 200
CONFIRMED, CONTRADICTED, UNDECIDED = "confirmed", "contradicted", "undecided"
_RULES = (
    "This is a scratch clone. First install the project's dependencies in it, the way the project "
    "does. Change no tracked file, and push, publish and deploy nothing."
)


@frozen(kw_only=True)
class Item:
    kind: str
    """`fact` or `playbook`."""
    id: str
    text: str
    score: float


@frozen(kw_only=True)
class Outcome:
    kind: str
    id: str
    at: float
    result: str
    cost_usd: float


@frozen
class _Outcomes:
    latest: tuple[Outcome, ...] = ()


OUTCOMES = StoredValue("explore.outcomes", _Outcomes, Scope.REPO)


def ranked(ctx: Context) -> list[Item]:
    """Most worth checking first: much used, long unchecked, and with little evidence.

    Whatever was seen or tried within a day is left out. So is a playbook without a check step,
    since its other steps may reach beyond the clone.
    """
    tried = ctx.load(OUTCOMES).latest

    def item(kind: str, id: str, text: str, uses: int, evidence: int, seen: float) -> Item:
        own = [outcome.at for outcome in tried if (outcome.kind, outcome.id) == (kind, id)]
        days = min((ctx.now - max([seen, *own])) // DAY, OLD_DAYS)
        score = (1 + math.log1p(uses)) * days / math.sqrt(1 + evidence + len(own))
        return Item(kind=kind, id=id, text=text, score=round(score, 2))

    items = [
        item("fact", fact.id, fact.text, fact.needed, fact.confirmed, fact.last_seen)
        for fact in ctx.load(LISTING).facts
        if fact.state != "retired"
    ]
    playbooks = Library(ctx.store, ctx.repo.key)
    for playbook in playbooks.all():
        if playbook.state is not State.REJECTED and (checks := _checks(playbook)):
            uses = playbooks.uses(playbook)
            times = [turn.at for turn in playbook.evidence] + [use.at for use in uses]
            seen = max(times, default=playbook.since)
            text = "; ".join(playbook.steps[at].text for at in checks)
            green = track_record.green_uses(uses)
            items.append(item("playbook", playbook.name, text, len(uses), green, seen))
    return sorted((item for item in items if item.score > 0), key=lambda item: -item.score)


def explore(
    ctx: Context, items: Sequence[Item], max_usd: float, model: str, timeout: float
) -> Iterator[Outcome]:
    """Try each in a clone of its own. The cap is checked between runs."""
    spent = 0.0
    for item in items:
        if spent >= max_usd:
            return
        folder = Path(
            tempfile.mkdtemp(prefix="explore-", dir=ctx.root.folder(ctx.root.experiments))
        )
        try:
            checkout, source = (
                folder.resolve() / ctx.repo.checkout.name,
                clones.Clones(ctx.env, folder),
            )
            task = Task(id=item.id, repo=str(ctx.repo.checkout), commit="HEAD", prompt="", check="")
            source.check_out(evolve(task, commit=source.commit_of(task)), checkout)
            ran = run_agent(
                ctx,
                lambda text: ctx.host.task(ctx.env, text, model),
                _prompt(item),
                timeout,
                checkout,
            )
        finally:
            clones.remove(folder)
        record = sessions.find(ctx.store, ctx.host.name, ran.session.log.session_id)
        judge = _judge_fact if item.kind == "fact" else _judge_playbook
        result = judge(evolve(ctx, session=record), item, ran.session)
        outcome = Outcome(kind=item.kind, id=item.id, at=ctx.now, result=result, cost_usd=ran.usd)
        with ctx.store.transaction():
            ctx.save(OUTCOMES, _Outcomes((*ctx.load(OUTCOMES).latest, outcome)[-KEPT_OUTCOMES:]))
        spent += ran.usd
        yield outcome


def _prompt(item: Item) -> str:
    if item.kind == "fact":
        task = "Run each command that this note is about, also one that it says fails"
    else:
        task = "Run these checks, with a fitting value for anything in angle brackets"
    return f"{_RULES}\n{task}, then stop:\n\n{item.text}"


def _judge_fact(ctx: Context, item: Item, session: Session) -> str:
    """The usual rules weigh what the commands did. The model's words are never read."""
    assert ctx.session is not None

    def tracked() -> Tracked | None:
        with library.exclusive(ctx):
            return next((t for t in library.knowledge(ctx).tracked if t.fact.id == item.id), None)

    before = tracked()
    tables.save(ctx.store, ctx.session.id, evolve(library.study(ctx, session), staged=True))
    library.refresh(ctx)
    if not (before and (after := tracked())):
        return UNDECIDED
    if after.contradicted > before.contradicted or after.doubts > before.doubts:
        return CONTRADICTED
    return CONFIRMED if after.confirmed > before.confirmed else UNDECIDED


def _judge_playbook(ctx: Context, item: Item, session: Session) -> str:
    """Its state stays as it is: only the person approves one."""
    playbook = Library(ctx.store, ctx.repo.key).named(item.id)
    for entry in learning.study(ctx, session)[-1:]:
        started = tuple(c for c in entry.run.commands if not c.error.startswith(NOT_RUN))
        use = track_record.use_of(playbook, evolve(entry.run, commands=started))
        if set(use.failures) & set(_checks(playbook)):
            return CONTRADICTED
        if set(use.passed) >= set(_checks(playbook)):
            return CONFIRMED
    return UNDECIDED


def _checks(playbook: Playbook) -> list[int]:
    return [at for at, step in enumerate(playbook.steps) if step.check]
