"""Hand a session to a cheaper model once the person's own has made the first edit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from statistics import mean
from typing import Any, NamedTuple

from te_core.accounting import cheaper
from te_core.accounting.compaction import AN_HOUR
from te_core.accounting.history import MODELS, History, Models
from te_core.accounting.lever import AUTO, Lever, Risk
from te_core.accounting.progress import Progress
from te_core.accounting.records import Charge, Charges, main_steps
from te_core.accounting.replay import Replay, Trace, each_conversation, resent
from te_core.config import Key, Settings
from te_core.config.values import model_name
from te_core.context import Context
from te_core.levers import handover
from te_core.levers.handover import PRICE_SHARE, USUAL_STRETCH, Moment
from te_core.model import (
    NOTHING,
    Answer,
    Event,
    HostInfo,
    Purpose,
    Usage,
)

MIN_STRETCHES = 3


class Terms(NamedTuple):
    model: str
    """The setting."""
    stretch: int
    """The requests that the cheaper model is expected to make, once it has taken over."""


class ExecutorModel(Lever):
    """Its value is the setting, and in a replay `Terms`.

    A session that was handed over is recorded as its two models, and the time when that ended.
    """

    key = Key(handover.KEY, model_name, standard="off", frugal=AUTO)
    name, risk, on = handover.KEY, Risk.MODEL, AUTO
    uncertain = listens_while_off = True

    def title(self, values: Sequence[Any]) -> str:
        model = values[0] if isinstance(values[0], str) else values[0].model
        return f"Hand over to {'a cheaper model' if model == AUTO else model} after the first edit"

    def learns(self, settings: Settings) -> bool:
        return self.setting(settings) is not None

    def choose(
        self, earlier: Sequence[Trace], saving: Callable[[Any], float], host: HostInfo
    ) -> int:
        """The mean length of the earlier sessions' routine stretches."""
        lengths = [length for trace in earlier for length in _stretches(trace)]
        return round(mean(lengths)) if len(lengths) >= MIN_STRETCHES else USUAL_STRETCH

    def values(self, history: History, replay: Replay) -> Sequence[Terms]:
        setting = self.setting(replay.settings)
        return [Terms(setting, history.choice(self, replay, trace)) for trace in history.traces]

    def wanted(self, ctx: Context) -> Any:
        return self.setting(ctx.settings)

    def notes(self, history: History, values: Sequence[Any], replay: Replay) -> Iterator[str]:
        yield cheaper.assumption(replay.settings)

    def apply(self, charges: Charges, value: Terms, replay: Replay) -> Charges:
        return each_conversation(charges, lambda c: _handed(c, value, replay), subagents=False)

    def undo(self, charges: Charges, value: Any, replay: Replay) -> Charges:
        if isinstance(value, str):
            return charges
        return each_conversation(charges, lambda c: _kept(c, value, replay), subagents=False)

    def on_event(self, ctx: Context, event: Event) -> Answer:
        listed = Models(tuple(event.choice.offered or ()) if event.choice else ())
        if listed.ids and listed != ctx.load(MODELS):
            ctx.save(MODELS, listed)
        if ctx.session is None or not ctx.treated or self.unavailable(ctx.host.info):
            return NOTHING
        return handover.follow(ctx, event, self.setting(ctx.settings))


def _stretches(trace: Trace) -> list[int]:
    if handover.KEY not in trace.remembered:
        progress, steps = Progress(), main_steps(trace.charges)
        routine = groupby((progress := progress.after(step.marks)).is_routine for step in steps)
        trace.remembered[handover.KEY] = [len(list(own)) for is_it, own in routine if is_it]
    lengths: list[int] = trace.remembered[handover.KEY]
    return lengths


def _handed(conversation: Charges, terms: Terms, replay: Replay) -> Charges:
    """The main conversation with its hand-overs. Every switch starts with an empty cache."""
    prices, style = replay.prices, replay.host.info.compaction_style(replay.version)
    steps = main_steps(conversation)
    own = steps[0].model if steps else ""
    offered = replay.models_beside(own)
    if not (executor := cheaper.model_for(terms.model, own, PRICE_SHARE, offered, prices)):
        return conversation
    usual = Usage.total(step.usage for step in steps)
    progress, last, handed, hourly, picked = Progress(), steps[0], False, False, False
    replayed: list[Charge] = []
    for charge in conversation:
        was, size = handed, charge.usage.context
        if charge.is_step:
            progress, picked = progress.after(charge.marks), picked or charge.model != own
            life = AN_HOUR if hourly else prices.cache_seconds(own)
            moment = Moment(
                own=own,
                executor=executor,
                size=size if charge.compacted else last.usage.context + last.usage.output,
                cached=charge.at - last.at < life,
                hourly=hourly,
            )
            handed = progress.is_routine and not picked and moment.fits(replay.host, prices)
            handed = handed and (was or moment.pays(terms.stretch, replay.settings, prices))
            hourly = bool(charge.usage.cache_write_1h) if charge.usage.cache_write else hourly
            before, last = last.usage.context, charge
            if handed:
                charge = charge.on(executor)
                replayed += cheaper.extra_requests(charge, before, replay)
            if handed != was:
                charge = resent(charge, size, 0, usual)
        elif handed and charge.purpose is Purpose.COMPACTION:
            charge = resent(charge, size, 0, usual) if style.own_model else charge.on(executor)
            replayed += cheaper.extra_requests(charge, 0, replay)
        replayed.append(charge)
    return replayed


def _kept(conversation: Charges, record: Sequence[Any], replay: Replay) -> Charges:
    """The main conversation on the person's model throughout, with the cache that that keeps."""
    prices, (own, executor, ended) = replay.prices, record
    hourly = any(charge.usage.cache_write_1h for charge in conversation)
    life = AN_HOUR if hourly else prices.cache_seconds(own)
    summary_is_cached = replay.host.info.compaction_style(replay.version).cached
    last, was, replayed = None, False, []
    for charge in conversation:
        handed = cheaper.is_same(charge.model, executor) and charge.at <= (ended or charge.at)
        if charge.is_step:
            ours = handed or cheaper.is_same(charge.model, own)
            lost = handed != was and ours and not charge.compacted
        else:
            lost = was and summary_is_cached and charge.purpose is Purpose.COMPACTION
        if lost and last and charge.at - last.at < life:
            size, cached = charge.usage.context, charge.usage.cache_read
            charge = resent(charge, size, max(cached, min(last.usage.context, size)))
        if charge.is_step:
            last, was = charge, handed
        if handed and charge.purpose is not Purpose.ASIDE:
            charge = cheaper.without_extra(charge.on(own), replay)
        replayed.append(charge)
    return replayed
