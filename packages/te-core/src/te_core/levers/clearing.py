"""Clear old tool results once the cache has expired, when changing the history costs nothing."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

from attrs import evolve, frozen

from te_core import readings
from te_core.accounting.compaction import Compacting, continued, left_alone
from te_core.accounting.harm import Harm, Lost, counted, sources_of
from te_core.accounting.lever import Lever, Risk
from te_core.accounting.records import MAIN, Charge, Charges
from te_core.accounting.replay import Replay, Walk, each_conversation, resent
from te_core.config import Key, Settings
from te_core.config.values import choice
from te_core.context import Context
from te_core.hosts import Host
from te_core.model import (
    NOTHING,
    Answer,
    Capability,
    Event,
    EventKind,
    Masking,
    Notice,
    PastResult,
    Source,
    Usage,
)
from te_core.readings import AN_HOUR, FIVE_MINUTES
from te_core.store import Scope, StoredValue, sessions
from te_core.text import CHARS_PER_TOKEN, count, plural

KEEP_CHARS = 800
MARKER = (
    "\n[TokenEconomizer cleared the middle of this old result. To get it back, read the file "
    "again, or repeat the call if it changes nothing.]\n"
)
SPARED_MESSAGES = 10
MIN_CHARS = 2000
MIN_TOKENS = 5000
"""Clearing less is not worth the risk that the model misses it."""
READ_AGAIN = (0.1, 0.3, 0.5)
"""The share of what was cleared that the model is taken to fetch again: at best, usually, worst.

Where a session's calls were followed, what they drew on takes the place of the second.
"""
_LEFT_CHARS = KEEP_CHARS + len(MARKER)
_MARGIN_SECONDS = 30
_RELEASED_MARKER = (
    "\n[TokenEconomizer cut the middle of this old result. Fetch it again if you need it.]\n"
)


@frozen
class _Cleared:
    ids: tuple[str, ...] = ()
    at: float = 0
    marker: str = _RELEASED_MARKER


class _Cut(NamedTuple):
    """One clearing in a replay."""

    tokens: float = 0
    results: int = 0
    end: int = 0
    """The first step whose results stay."""


_CLEARED = StoredValue("context.masked", _Cleared, Scope.SESSION)


class Clearing(Lever):
    key = Key("clear_when_cold", choice("off", "on"), "off", lean="on", formerly="masking")
    name, risk, on = "masking", Risk.CONTEXT, "on"
    uncertain = listens_while_off = True

    def title(self, values: Sequence[str]) -> str:
        return "Clear old tool results once the cache has expired"

    def apply(self, charges: Charges, value: str, replay: Replay) -> Charges:
        return each_conversation(charges, lambda own: _cleared(own, replay), subagents=False)

    def undo(self, charges: Charges, value: str, replay: Replay) -> Charges:
        def was_cleared(last: Charge, step: Charge) -> bool:
            fell = last.usage.context - step.usage.context > MIN_TOKENS / 2
            missed = step.usage.cache_read < step.usage.context - MIN_CHARS / CHARS_PER_TOKEN
            return fell and missed and step.at - last.at > FIVE_MINUTES and not step.compacted

        def uncleared(conversation: Charges) -> Charges:
            whole = continued(conversation, was_cleared, replay)
            if whole is conversation:
                return whole
            peak = max(charge.usage.context for charge in conversation if charge.is_step)
            return left_alone(whole, Compacting.assumed(replay), replay, peak)

        return each_conversation(charges, uncleared, subagents=False)

    def harm(self, charges: Charges, value: str, replay: Replay) -> Harm:
        return counted(charges, lambda steps: _lost(steps, _cuts(steps, replay)))

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if event.kind is EventKind.START and event.source is Source.FORK:
            _inherit(ctx, event.parent_id)
        if event.kind is not EventKind.HISTORY:
            return NOTHING
        cleared, answer = ctx.load(_CLEARED), NOTHING
        batch = next_batch(event.results, cleared.ids)
        tokens = sum(result.chars - _LEFT_CHARS for result in batch) // CHARS_PER_TOKEN
        if tokens >= MIN_TOKENS and self._is_due(ctx, event, cleared):
            present = {result.id for result in event.results}
            ids = (*(i for i in cleared.ids if i in present), *(result.id for result in batch))
            ctx.save(_CLEARED, cleared := _Cleared(ids, ctx.now, MARKER))
            what = f"{plural(len(batch), 'old tool result')} (about {count(tokens)} tokens)"
            text = f"TokenEconomizer: the cache had expired, so {what} went from the context."
            answer = Answer(notices=(Notice(self.key.name, text),))
        # A bridge edits each request anew, so it repeats the edit even once the lever is off:
        # undoing it would lose the cache. Any other agent has stored the edit.
        elif not cleared.ids or not ctx.host.can(Capability.MASK_HISTORY):
            return NOTHING
        masking = Masking(ids=cleared.ids, keep_chars=KEEP_CHARS, marker=cleared.marker)
        return evolve(answer, masking=masking)

    def _is_due(self, ctx: Context, event: Event, cleared: _Cleared) -> bool:
        # A bridge asks before every request. Any other agent asks only between turns.
        in_a_turn = ctx.session and ctx.session.turn_calls and ctx.host.can(Capability.MASK_HISTORY)
        if in_a_turn or not ctx.treated or self.wanted(ctx) is None:
            return False
        reading = readings.follow(ctx, evolve(event, kind=EventKind.PROMPT))
        life = _life(ctx.host, ctx.settings, reading.model, reading.cache_seconds)
        return bool(reading.at) and ctx.now - max(reading.at, cleared.at) > life


def next_batch(results: Sequence[PastResult], cleared: Collection[str]) -> list[PastResult]:
    # A provider may use an id again, and then clearing the old result would clear the new one too.
    spared = {result.id for result in results if result.age < SPARED_MESSAGES} | set(cleared)
    return [result for result in results if result.chars > MIN_CHARS and result.id not in spared]


def _life(host: Host, settings: Settings, model: str, written_for: int) -> int:
    """The idle seconds after which the cache has surely gone.

    Only Anthropic says when that is. Pi and opencode may keep it warm unseen, as `keep_warm` does.
    """
    pings = settings.explicit.get("keep_warm", "off") != "off"
    stated = "claude" in model and not pings and not host.can(Capability.MASK_HISTORY)
    return (written_for if stated and written_for else AN_HOUR) + _MARGIN_SECONDS


def _inherit(ctx: Context, parent_id: str) -> None:
    """A fork shares its parent's cache only if the same results are cleared."""
    parent = sessions.find(ctx.store, ctx.host.name, parent_id)
    theirs = evolve(ctx, session=parent).load(_CLEARED) if parent else _Cleared()
    if theirs.ids and not ctx.load(_CLEARED).ids:
        ctx.save(_CLEARED, theirs)


