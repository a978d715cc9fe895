"""Move facts from candidate to active to retired, one session at a time. No I/O."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from itertools import combinations

from attrs import evolve, field, frozen

from te_core.mechanisms.facts import proposals
from te_core.mechanisms.facts.proposals import Proposal
from te_core.mechanisms.facts.records import Fact, Form, Kind, Past, Saw, Verdict
from te_core.mechanisms.facts.rules import RULES

CONFIRMATIONS = 3
MIN_RELEVANT = 3
MIN_NEEDED_SHARE = 0.4
DECAY = 0.8
CONTRADICTION_WEIGHT = 5
LAPSE_SESSIONS = 50
"""A fact that the agent trusts is never tested, so one that nothing touches for long retires."""
_MAX_TRACKED, _MAX_SCORES, _MAX_OPTIONS, _MAX_COUNTS, _MAX_EDIT_SETS = 60, 200, 6, 20, 10


class State(str, Enum):
    CANDIDATE = "candidate"
    ACTIVE = "active"
    RETIRED = "retired"


@frozen(kw_only=True)
class Tracked:
    """A fact with its state, and counts of the sessions for and against it."""

    fact: Fact
    born: float
    last_seen: float = 0
    state: State = State.CANDIDATE
    relevant: int = 0
    needed: int = 0
    confirmed: int = 0
    contradicted: int = 0
    support: float = 0
    doubts: int = 0
    idle: int = 0
    edit_sets: tuple[tuple[str, ...], ...] = ()
    """For a proposed candidate, the files that each confirming session edited."""

    @property
    def fires(self) -> bool:
        often = self.relevant >= MIN_RELEVANT and self.needed / self.relevant >= MIN_NEEDED_SHARE
        return self.state is State.ACTIVE and often


@frozen
class Score:
    net: int = 0
    """The sessions in which a form worked, less those in which it failed."""
    failing: int = 0
    """In how many sessions running it has failed, so that a long record cannot hide a breakage."""


@frozen(kw_only=True)
class Knowledge:
    tracked: tuple[Tracked, ...] = ()
    scores: Mapping[str, Score] = field(factory=dict)

    def best_option(self, fact: Fact) -> Form | None:
        scored = [(self.scores.get(form.key, Score()), form) for form in fact.options]
        usable = [
            (score.net, form) for score, form in scored if score.net > 0 and score.failing < 2
        ]
        best = max(usable, key=lambda pair: (pair[0], not pair[1].directory), default=None)
        return best[1] if best else None


def replay(
    known: Knowledge,
    sessions: Iterable[Past],
    proposed: Sequence[Proposal] = (),
    barred: Mapping[str, float] | None = None,
) -> Knowledge:
    """Apply `sessions` to `known`. A fact may not be created before its time in `barred`."""
    barred, since = barred or {}, {proposal.id: proposal.since for proposal in proposed}
    standing = (
        t
        for t in known.tracked
        if t.born >= barred.get(t.fact.id, 0)
        and (t.fact.kind is not Kind.PROPOSED or t.born == since.get(t.fact.id))
    )
    known = evolve(known, tracked=tuple(standing))
    for past in sessions:
        known = _advance(known, past, proposed, barred)
    return known


def _advance(
    known: Knowledge, past: Past, proposed: Sequence[Proposal], barred: Mapping[str, float]
) -> Knowledge:
    evidence = past.evidence
    tracked = {t.fact.id: t for t in known.tracked}
    earlier = dict(tracked)
    for fact in (fact for rule in RULES.values() for fact in rule.suggest(evidence.sightings)):
        old = tracked.get(fact.id)
        if old and old.state is not State.RETIRED:
            tracked[fact.id] = evolve(old, fact=_absorbed(old.fact, fact))
        elif past.started >= barred.get(fact.id, 0):
            tracked[fact.id] = Tracked(fact=fact, born=past.started)
    by_id = {proposal.id: proposal for proposal in proposed if proposal.since <= past.started}
    for id, proposal in by_id.items():
        fact = Fact(id=id, kind=Kind.PROPOSED, name=proposal.text, high_stakes=proposal.high_stakes)
        tracked.setdefault(id, Tracked(fact=fact, born=proposal.since))

    for id, one in list(tracked.items()):
        given = id in evidence.given
        if one.state is State.RETIRED:
            verdict = Verdict()
        elif one.fact.kind is Kind.PROPOSED:
            verdict = (
                proposals.judge(by_id[id], evidence.digest, given) if id in by_id else Verdict()
            )
        else:
            verdict = RULES[one.fact.kind].judge(one.fact, evidence.sightings, given)
        tracked[id] = _judged(one, verdict, past)
        newborn = one.fact.kind is not Kind.PROPOSED and not one.relevant
        if newborn and verdict.contradicted:
            # The session that suggested it also disproved it.
            del tracked[id]
            tracked |= {id: earlier[id]} if id in earlier else {}
    kept = sorted(tracked.values(), key=_worth)[:_MAX_TRACKED]
    return Knowledge(tracked=tuple(kept), scores=_scored(known.scores, past))


def _worth(one: Tracked) -> tuple[bool, bool, int]:
    return one.fact.kind is not Kind.PROPOSED, one.state is not State.ACTIVE, one.idle


def _absorbed(old: Fact, new: Fact) -> Fact:
    options = tuple(dict.fromkeys((*old.options, *new.options)))[-_MAX_OPTIONS:]
    counts = Counter(old.counts) + Counter(new.counts)
    return evolve(
        old, value=new.value, options=options, counts=dict(counts.most_common(_MAX_COUNTS))
    )


def _judged(one: Tracked, verdict: Verdict, past: Past) -> Tracked:
    one = evolve(one, support=one.support * DECAY, idle=one.idle + 1)
    if not (verdict.relevant or verdict.confirmed or verdict.contradicted or verdict.doubted):
        return evolve(one, state=State.RETIRED) if one.idle >= LAPSE_SESSIONS else one
    doubts = one.doubts + 1 if verdict.doubted else 0
    contradicted = verdict.contradicted or doubts >= 2
    confirmed = verdict.confirmed and not contradicted
    one = evolve(
        one,
        last_seen=past.started,
        idle=0,
        doubts=doubts,
        relevant=one.relevant + 1,
        needed=one.needed + verdict.needed,
        confirmed=one.confirmed + confirmed,
        contradicted=one.contradicted + contradicted,
        support=one.support + confirmed - CONTRADICTION_WEIGHT * contradicted,
    )
    if confirmed and one.state is State.CANDIDATE and not past.evidence.staged:
        one = _confirmed(one, past.evidence.digest.edited)
    if (contradicted and one.fact.high_stakes) or (one.state is State.ACTIVE and one.support < 0):
        return evolve(one, state=State.RETIRED)
    return one


def _confirmed(one: Tracked, edited: tuple[str, ...]) -> Tracked:
    if one.fact.kind is not Kind.PROPOSED:
        return evolve(one, state=State.ACTIVE) if one.confirmed >= CONFIRMATIONS else one
    # Sessions that edit the same files may be one task, and a fact has to hold across tasks.
    sets = (*one.edit_sets, edited)[-_MAX_EDIT_SETS:]
    for group in combinations(sets, CONFIRMATIONS):
        if len(set().union(*group)) == sum(map(len, group)):
            return evolve(one, state=State.ACTIVE, edit_sets=())
    return evolve(one, edit_sets=sets)


def _scored(scores: Mapping[str, Score], past: Past) -> dict[str, Score]:
    outcomes: dict[str, set[Saw]] = {}
    for sighting in past.evidence.sightings:
        if sighting.form and sighting.saw in (Saw.WORKED, Saw.FAILED):
            outcomes.setdefault(sighting.form.key, set()).add(sighting.saw)
    updated = dict(scores)
    for key, saws in outcomes.items():
        old, worked = updated.pop(key, Score()), Saw.WORKED in saws
        net = old.net + worked - (Saw.FAILED in saws)
        updated[key] = Score(net, 0 if worked else old.failing + 1)
    return dict(list(updated.items())[-_MAX_SCORES:])
