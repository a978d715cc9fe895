"""Make the agent compact its context sooner."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from statistics import mean

from attrs import evolve, frozen
from msgspec.structs import replace

from te_core.accounting.assumptions import reworks
from te_core.accounting.compaction import MIN_FREED, Compacting, compacted, continued, left_alone
from te_core.accounting.harm import Harm, of_compactions
from te_core.accounting.history import History
from te_core.accounting.lever import AUTO, CHOSEN, Lever, Risk
from te_core.accounting.records import MAIN, Charge, Charges, main_steps
from te_core.accounting.replay import (
    MIDDLE,
    Replay,
    Trace,
    each_conversation,
    resized,
    without_round_trips,
)
from te_core.config import Key
from te_core.config.values import size_or
from te_core.context import Context
from te_core.model import (
    NOTHING,
    Answer,
    Event,
    EventKind,
    HostInfo,
    Notice,
    Purpose,
    Source,
    Usage,
)
from te_core.readings import READING
from te_core.store import Scope, StoredValue
from te_core.text import count

FIRST_ROOM = 75_000
"""What `auto` leaves above the prefix until earlier sessions show something better."""
LEAST_ROOM = 50_000
ENOUGH_SESSIONS = 3
LARGE_PREFIX = 45_000
"""It stands in for a prefix that has not been measured."""
STEP = 10_000
NEAR_BEST = 0.9
ANCHOR_TOKENS = 400
# A compaction past this share of the budget was the person's doing, or the agent's.
LATEST = 1.5
# A request that brings this share of results that were read before is there for the rework.
MOSTLY = 0.9
LITTLE_WORK = 6
"""Fewer calls and prompts than this between two compactions are little work."""
HASTY_IN_A_ROW = 2
_RAISE_BY, _RAISE_AT_LEAST, _RAISE_AT_MOST = 1.25, 20_000, 2


@frozen(kw_only=True)
class _Raised:
    raised: int = 0
    raised_for: str = ""
    """The setting under which it was raised. It lapses with that setting."""


@frozen(kw_only=True)
class _Compactions:
    work: int | None = None
    """The session's calls and prompts up to its last compaction."""
    hasty: int = 0
    answered: bool = False


@frozen
class _Room:
    """A budget of so many tokens above the prefix of whichever session is replayed."""

    tokens: int


_RAISED = StoredValue("context.budget", _Raised, Scope.REPO_HOST)
_COMPACTIONS = StoredValue("context.compactions", _Compactions, Scope.SESSION)


