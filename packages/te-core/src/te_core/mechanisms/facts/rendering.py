"""Render facts as the block that sessions get, and as the listing that people read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from te_core.mechanisms.facts import vetting
from te_core.mechanisms.facts.lifecycle import Knowledge, State, Tracked
from te_core.mechanisms.facts.records import Fact, Form, Kind
from te_core.mechanisms.facts.rendered import Block, Line, Listed, Listing
from te_core.mechanisms.facts.rules import hosts, labels, refs, spelling, variables, wrappers
from te_core.text import tokens

MAX_LINE = 300
_MERGED = 3
_DESCRIBE = {
    Kind.WRAPPER: wrappers.describe,
    Kind.LABEL: labels.describe,
    Kind.VARIABLE: variables.describe,
    Kind.REFS: refs.describe,
    Kind.HOSTS: hosts.describe,
}


def render(known: Knowledge, max_facts: int, max_tokens: int) -> Block:
    firing = [one.fact for one in _ranked(known) if one.fires]
    rules: tuple[Line, ...] = ()
    for choices in _rule_lines(known, firing):
        for line in choices:
            fits = len(line.text) <= MAX_LINE and tokens(Block((*rules, line)).text) <= max_tokens
            if fits and len(rules) < max_facts and not vetting.steers(line.text):
                rules += (line,)
                break
    proposed = (Line(fact.name, (fact.id,)) for fact in firing if fact.kind is Kind.PROPOSED)
    return Block(rules, tuple(proposed))


def listing(known: Knowledge) -> Listing:
    order = (State.ACTIVE, State.CANDIDATE, State.RETIRED)
    return Listing(
        tuple(
            Listed(
                id=one.fact.id,
                kind=one.fact.kind.value,
                text=_sentence(known, one.fact),
                state=one.state.value,
                high_stakes=one.fact.high_stakes,
                relevant=one.relevant,
                needed=one.needed,
                confirmed=one.confirmed,
                contradicted=one.contradicted,
                last_seen=one.last_seen,
            )
            for one in sorted(_ranked(known), key=lambda one: order.index(one.state))
        )
    )


def _ranked(known: Knowledge) -> list[Tracked]:
    """Sort facts by priority, then age. A stable order keeps the block's bytes the same."""
    kinds = list(Kind)
    return sorted(
        known.tracked, key=lambda one: (kinds.index(one.fact.kind), one.born, one.fact.id)
    )


def _sentence(known: Knowledge, fact: Fact) -> str:
    if fact.kind is Kind.SPELLING:
        return spelling.describe([(fact, known.best_option(fact))])
    return fact.name if fact.kind is Kind.PROPOSED else _DESCRIBE[fact.kind](fact)


def _rule_lines(known: Knowledge, firing: Sequence[Fact]) -> Iterator[list[Line]]:
    """For each place in the block, the lines that could fill it, best first."""
    groups: dict[tuple[str, str], list[tuple[Fact, Form]]] = {}
    for fact in firing:
        if fact.kind is Kind.SPELLING and (form := known.best_option(fact)):
            groups.setdefault((form.directory, form.environment or form.text), []).append(
                (fact, form)
            )
    for group in groups.values():
        for start in range(0, len(group), _MERGED):
            pairs = group[start : start + _MERGED]
            yield [
                Line(spelling.describe(pairs[:size]), tuple(fact.id for fact, _ in pairs[:size]))
                for size in range(len(pairs), 0, -1)
            ]
    # Of several values for one variable, the newest is named.
    firing = sorted(firing, key=lambda f: (list(Kind).index(f.kind), bool(f.value)))
    newest = {(f.kind, f.name if f.kind is Kind.VARIABLE else f.id): f for f in firing}
    for fact in newest.values():
        if fact.kind in _DESCRIBE:
            yield [Line(_sentence(known, fact), (fact.id,))]
