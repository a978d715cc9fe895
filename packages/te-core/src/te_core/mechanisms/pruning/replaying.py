"""What would have come off each logged session, going only by the sessions that ended before it."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Sequence
from functools import cache

from attrs import define, field, frozen

from te_core.accounting.history import Cut
from te_core.accounting.records import Charges, main_steps
from te_core.config import Settings
from te_core.mechanisms.pruning import deferring, policy
from te_core.model import Catalog, Deferral

Names = frozenset[str]


@frozen(kw_only=True, eq=False)
class PastSession:
    began: float
    ended: float
    prompts: int
    used: Collection[str]
    offer: Catalog

    @classmethod
    def of(cls, charges: Charges, used: Collection[str], offer: Catalog) -> PastSession:
        """A request that brings no result is taken to follow a prompt."""
        prompts = sum(not (step.result_chars or step.compacted) for step in main_steps(charges))
        began, ended = charges[0].at, charges[-1].at
        return cls(began=began, ended=ended, prompts=prompts, used=used, offer=offer)


@define
class _Evidence:
    settings: Settings
    used: set[str]
    unneeded: set[str] = field(factory=set)
    sessions: Counter[str] = field(factory=Counter)
    prompts: Counter[str] = field(factory=Counter)

    def add(self, session: PastSession) -> None:
        self.used.update(session.used)
        for item in session.offer.items if session.prompts else ():
            if (name := item.name) not in self.used and name not in self.unneeded:
                self.sessions[name] += 1
                self.prompts[name] += session.prompts
                seen = policy.Evidence(False, self.sessions[name], self.prompts[name])
                if policy.is_unneeded(item, seen, self.settings):
                    self.unneeded.add(name)


def cuts(
    sessions: Sequence[PastSession],
    settings: Settings,
    deferral: Deferral | None,
    kept: Collection[str] = (),
) -> list[Cut | None]:
    """One for each session, or None where its tools' sizes are unknown."""
    offers = {id(session.offer): session.offer for session in sessions}

    @cache
    def lists(offer: int, used: Names, unneeded: Names) -> _Lists:
        return _lists(offers[offer], used, unneeded, settings, deferral)

    evidence, found = _Evidence(settings, set(kept)), {}
    waiting = deque(sorted(sessions, key=lambda session: session.ended))
    for session in sorted(sessions, key=lambda session: session.began):
        while waiting and waiting[0].ended < session.began:
            evidence.add(waiting.popleft())
        if any(item.tokens for item in session.offer.items):
            known = frozenset(evidence.used), frozenset(evidence.unneeded - evidence.used)
            found[session] = lists(id(session.offer), *known).cut(session.used)
    return [found.get(session) for session in sessions]


@frozen
class _Lists:
    items: policy.Items
    pruned: set[str]
    deferred: set[str]
    is_applied: bool
    """False where pruning is only proposed, and so takes nothing from what is deferred."""

    def cut(self, used: Collection[str]) -> Cut:
        """What the session went on to use saves nothing in it."""
        back = policy.returning(self.items, self.pruned, used)
        pruned = self.pruned - back
        gone = self.pruned if self.is_applied else ()
        loaded = deferring.loaded(self.items, self.deferred, used)
        return Cut(
            pruned=policy.size(self.items, pruned),
            deferred=deferring.size(self.items, self.deferred - loaded, gone),
            missed=tuple(sorted(back.intersection(used))),
            loads=sum(not self.items[name].within for name in loaded.difference(gone)),
        )


def _lists(
    offer: Catalog, used: Names, unneeded: Names, settings: Settings, deferral: Deferral | None
) -> _Lists:
    items: policy.Items = {item.name: item for item in offer.items}
    defers, deferred = False, set[str]()
    if deferral and settings.defer == "on" and deferral.loader in items:
        items, defers = deferring.not_yet_deferred(items), deferral.is_in(offer.version)
        if defers:
            deferred = deferring.deferrable(
                items, deferral, used, settings, lambda item: item.name in unneeded
            )
    pruned = policy.prunable(items, items.keys() - unneeded, settings, defers)
    return _Lists(items, pruned, deferred, settings.toolprune == "auto")