def _cleared(conversation: Charges, replay: Replay) -> Charges:
    steps = [charge for charge in conversation if charge.is_step]
    if not (cuts := _cuts(steps, replay)):
        return conversation
    assumed = replay.assumptions
    again = _read_again(steps, cuts, replay) if assumed.rework_high else 0
    prefix = next(charge.usage.context for charge in conversation if charge.is_step)
    walk, replayed = Walk(prefix, prefix), []
    for charge in conversation:
        extra = 0
        if charge.is_step:
            tokens, results, _ = cuts.get(id(charge), _Cut())
            size, cached = walk.place(charge, -tokens * (1 - again))
            walk.advance(charge, size)
            charge = resent(charge, size, min(cached, prefix) if tokens else cached)
            extra = min(round(results * again), assumed.extra_requests)
        replayed.append(charge)
        if extra:
            usage = Usage(cache_read=charge.usage.context)
            replayed += [Charge(charge.at, charge.model, usage, tier=charge.tier)] * extra
    return replayed


def _lost(steps: Charges, cuts: dict[int, _Cut]) -> Lost:
    cuts = cuts if steps[0].thread == MAIN else {}
    ends = list(accumulate((cuts.get(id(step), _Cut()).end for step in steps), max))
    return lambda n, source: (
        0 < n - source.back < ends[n - 1]  # the request before it made its calls
        and source.smallest > MIN_CHARS
        and source.depth > KEEP_CHARS / 2
    )


def _read_again(steps: Charges, cuts: dict[int, _Cut], replay: Replay) -> float:
    best, share, worst = READ_AGAIN
    if all(step.sources is not None for step in steps):
        lost = _lost(steps, cuts)
        used = ((n, s) for n, step in enumerate(steps) for s in sources_of(step) if lost(n, s))
        results = {(n - source.read_back, source.size) for n, source in used}
        tokens = sum(steps[at].tokens_of(size) for at, size in results)
        share = min(tokens / sum(cut.tokens for cut in cuts.values()), 1)
    return replay.pick(min(best, share), share, max(worst, share))


def _cuts(steps: Charges, replay: Replay) -> dict[int, _Cut]:
    """The clearings, by the `id` of the request that follows each."""
    cuts, start, written_for = {}, 1, 0
    for at in range(1, len(steps)):
        last, step = steps[at - 1], steps[at]
        if last.usage.cache_write:
            written_for = AN_HOUR if last.usage.cache_write_1h else FIVE_MINUTES
        if step.compacted:
            start = at + 1
        idle = step.at - last.at
        if idle <= FIVE_MINUTES or step.result_chars:  # nothing is cleared within a turn
            continue
        if idle <= _life(replay.host, replay.settings, last.model, written_for):
            continue
        end = at - SPARED_MESSAGES // 2  # a step is a call and its result
        old = [_clearable(steps[n - 1], steps[n]) for n in range(start, end)]
        if (tokens := sum(tokens for tokens, _ in old)) >= MIN_TOKENS:
            cuts[id(step)], start = _Cut(tokens, sum(n for _, n in old), end), end
    return cuts


def _clearable(last: Charge, step: Charge) -> tuple[float, int]:
    sizes = [chars - _LEFT_CHARS for chars in step.result_sizes if chars > MIN_CHARS]
    grown = max(step.usage.context - last.usage.context, 0)  # less, if they were shortened
    return min(step.tokens_of(sum(sizes)), grown), len(sizes)