class Budget(Lever):
    """Its value is the context size past which a conversation is compacted, a subagent's too.

    `auto` chooses the room above the prefix, so its value follows the prefix.
    """

    key = Key("context_budget", size_or("off", AUTO), standard="off", lean=AUTO)
    name, risk, on = "budget", Risk.CONTEXT, AUTO
    uncertain = True

    def title(self, values: Sequence[int]) -> str:
        sizes = " to ".join(dict.fromkeys(map(count, (values[0], values[-1]))))
        return f"Compact sooner, near {sizes} tokens"

    def apply(self, charges: Charges, value: int | _Room, replay: Replay) -> Charges:
        prefix = next((c.usage.context for c in charges if c.thread == MAIN and c.is_step), 0)
        if isinstance(value, _Room):
            value = self._above(prefix, value.tokens, replay.host.info)
        if all(charge.usage.context <= value for charge in charges):
            return charges
        return each_conversation(charges, lambda own: _budgeted(own, value, prefix, replay))

    def undo(self, charges: Charges, value: int, replay: Replay) -> Charges:
        return each_conversation(charges, partial(_unbudgeted, budget=value, replay=replay))

    def harm(self, charges: Charges, value: int, replay: Replay) -> Harm:
        style = replay.host.info.compaction_style(replay.version)
        return of_compactions(self.apply(charges, value, replay), style.keeps)

    def ignored(self, charges: Charges, value: int) -> str:
        sizes = [step.usage.context for step in main_steps(charges)]
        # One large result may pass it, and a prefix that fills it leaves nothing to compact.
        far = max(value, sizes[0] + LEAST_ROOM if sizes else 0) * LATEST
        over = [c for a, b, c in zip(sizes, sizes[1:], sizes[2:], strict=False) if far < a < b < c]
        return f"the context grew to {count(max(over))} tokens" if over else ""

    def evidence(self, trace: Trace, replay: Replay) -> Trace:
        """Without its budget, since no larger one could show a saving on what that one left."""
        if not (budget := trace.ran_with.get(self.name)):
            return trace
        if self.name not in trace.remembered:
            whole = self.undo(trace.charges, budget, replay)
            trace.remembered[self.name] = Trace(whole, trace.prices)
        found: Trace = trace.remembered[self.name]
        return found

    def choose(
        self, earlier: Sequence[Trace], saving: Callable[..., float], host: HostInfo
    ) -> int | None:
        """The largest room that saves within a tenth of the best, if any saves."""
        grown = [trace.peak - trace.sizes[0] for trace in earlier if trace.sizes]
        # A session that ends just after a compaction loses a little, and a long one gains much.
        # So one or two say more about where they ended than about the next one.
        if sum(n > FIRST_ROOM for n in grown) < ENOUGH_SESSIONS:
            return FIRST_ROOM
        room, savings = LEAST_ROOM, {}
        while room < max(grown):
            savings[room] = saving(_Room(room), MIDDLE)
            room = _rounded_up(room + 1, STEP * max(room // 100_000 + 1, 1) ** 2)
        near = NEAR_BEST * max(savings.values())
        return max((room for room, saved in savings.items() if saved >= near > 0), default=None)

    def values(self, history: History, replay: Replay) -> Sequence[int | None]:
        values = super().values(history, replay)
        if self.setting(replay.settings) != AUTO:
            return values
        # Before a first session, `te setup` measures the prefix that it will have.
        prefixes = (history.usual_prefix(t) or sum(t.sizes[:1]) for t in history.traces)
        pairs = zip(prefixes, values, strict=True)
        return [room and self._above(prefix, room, history.host.info) for prefix, room in pairs]

    def _above(self, prefix: int, room: int, host: HostInfo) -> int:
        return self.fitted(_rounded_up((prefix or LARGE_PREFIX) + room, STEP // 2), host)

    def _asked(self, ctx: Context) -> int | None:
        """Its value before any raise."""
        value: int | None = super().wanted(ctx)
        if value is None or self.setting(ctx.settings) != AUTO:
            return value
        return self._above(ctx.load(CHOSEN).prefix, value, ctx.host.info)

    def unavailable(self, host: HostInfo) -> str:
        if host.has_lever(self.key.name):
            return ""
        return f"{host.title} cannot be set to compact sooner; you will be told to /compact."

    def fitted(self, value: int, host: HostInfo) -> int:
        return max(value, host.min_budget)

    def notes(
        self, history: History, values: Sequence[int | None], replay: Replay
    ) -> Iterator[str]:
        host, how, asked = history.host.info, _assumed(replay), self.setting(replay.settings)
        if asked != AUTO and asked < host.min_budget:
            yield f"{host.title} honours no budget under {host.min_budget:,}: that is used."
        if asked == AUTO and None in values:
            yield "`auto` left the budget off where it would not have paid on the earlier sessions."
        if any(values) and not how.style.cached:
            what = "a shortened transcript" if how.style.result_chars else "the context"
            yield f"On {host.title}, a summary sends {what} past the cache, at full price."
        pairs = zip(history.traces, values, strict=True)
        if any(b and t.peak > b and t.sizes[0] + how.kept + MIN_FREED > b for t, b in pairs):
            yield (
                f"In some {host.title} sessions the prefix, summary and rework would leave no "
                "room under the budget, so they are compacted later."
            )

    def wanted(self, ctx: Context) -> int | None:
        if (asked := self._asked(ctx)) is None:
            return None
        stored = ctx.load(_RAISED)
        applies = stored.raised_for == str(self.setting(ctx.settings))
        return int(max(asked, stored.raised if applies else 0))

    def described(self, ctx: Context) -> str:
        asked, budget, title = self.setting(ctx.settings), self.wanted(ctx), ctx.host.info.title
        if budget is None:
            return super().described(ctx)
        text = f"{title} compacts near {budget:,} tokens"
        if budget > (self._asked(ctx) or 0):
            return f"{text} (raised, because sessions compacted with little work between)"
        if asked != AUTO and budget > asked:
            return f"{text} (raised from {asked:,} to the minimum for {title})"
        return f"{text} (auto)" if asked == AUTO else text

    def on_setting(self, ctx: Context) -> None:
        ctx.save(_RAISED, _Raised())

    def on_event(self, ctx: Context, event: Event) -> Answer:
        """Raise a budget that leaves no room to work in. A session does so once."""
        if event.kind is not EventKind.START or event.source is not Source.COMPACT:
            return NOTHING
        if not ctx.treated or not (budget := self.in_force(ctx)):
            return NOTHING
        before, work = ctx.load(_COMPACTIONS), _work(ctx)
        by_hand = 0 < ctx.load(READING).used < budget / 2
        hasty = before.work is not None and work - before.work < LITTLE_WORK and not by_hand
        now = evolve(before, work=work, hasty=before.hasty + 1 if hasty else 0)
        due = now.hasty >= HASTY_IN_A_ROW and not now.answered
        ctx.save(_COMPACTIONS, evolve(now, answered=now.answered or due))
        if not due:
            return NOTHING
        step = _rounded_up(int(max(budget * _RAISE_BY, budget + _RAISE_AT_LEAST)))
        raised = min(step, _RAISE_AT_MOST * (self._asked(ctx) or 0))
        text = "TokenEconomizer: this session compacts again and again with little work between. "
        if raised > budget:
            ctx.save(_RAISED, _Raised(raised=raised, raised_for=str(self.setting(ctx.settings))))
            text += f"The context budget is raised from {count(budget)} to {count(raised)} tokens, "
            text += "from the next session."
        else:
            off = ctx.host.spell(f"config set {self.key.name}=off")
            text += f"The budget is raised no further: `{off}`."
        return Answer(notices=(Notice(self.key.name, text),))


def _assumed(replay: Replay) -> Compacting:
    return Compacting.assumed(replay, 0 if replay.settings.anchor == "off" else ANCHOR_TOKENS)


def _budgeted(conversation: Charges, budget: int, prefix: int, replay: Replay) -> Charges:
    sizes = [charge.usage.context for charge in conversation if charge.is_step]
    if max(sizes, default=0) <= budget:
        return conversation
    how = _assumed(replay)
    # A subagent may begin with its parent's history, which a compaction does not keep.
    prefix = min(prefix or sizes[0], sizes[0])
    limit = max(budget, prefix + how.kept + MIN_FREED)

    def is_late(last: Charge, step: Charge) -> bool:
        return step.compacted and last.usage.context > limit

    # The budget's compactions take the place of those that were logged past it.
    return compacted(continued(conversation, is_late, replay), budget, how, prefix)


def _unbudgeted(conversation: Charges, budget: int, replay: Replay) -> Charges:
    """Without the budget's compactions and the rework that the log shows after them."""
    steps, how = [charge for charge in conversation if charge.is_step], _assumed(replay)

    def is_ours(last: Charge, step: Charge) -> bool:
        # The result that came after the last request may be what passed the budget.
        return step.compacted and how.style.earliest <= last.usage.context / budget <= LATEST

    ours = [last for last, step in pairwise(steps) if is_ours(last, step)]
    if not ours:
        return conversation
    whole = continued(conversation, is_ours, replay)
    whole = resized(whole, growth=lambda c: -c.reread if c.at > ours[0].at else 0)
    direct = without_round_trips(
        whole, lambda c: c.at > ours[0].at and c.reread > MOSTLY * c.result_tokens
    )
    # The agent's own compactions are taken to cost what the budget's did.
    summaries = [c for c in conversation if c.purpose is Purpose.COMPACTION]
    if summaries:
        written = sum(c.usage.output for c in summaries) // sum(c.count for c in summaries)
        how = evolve(how, summary=written)
    as_main = [replace(step, thread=MAIN) for step in steps]
    how = evolve(
        how,
        kept=round(mean(max(kept, 0) + reread for kept, reread in reworks(as_main, 0))),
        extra_requests=round((len(whole) - len(direct)) / len(ours)),
    )
    alone = left_alone(direct, how, replay, max(step.usage.context for step in steps))
    # Summaries that the log leaves out were paid for all the same.
    unlogged = (
        replace(
            last.with_usage(Usage(cache_read=-last.usage.context, output=-how.summary)),
            purpose=Purpose.COMPACTION,
        )
        for last in (() if summaries else ours)
    )
    return [*alone, *unlogged]


def _work(ctx: Context) -> int:
    session = ctx.session
    assert session is not None
    done = ctx.store.value("SELECT total(calls) FROM turns WHERE session = ?", session.id)
    return int(done) + session.turn + (session.turn_calls if session.turn_open else 0)


def _rounded_up(tokens: int, step: int = STEP) -> int:
    return -(-tokens // step) * step
